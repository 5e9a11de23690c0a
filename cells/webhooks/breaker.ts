/**
 * How hard a destination is pressed. Pure.
 *
 *   closed ── five failures in a row ─▶ open ── a probe gets through ─▶ ramping ── rampMs ─▶ closed
 *                                        ▲ └ a probe fails: twice the wait  │
 *                                        └────── two failures in a row ─────┘
 */

import * as z from 'zod';
import { backoffMs } from '../../protocol/core/backoff.ts';
import { Instant } from '../../protocol/core/names.ts';
import type { HookSettings } from '../platform/config/webhooks.ts';

const MAX_IN_FLIGHT = 4;

const FAILURES_TO_OPEN = { closed: 5, ramping: 2 };
const LONGEST_PROBE_WAIT_MS = 5 * 60_000;

/** `trips` is how often it has opened since it was last closed. */
export const Breaker = z.discriminatedUnion('state', [
  z.object({ state: z.literal('closed'), failures: z.int() }),
  z.object({ state: z.literal('open'), trips: z.int(), probeAt: Instant }),
  z.object({ state: z.literal('ramping'), trips: z.int(), failures: z.int(), since: Instant }),
]);
export type Breaker = z.infer<typeof Breaker>;

export const CLOSED: Breaker = { state: 'closed', failures: 0 };

type Settings = Pick<HookSettings, 'probeMs' | 'rampMs'>;

export function breakerAt(breaker: Breaker, now: number, { rampMs }: Settings): Breaker {
  const ramped = breaker.state === 'ramping' && now >= breaker.since + rampMs;
  return ramped ? { state: 'closed', failures: breaker.failures } : breaker;
}

interface Pace {
  /** How many requests may be in flight. */
  width: number;
  /** The least time between two of their starts. */
  gapMs: number;
}

/** A ramp spaces requests out as well, since one at a time is still hundreds a second to a quick host. */
export function paceOf(stored: Breaker, now: number, settings: Settings): Pace {
  const breaker = breakerAt(stored, now, settings);
  switch (breaker.state) {
    case 'closed':
      return { width: MAX_IN_FLIGHT, gapMs: 0 };
    case 'open':
      return { width: now >= breaker.probeAt ? 1 : 0, gapMs: 0 };
    case 'ramping': {
      const progress = Math.max(0, now - breaker.since) / settings.rampMs;
      const gapMs = (settings.rampMs / 60) * (1 - progress) ** 2;
      return { width: 1 + Math.floor(progress * (MAX_IN_FLIGHT - 1)), gapMs };
    }
  }
}

interface Observation {
  healthy: boolean;
  /** The request began while the breaker was open. */
  probe: boolean;
  now: number;
}

export function observed(stored: Breaker, { healthy, probe, now }: Observation, settings: Settings): Breaker {
  const breaker = breakerAt(stored, now, settings);
  const trips = breaker.state === 'closed' ? 0 : breaker.trips;
  const probeAt = now + backoffMs(trips, { firstMs: settings.probeMs, longestMs: LONGEST_PROBE_WAIT_MS });
  const opened: Breaker = { state: 'open', trips: trips + 1, probeAt };
  if (breaker.state === 'open') {
    // What was in flight when it opened says nothing new.
    if (!probe) return breaker;
    return healthy ? { state: 'ramping', trips, failures: 0, since: now } : opened;
  }
  const failures = healthy ? 0 : breaker.failures + 1;
  return failures >= FAILURES_TO_OPEN[breaker.state] ? opened : { ...breaker, failures };
}
