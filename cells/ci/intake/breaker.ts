/**
 * The intake's circuit breaker. Pure. It cannot live in the table that it protects, so each worker has
 * one of its own, fed by the calls that it makes itself.
 *
 *   closed ─▶ open ─▶ half-open ─▶ ramping ─▶ closed
 *               ▲─────────┴───────────┘
 */
import type { BreakerReport } from '../../../protocol/admin/admin.ts';
import type { Settings } from '../../platform/config/config.ts';
import type { CallReport } from '../../platform/store/dynamo.ts';

type Limits = Settings['breaker'];

export interface Breaker {
  state: BreakerReport['state'];
  since: number;
  cause?: string;
  /** The latest calls in this state, oldest first: true for a bad one. */
  calls: boolean[];
  /** How many events it has let through in which second. */
  second: number;
  admitted: number;
}

/** It opens when half of the last 20 calls were bad, or the first 5 of a state all were. */
const SAMPLE = 20;
const FEWEST_CALLS = 5;
const GOOD_PROBES = 3;
/** While ramping, the events a second that a worker admits grow from the first to the last. */
const RAMP = { first: 2, last: 200 };

export function closedBreaker(now: number): Breaker {
  return { state: 'closed', since: now, calls: [], second: 0, admitted: 0 };
}

function enter(breaker: Breaker, state: Breaker['state'], now: number): Breaker {
  return { ...breaker, state, since: now, calls: [] };
}

export function trip(breaker: Breaker, cause: string, now: number): Breaker {
  return breaker.state === 'open' ? breaker : { ...enter(breaker, 'open', now), cause };
}

export function observe(breaker: Breaker, call: CallReport, limits: Limits, now: number): Breaker {
  if (breaker.state === 'open') return breaker;
  const bad = call.troubled || call.ms > limits.slowCallMs;
  const cause = call.troubled ? 'the table is throttling or failing' : 'the table is slow';
  const calls = [...breaker.calls, bad].slice(-SAMPLE);

  if (breaker.state === 'half-open') {
    if (bad) return trip(breaker, cause, now);
    return calls.length >= GOOD_PROBES ? enter(breaker, 'ramping', now) : { ...breaker, calls };
  }
  const failing = bad && calls.filter(Boolean).length >= Math.max(FEWEST_CALLS, calls.length / 2);
  return failing ? trip(breaker, cause, now) : { ...breaker, calls };
}

/** The state that time alone has brought it to. */
export function age(breaker: Breaker, limits: Limits, now: number): Breaker {
  const elapsed = now - breaker.since;
  if (breaker.state === 'open' && elapsed >= limits.openMs) return enter(breaker, 'half-open', now);
  if (breaker.state === 'ramping' && elapsed >= limits.rampMs) return enter(breaker, 'closed', now);
  return breaker;
}

/** The breaker with one more event let through, or undefined if this one has to wait. */
export function admit(breaker: Breaker, limits: Limits, now: number): Breaker | undefined {
  const second = Math.floor(now / 1000);
  const admitted = second === breaker.second ? breaker.admitted : 0;
  return admitted < allowance(breaker, limits, now)
    ? { ...breaker, second, admitted: admitted + 1 }
    : undefined;
}

function allowance({ state, since }: Breaker, limits: Limits, now: number): number {
  switch (state) {
    case 'closed':
      return Infinity;
    case 'open':
      return 0;
    case 'half-open':
      return 1;
    case 'ramping':
      return RAMP.first * (RAMP.last / RAMP.first) ** ((now - since) / limits.rampMs);
  }
}
