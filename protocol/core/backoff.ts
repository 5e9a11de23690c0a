export interface Backoff {
  firstMs: number;
  longestMs: number;
  /** The share of a wait that chance may take off, so that what failed together does not come back together. */
  jitter?: number;
}

/**
 * Exponential backoff: the wait doubles for each of the `earlier` ones. Pure, since a cell stores its waits as due
 * times and the simulator replays them. So the caller draws `chance`, from 0 to 1.
 */
export function backoffMs(earlier: number, { firstMs, longestMs, jitter = 0 }: Backoff, chance = 1): number {
  return Math.min(firstMs * 2 ** earlier, longestMs) * (1 - jitter + jitter * chance);
}
