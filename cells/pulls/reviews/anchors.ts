/**
 * Where a thread is. It keeps the place at which it began, and its place at a later head is worked out from the two
 * diffs when it is read. So a push writes nothing for it, and it comes back if its lines do.
 */
import { ApiError } from '../../../protocol/core/errors.ts';
import { Side } from '../../../protocol/pulls/objects.ts';
import type { Anchor } from '../core/entry.ts';
import type { Place } from '../core/entry-objects.ts';
import type { ChangedFile, Diffs } from './diffs.ts';
import { hunkUpTo, lineAt, type Point, pointOf } from './patch.ts';

/** A head, and the commit at which its own changes begin. */
export type Range = Pick<Anchor, 'base' | 'commit'>;

/** With neither `end` nor `position`, it is about the whole file. */
export interface Wanted {
  path: string;
  start?: Point;
  end?: Point;
  position?: number;
}

function refuse(message: string): never {
  throw new ApiError('invalid', message);
}

export async function anchorAt(diffs: Diffs, { base, commit }: Range, wanted: Wanted): Promise<Anchor> {
  const { path, start, end, position } = wanted;
  const file =
    (await diffs.files(base, commit)).get(path) ??
    refuse(`path must be part of the diff, and ${path} is not`);
  if (!end && position === undefined) return { base, commit, path, position: 1, hunk: '' };

  const lines = await diffs.lines(base, commit, file);
  const find = (point: Point) =>
    lineAt(lines, point) ??
    refuse(`line must be part of the diff, and ${path}:${point.line} on the ${point.side} side is not`);
  const last = end
    ? find(end)
    : (lines.find((line) => line.position === position) ??
      refuse(`the diff of ${path} has no position ${position}`));
  const first = start ? find(start) : last;
  if (first.hunk !== last.hunk || first.position > last.position)
    refuse('start_line must come before line, in the same hunk');
  const points = { end: end ?? pointOf(last), start: first === last ? undefined : start };
  return { base, commit, path, ...points, position: last.position, hunk: hunkUpTo(lines, last) };
}

async function fileNow(diffs: Diffs, anchor: Anchor, now: Range): Promise<ChangedFile | undefined> {
  const files = await diffs.files(now.base, now.commit);
  if (files.has(anchor.path)) return files.get(anchor.path);
  const since = await diffs.files(anchor.commit, now.commit);
  const renamed = since.values().find(({ previousPath }) => previousPath === anchor.path);
  return renamed && files.get(renamed.path);
}

/** Nothing if it is outdated: its lines have changed, or are no longer part of the diff. */
export async function placeOf(diffs: Diffs, anchor: Anchor, now: Range): Promise<Place | undefined> {
  if (anchor.commit === now.commit && anchor.base === now.base) return anchor;
  if (!(await diffs.has(anchor.commit))) return undefined;
  const then = (await diffs.files(anchor.base, anchor.commit)).get(anchor.path);
  const file = await fileNow(diffs, anchor, now);
  if (!then || !file) return undefined;
  const place = { path: file.path, commit: now.commit };
  if (!anchor.end) return { ...place, position: anchor.position };

  const shifts = { LEFT: 0, RIGHT: 0 };
  for (const side of Side.options) {
    const numbers = [anchor.start, anchor.end].flatMap((point) => (point?.side === side ? point.line : []));
    if (numbers.length === 0) continue;
    const shift = await diffs.shift(then[side], file[side], Math.min(...numbers), Math.max(...numbers));
    if (shift === undefined) return undefined;
    shifts[side] = shift;
  }
  const moved = ({ side, line }: Point): Point => ({ side, line: line + shifts[side] });
  const [start, end] = [anchor.start && moved(anchor.start), moved(anchor.end)];
  const lines = await diffs.lines(now.base, now.commit, file);
  const last = lineAt(lines, end);
  const wasDeleted = anchor.hunk.split('\n').at(-1)?.startsWith('-');
  if (!last || wasDeleted !== last.text.startsWith('-') || (start && !lineAt(lines, start))) return undefined;
  return { ...place, start, end, position: last.position };
}
