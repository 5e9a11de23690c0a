/** What becomes of a check that GitHub did not take. Pure. */

import { ForgeRefused, RateLimited, SecondaryLimit } from '../../../forge/errors.ts';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import type { Posting } from './store.ts';

const PATIENCE_MS = 7 * DAY_MS;
/** A refusal ends when somebody restores a permission or an installation, which takes longer than an outage. */
const LONGEST_WAIT_MS = { unavailable: 5 * MINUTE_MS, refused: HOUR_MS };

/** The result has no turn once the check is given up. */
export function afterFailure(posting: Posting, error: Error, now: number, firstWaitMs: number): Posting {
  const unsure = { ...posting, unsure: true };
  const givenUp = { ...unsure, turn: undefined, failing: undefined, limits: undefined };
  if (error instanceof RateLimited) {
    const limits = error instanceof SecondaryLimit ? (posting.limits ?? 0) + 1 : posting.limits;
    if (limits === SecondaryLimit.MOST_TRIES) return givenUp;
    return { ...unsure, limits, turn: { state: 'waiting', until: error.retryAt } };
  }

  const { since, times } = posting.failing ?? { since: now, times: 0 };
  if (now - since >= PATIENCE_MS) return givenUp;
  const longestMs = LONGEST_WAIT_MS[error instanceof ForgeRefused ? 'refused' : 'unavailable'];
  const until = now + backoffMs(times, { firstMs: firstWaitMs, longestMs });
  return { ...unsure, turn: { state: 'waiting', until }, failing: { since, times: times + 1 } };
}
