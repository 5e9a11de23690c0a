/** Which segments to merge. Pure. */
import type { Segment } from '../engine.ts';

/** Fewer are not worth a merge. */
const LEAST = 4;

/**
 * The longest start of the list whose last segment is no larger than the others together, or else nothing. So sizes
 * grow geometrically: there are few segments, and a byte is rewritten only when its segment at least doubles.
 */
export function toMerge(segments: Segment[], mostBytes = Infinity): Segment[] {
  let [count, before] = [0, 0];
  for (const [n, { bytes }] of segments.entries()) {
    if (before + bytes > mostBytes) break;
    if (bytes <= before) count = n + 1;
    before += bytes;
  }
  return count >= LEAST ? segments.slice(0, count) : [];
}
