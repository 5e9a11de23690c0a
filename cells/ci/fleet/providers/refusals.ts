/** What the refusals of EC2 and ECS mean to the autoscaler. */
import type { Market } from '../../../../protocol/ci/provisions.ts';
import { NoCapacity, ProviderFault, Throttled } from '../../../platform/runtime/provider.ts';

/**
 * Matched against `code: message`, since ECS often gives no code of its own. The first kind wins: a fleet gives a
 * reason for each type and zone, and one that is only short of capacity shows that the request was sound.
 */
const KINDS = [
  [Throttled, /^(RequestLimitExceeded|Throttling)|(Rate|Request limit) exceeded/],
  [
    NoCapacity,
    /^(Insufficient|UnfulfillableCapacity|SpotMaxPriceTooLow|\w+(Limit|Count)Exceeded)|Capacity is unavailable|reached the limit/,
  ],
  [
    ProviderFault,
    /^(Invalid|Missing|Unauthorized|Unsupported|AuthFailure|AccessDenied|Blocked|OptInRequired|PendingVerification|Client|ClusterNotFound|Platform)/,
  ],
] as const;

/** People read it in `waggle why`, and EC2's can run to pages of encoded detail. */
const REASON_LENGTH = 300;

export function refusal(reasons: string[], cause?: unknown): Error {
  for (const [Kind, pattern] of KINDS) {
    const reason = reasons.find((reason) => pattern.test(reason));
    if (reason) return new Kind(reason.slice(0, REASON_LENGTH), { cause });
  }
  return new Error(reasons[0]?.slice(0, REASON_LENGTH) ?? 'AWS started nothing, and gave no reason', {
    cause,
  });
}

/** For the `catch` of an SDK call. */
export function refused(error: unknown): never {
  throw error instanceof Error ? refusal([`${error.name}: ${error.message}`], error) : error;
}

/** Only a clear "no capacity" falls back. After a time-out the spot machine may exist. */
export async function withFallback<T>(market: Market, start: (market: Market) => Promise<T>): Promise<T> {
  try {
    return await start(market);
  } catch (error) {
    if (market === 'spot' && error instanceof NoCapacity) return start('on-demand');
    throw error;
  }
}
