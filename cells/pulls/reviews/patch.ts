/** Finds lines in a file's patch, and follows them from one version of the file to another. */
import type { Side } from '../../../protocol/pulls/objects.ts';

const HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** What a thread keeps of its hunk, which may be a whole new file. */
const KEPT = { lines: 50, characters: 500 };

export interface Point {
  side: Side;
  line: number;
}

export interface PatchLine {
  /** With its sign. */
  text: string;
  /** GitHub's: 1 for the line below the first hunk's header, and later headers count. */
  position: number;
  hunk: number;
  /** Its number on each side. On a side that lacks it, that of the next line there. */
  LEFT: number;
  RIGHT: number;
}

const isOn = (side: Side, { text }: Pick<PatchLine, 'text'>) => !text.startsWith(side === 'LEFT' ? '+' : '-');

export function linesOf(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  let [position, hunk, LEFT, RIGHT] = [-1, 0, 0, 0];
  let isInHunk = false;
  for (const text of patch.split('\n')) {
    const header = HEADER.exec(text);
    if (header) [hunk, LEFT, RIGHT] = [hunk + 1, Number(header[1]), Number(header[3])];
    // A file that changes its type has a second section, with a heading of its own.
    isInHunk = header !== null || (isInHunk && /^[ +\\-]/.test(text));
    if (!isInHunk) continue;
    position++;
    if (header || text.startsWith('\\')) continue;
    lines.push({ text, position, hunk, LEFT, RIGHT });
    if (isOn('LEFT', { text })) LEFT++;
    if (isOn('RIGHT', { text })) RIGHT++;
  }
  return lines;
}

export function lineAt(lines: PatchLine[], { side, line }: Point): PatchLine | undefined {
  return lines.find((each) => each[side] === line && isOn(side, each));
}

export function pointOf(line: PatchLine): Point {
  const side = isOn('RIGHT', line) ? 'RIGHT' : 'LEFT';
  return { side, line: line[side] };
}

/** GitHub's `diff_hunk`, which ends at the line. */
export function hunkUpTo(lines: PatchLine[], last: PatchLine): string {
  const kept = lines
    .filter(({ hunk, position }) => hunk === last.hunk && position <= last.position)
    .slice(-KEPT.lines);
  const span = (side: Side) => `${(kept[0] ?? last)[side]},${kept.filter((line) => isOn(side, line)).length}`;
  const texts = kept.map(({ text }) => text.slice(0, KEPT.characters).toWellFormed());
  return [`@@ -${span('LEFT')} +${span('RIGHT')} @@`, ...texts].join('\n');
}

/**
 * How far the lines from `first` to `last` have moved. Nothing if one of them has changed, or something has come between
 * them. `patch` has no context.
 */
export function shiftOf(patch: string, first: number, last: number): number | undefined {
  let shift = 0;
  for (const text of patch.split('\n')) {
    const [header, at, removed = '1', , added = '1'] = HEADER.exec(text) ?? [];
    if (!header) continue;
    // An insertion names the line before it.
    const start = Number(at) + (removed === '0' ? 1 : 0);
    if (start > last) break;
    if (start + Number(removed) > first) return undefined;
    shift += Number(added) - Number(removed);
  }
  return shift;
}
