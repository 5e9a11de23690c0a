/** Lines of a diff, and their addresses. Pure. */
import type { ChangeData } from 'react-diff-view';
import { decoded, encoded } from '../core/addresses.ts';

/** As on GitHub, `LEFT` is the file before the change. */
export interface Place {
  side: 'LEFT' | 'RIGHT';
  line: number;
}

/** A file of the diff, or one of its lines. */
export interface Target {
  path: string;
  place?: Place;
}

export function nameOfPlace({ side, line }: Place): string {
  return `${side.charAt(0)}${line}`;
}

/** An unchanged line has two. The first is the one that a comment on it gets. */
export function placesOf(change: ChangeData): [Place, ...Place[]] {
  if (change.type !== 'normal')
    return [{ side: change.type === 'insert' ? 'RIGHT' : 'LEFT', line: change.lineNumber }];
  return [
    { side: 'RIGHT', line: change.newLineNumber },
    { side: 'LEFT', line: change.oldLineNumber },
  ];
}

export function hashOfTarget({ path, place }: Target): string {
  return `#diff-${encoded(path)}${place ? `:${nameOfPlace(place)}` : ''}`;
}

export function targetIn(hash: string): Target | undefined {
  const [, path, side, line] = /^#diff-([^:]+)(?::([LR])(\d+))?$/.exec(hash) ?? [];
  if (!path) return undefined;
  const place: Place = { side: side === 'L' ? 'LEFT' : 'RIGHT', line: Number(line) };
  return { path: decoded(path), place: side ? place : undefined };
}
