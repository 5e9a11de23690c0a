/** One event on its way to one hook, which is also its entry in the log. Pure. */

import * as z from 'zod';
import { DELIVERY_LOG_DAYS, DeliveryView, HookId } from '../../protocol/ci/hooks.ts';
import { backoffMs } from '../../protocol/core/backoff.ts';
import { Instant, TenantName } from '../../protocol/core/names.ts';
import { DAY_MS, HOUR_MS } from '../../protocol/core/time.ts';
import type { HookSettings } from '../platform/config/webhooks.ts';
import { sha256 } from '../platform/runtime/ids.ts';
import type { Outcome } from './post.ts';

const ATTEMPTS_KEPT = 20;
const LONGEST_WAIT_MS = HOUR_MS;

export const Delivery = DeliveryView.extend({
  tenant: TenantName,
  hook: HookId,
  /** The stored name for its destination's id. */
  lane: z.string(),
  /** A push is sent as GitHub sent it, from where it was stored: it may be far larger than an item. */
  body: z.union([z.object({ text: z.string() }), z.object({ github: z.string() })]),
  /** 0 for a redelivery, which goes first. */
  nextAt: Instant,
  staleAt: Instant,
  /** Rises whenever it is given a new time. Only the outbox entry with this number counts. */
  turn: z.int(),
  /** Since it was made or last redelivered. */
  failures: z.int(),
  response: z.string().optional(),
});
export type Delivery = z.infer<typeof Delivery>;

/** Shaped like GitHub's, which receivers may store as a UUID. Version 8 is for ids made in a way of one's own. */
export function deliveryId(hook: string, cause: string): string {
  const hex = sha256(JSON.stringify([hook, cause])).toString('hex');
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-8$3-a$4-$5');
}

export function logEndsAt({ createdAt }: Delivery): number {
  return createdAt + DELIVERY_LOG_DAYS * DAY_MS;
}

export function isStale({ state, staleAt }: Delivery, now: number): boolean {
  return state === 'pending' && now >= staleAt;
}

/** One that waits behind an open breaker shows as expired on time, although nothing has come to it yet. */
export function viewOf(delivery: Delivery, now: number): DeliveryView {
  const state = isStale(delivery, now) ? 'expired' : delivery.state;
  const nextAt = state === 'pending' ? Math.max(delivery.nextAt, now) : undefined;
  return DeliveryView.parse({ ...delivery, state, nextAt });
}

export function redelivered(delivery: Delivery, now: number, { shelfMs }: HookSettings): Delivery {
  const staleAt = now + shelfMs[delivery.event];
  return { ...delivery, state: 'pending', nextAt: 0, staleAt, turn: delivery.turn + 1, failures: 0 };
}

/** Whether the destination is in trouble. One that turns a delivery down for good has at least answered. */
export function isTrouble(outcome: Outcome): boolean {
  if (outcome.kind !== 'answered') return outcome.kind === 'unreachable';
  return outcome.status >= 500 || [408, 425, 429].includes(outcome.status);
}

interface Attempt {
  /** The delivery's when the attempt began. */
  turn: number;
  at: number;
  endedAt: number;
  outcome: Outcome;
  /** From 0 to 1. It spreads out the retries of deliveries that failed together. */
  jitter: number;
}

export function attempted(delivery: Delivery, attempt: Attempt, { retryMs }: HookSettings): Delivery {
  const { turn, at, endedAt, outcome, jitter } = attempt;
  if (delivery.turn !== turn && delivery.attempts.at(-1)?.at === at) return delivery;
  const answer = outcome.kind === 'answered' ? outcome : undefined;
  const entry = { at, ms: endedAt - at, status: answer?.status, error: errorOf(outcome) };
  const attempts = [...delivery.attempts, entry].slice(-ATTEMPTS_KEPT);
  const logged = { ...delivery, attempts, response: answer?.response };
  // It was redelivered meanwhile, and the redelivery is still pending.
  if (delivery.turn !== turn) return logged;

  const over = { ...logged, turn: turn + 1 };
  if (!isTrouble(outcome)) return { ...over, state: answer && answer.status < 300 ? 'delivered' : 'failed' };
  const backoff = { firstMs: retryMs, longestMs: LONGEST_WAIT_MS, jitter: 0.25 };
  const asked = Math.min(waitAskedFor(answer?.retryAfter, endedAt), LONGEST_WAIT_MS);
  const waitMs = Math.max(backoffMs(delivery.failures, backoff, jitter), asked);
  const nextAt = Math.ceil(Math.min(endedAt + waitMs, delivery.staleAt));
  return { ...over, nextAt, failures: delivery.failures + 1 };
}

function errorOf(outcome: Outcome): string | undefined {
  if (outcome.kind !== 'answered') return outcome.error;
  return outcome.status >= 300 && outcome.status < 400 ? 'redirects are not followed' : undefined;
}

/** `Retry-After` is a number of seconds or a date. */
function waitAskedFor(retryAfter = '', now: number): number {
  return (/^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - now) || 0;
}
