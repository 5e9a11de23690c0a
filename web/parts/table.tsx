import type { ReactNode } from 'react';
import { Scroller } from './page.tsx';

interface Column<Row> {
  head: string;
  cell: (row: Row) => ReactNode;
  /** `number` is aligned right. `actions` is too, and has no visible head. `wide` takes the spare room. */
  kind?: 'number' | 'actions' | 'wide';
}

interface Props<Row> {
  label: string;
  rows: Row[];
  keyOf: (row: Row) => string | number;
  columns: Column<Row>[];
}

export function Table<Row>({ label, rows, keyOf, columns }: Props<Row>) {
  return (
    <Scroller label={`Table of ${label}`}>
      <table>
        <thead>
          <tr>
            {columns.map(({ head, kind }) => (
              <th key={head} scope="col" className={kind && `is-${kind}`}>
                <span className={kind === 'actions' ? 'unseen' : undefined}>{head}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map(({ head, kind, cell }) => (
                <td key={head} className={kind && `is-${kind}`}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}
