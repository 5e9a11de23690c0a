/** Rate limits that all function instances share: a counter for each name and ten seconds. */
import type { Cell } from './cell.ts';
import { increment } from './counter.ts';
import { soleKey } from './store/item.ts';

const WINDOW_MS = 10_000;

interface RateLimit {
  tenant: string;
  name: string;
  /** In one window. */
  limit: number;
}

/**
 * Counts one use. If it is over the limit, gives the wait until the window in which its turn comes, so that a
 * flood is put off once and not every ten seconds.
 */
export async function countUse(
  cell: Cell,
  { tenant, name, limit }: RateLimit,
  now: number,
): Promise<number | undefined> {
  const key = soleKey('rate', tenant, name, Math.floor(now / WINDOW_MS));
  const count = await increment(cell, key, now + 6 * WINDOW_MS);
  return count > limit ? Math.floor((count - 1) / limit) * WINDOW_MS - (now % WINDOW_MS) : undefined;
}
