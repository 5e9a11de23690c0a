/** Which lines of a log have a row, given what is folded. Its cost goes by the stretches, not by the lines. Pure. */
import { type Fold, type Log, placeOf } from './log.ts';

/** What the reader has opened or closed, by the fold's head. */
export type Choices = ReadonlyMap<number, boolean>;

/** Left to itself, only what failed is open, and a step that the reader saw running stays so. */
export function isOpen(fold: Fold, choices: Choices, watchedSince: number): boolean {
  const { kind, head, endedAt, conclusion, hasError = false } = fold;
  if (endedAt === undefined) return choices.get(head) ?? true;
  return (
    choices.get(head) ?? (kind === 'group' ? hasError : conclusion === 'failure' || endedAt > watchedSince)
  );
}

export class Rows {
  readonly count: number = 0;
  readonly #log: Log;
  /** The stretches that are not folded away, each with its first row. */
  readonly #shown: { from: number; to: number; row: number }[] = [];

  constructor(log: Log, open: (fold: Fold) => boolean) {
    this.#log = log;
    for (const { stretches } of log.sections) {
      for (const { from, to, under } of stretches) {
        if (!under.every(open)) continue;
        this.#shown.push({ from, to, row: this.count });
        this.count += to - from;
      }
    }
  }

  lineAt(row: number): number {
    const stretch = this.#shown[placeOf(this.#shown, (each) => each.row, row)];
    return stretch ? stretch.from + row - stretch.row : row;
  }

  /** For a line that has none, the row of the heading that it is folded under. */
  rowOf(line: number): number {
    const heads = this.#log.around(line).map(({ head }) => head);
    for (const wanted of [line, ...heads.reverse()]) {
      const stretch = this.#shown.find(({ from, to }) => from <= wanted && wanted < to);
      if (stretch) return stretch.row + wanted - stretch.from;
    }
    return 0;
  }
}
