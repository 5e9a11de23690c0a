/** A file's hunks, cut into slices that are drawn one by one. Pure. */
import type { ChangeData, HunkData, ViewType } from 'react-diff-view';
import { nameOfPlace, placesOf } from './places.ts';

const SLICE_LINES = 50;
/** The highlighter sees this many lines at once, which for most files is all. */
const PASSAGE_LINES = 1000;
/** How many unchanged lines git puts around a change. */
const CONTEXT_LINES = 3;

/** Unchanged lines that the patch leaves out. The one at the file's end has no known length. */
export interface Gap {
  oldStart: number;
  newStart: number;
  lines?: number;
}

export interface Slice {
  key: string;
  hunk: HunkData;
  /** What stands above a hunk's first slice. */
  heading?: { text: string; gap?: Gap };
  /** Its lines are those of a gap, and so not part of the patch. */
  fillsGap: boolean;
  /** The lines that are coloured along with its own. */
  passage: { key: string; hunks: HunkData[]; lines: number };
}

/** The file as it is afterwards, and the `newStart` of each gap to fill from it. */
export interface Filling {
  source: string[];
  gaps: number[];
}

type Section = Pick<Slice, 'hunk' | 'heading' | 'fillsGap'>;

function filled({ oldStart, newStart, lines = Infinity }: Gap, source: string[]): Section {
  const changes = source.slice(newStart - 1, newStart - 1 + lines).map(
    (content, n): ChangeData => ({
      type: 'normal',
      isNormal: true,
      content,
      oldLineNumber: oldStart + n,
      newLineNumber: newStart + n,
    }),
  );
  const { length } = changes;
  return {
    hunk: { content: '', oldStart, newStart, oldLines: length, newLines: length, changes },
    fillsGap: true,
  };
}

function gapAfter({ changes }: HunkData): Gap | undefined {
  const last = changes.at(-1);
  const hasFullContext = changes.slice(-CONTEXT_LINES).every(({ type }) => type === 'normal');
  if (last?.type !== 'normal' || !hasFullContext) return undefined;
  return { oldStart: last.oldLineNumber + 1, newStart: last.newLineNumber + 1 };
}

function gapBefore(hunk: HunkData, previous: HunkData | undefined): Gap | undefined {
  const start = previous ? gapAfter(previous) : { oldStart: 1, newStart: 1 };
  return start && hunk.newStart > start.newStart
    ? { ...start, lines: hunk.newStart - start.newStart }
    : undefined;
}

/** Side by side, an added line stands beside the removed one before it. */
function sharesRow(changes: ChangeData[], n: number): boolean {
  return changes[n - 1]?.type === 'delete' && changes[n]?.type === 'insert';
}

function cut(changes: ChangeData[]): ChangeData[][] {
  const pieces: ChangeData[][] = [];
  for (let start = 0, end = 0; start < changes.length; start = end) {
    end = start + SLICE_LINES;
    if (sharesRow(changes, end)) end++;
    pieces.push(changes.slice(start, end));
  }
  return pieces;
}

/** `rest` is the gap at the file's end, while it is not filled. */
export function slicesOf(hunks: HunkData[], filling?: Filling): { slices: Slice[]; rest?: Gap } {
  const fill = (gap: Gap | undefined): Section | undefined =>
    gap && filling?.gaps.includes(gap.newStart) ? filled(gap, filling.source) : undefined;
  const sections = hunks.flatMap((hunk, n): Section[] => {
    const gap = gapBefore(hunk, hunks[n - 1]);
    const above = fill(gap);
    const own = { hunk, fillsGap: false };
    return above ? [above, own] : [{ ...own, heading: { text: hunk.content, gap } }];
  });
  const last = hunks.at(-1);
  const rest = last && gapAfter(last);
  const below = fill(rest);

  const slices: Slice[] = [];
  for (const { hunk, heading, fillsGap } of below ? [...sections, below] : sections) {
    for (const [n, changes] of cut(hunk.changes).entries()) {
      const key = `${hunk.oldStart} ${hunk.newStart} ${n}`;
      const open = slices.at(-1)?.passage;
      const passage = open && open.lines < PASSAGE_LINES ? open : { key, hunks: [], lines: 0 };
      const slice = { key, hunk: { ...hunk, changes }, heading: n === 0 ? heading : undefined };
      passage.hunks.push(slice.hunk);
      passage.lines += changes.length;
      slices.push({ ...slice, fillsGap, passage });
    }
  }
  return { slices, rest: below ? undefined : rest };
}

/** How many rows it has, if no line wraps. */
export function rowsOf({ hunk: { changes }, heading }: Slice, view: ViewType): number {
  const pairs = view === 'split' ? changes.filter((_, n) => sharesRow(changes, n)).length : 0;
  return changes.length - pairs + (heading ? 1 : 0);
}

/** Where each line is drawn, by the name of its place. */
export function indexOf(slices: Slice[]): Map<string, { slice: Slice; change: ChangeData }> {
  return new Map(
    slices.flatMap((slice) =>
      slice.hunk.changes.flatMap((change) =>
        placesOf(change).map((place) => [nameOfPlace(place), { slice, change }] as const),
      ),
    ),
  );
}
