/** The files that a commit, a comparison or a pull request changes, each with its diff. */
import { type ReactNode, useState } from 'react';
import type { ViewType } from 'react-diff-view';
import { useLocation } from 'react-router';
import type { Changes } from '../../../protocol/git/browse.ts';
import { useAddress } from '../../parts/address.ts';
import { Choice } from '../../parts/buttons.tsx';
import { count } from '../../parts/format.ts';
import { Notice } from '../../parts/states.tsx';
import { Pages, usePage } from '../core/parts.tsx';
import { ChangedFile, LineCounts } from './changed-file.tsx';
import { FileFinder } from './file-finder.tsx';
import { targetIn } from './places.ts';
import type { Review } from './review.ts';
import { Heights } from './windowed.tsx';

export const FILES_PER_PAGE = 100;

/** A diff within these is drawn whole, so that it can be printed. */
const SMALL = { files: 25, lines: 300 };

const VIEWS: [ViewType, string][] = [
  ['unified', 'Unified'],
  ['split', 'Split'],
];

interface Props {
  changes: Changes;
  /** The commit that has the files as they are afterwards. */
  head: string;
  review?: Review;
  /** For the bar that stays in view. */
  actions?: ReactNode;
}

export function ChangedFiles({ changes: { files, totals, base }, head, review, actions }: Props) {
  const [[{ diff }, change], page, target] = [useAddress(), usePage(), targetIn(useLocation().hash)];
  const [heights] = useState(() => new Map<string, number>());
  const view = diff === 'split' ? 'split' : 'unified';
  const isSmall = totals.files <= SMALL.files && totals.additions + totals.deletions <= SMALL.lines;
  return (
    <div className="diffs">
      <div className="path-bar">
        <h2>{count(totals.files, 'changed file')}</h2>
        <LineCounts {...totals} />
        <div className="actions">
          {files.length > 1 && <FileFinder files={files} />}
          <Choice label="View" value={view} options={VIEWS} onChange={(diff) => change({ diff })} />
          {actions}
        </div>
      </div>
      {totals.files === 0 && <Notice>No file has changed.</Notice>}
      {totals.truncated && (
        <Notice>More files have changed than these. Fetch the commits to see them all.</Notice>
      )}
      <Heights value={heights}>
        {files.map((file) => {
          const id = `${base} ${head} ${file.path}`;
          const own = target?.path === file.path ? target : undefined;
          return <ChangedFile key={id} {...{ id, file, head, view, isSmall, review }} target={own} />;
        })}
      </Heights>
      {files.length < totals.files && <Pages more={page * FILES_PER_PAGE < totals.files} />}
    </div>
  );
}
