/** Stops a pool ordering under a provision that keeps failing. Pure. One that is healthy has no breaker. */

import * as z from 'zod';
import type { Provision } from '../../../protocol/ci/provisions.ts';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import type { Moment } from '../jobs/lifecycle.ts';

export const Failure = z.object({
  kind: z.enum(['no-capacity', 'error', 'fault', 'boot']),
  /** For the platform admin: it may name things in the account. */
  detail: z.string(),
});
export type Failure = z.infer<typeof Failure>;

export const Breaker = Failure.extend({ strikes: z.int(), failedAt: Instant, until: Instant });
export type Breaker = z.infer<typeof Breaker>;

/** By source. */
export type Breakers = Record<string, Breaker>;

const TRIPS_AT = 3;
/** A failed boot took minutes to show, and a fault will not pass. */
const STRIKES: Record<Failure['kind'], number> = { 'no-capacity': 1, error: 1, boot: 2, fault: TRIPS_AT };
const LONGEST_FOLLOW_UPS = 10;

export const CAUSES: Record<Failure['kind'], string> = {
  'no-capacity': 'has no capacity',
  error: 'keeps failing',
  fault: 'refuses to launch',
  boot: 'launches machines that never start',
};

/** Changing a provision gives it a fresh start. */
export function sourceOf(provision: Provision): string {
  return derivedId(8, JSON.stringify(provision));
}

export function struck(
  breaker: Breaker | undefined,
  failure: Failure,
  { now, settings }: Moment,
  times = 1,
): Breaker {
  const before = breaker?.strikes ?? 0;
  // The first trip is short however many failed at once, and each further one lasts twice as long.
  const strikes =
    before >= TRIPS_AT ? before + 1 : Math.min(before + times * STRIKES[failure.kind], TRIPS_AT);
  const backoff = { firstMs: settings.followUpMs, longestMs: LONGEST_FOLLOW_UPS * settings.followUpMs };
  const waitMs = strikes < TRIPS_AT ? 0 : backoffMs(strikes - TRIPS_AT, backoff);
  return { ...failure, strikes, failedAt: now, until: now + waitMs };
}

export function isTripped(breaker: Breaker | undefined): breaker is Breaker {
  return breaker !== undefined && breaker.strikes >= TRIPS_AT;
}

/** How many machines may be ordered. A refused launch costs nothing, but a failed boot holds a job up: that is tried with one. */
export function allowance(breaker: Breaker | undefined, now: number): number {
  if (!isTripped(breaker)) return Infinity;
  if (now < breaker.until) return 0;
  return breaker.kind === 'boot' ? 1 : Infinity;
}

/** After an order has been placed. */
export function onTrial(breaker: Breaker, { now, settings }: Moment): Breaker {
  return allowance(breaker, now) === 1 ? { ...breaker, until: now + settings.bootTimeoutMs } : breaker;
}

export function without(breakers: Breakers, healed: (breaker: Breaker, source: string) => boolean): Breakers {
  return Object.fromEntries(Object.entries(breakers).filter(([source, breaker]) => !healed(breaker, source)));
}
