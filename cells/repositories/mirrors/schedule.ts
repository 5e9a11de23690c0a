/** When a mirror is synced, and who is doing it. Pure. */
import * as z from 'zod';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { HOUR_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import { type MirrorStatus, SyncFailure } from '../../../protocol/git/mirror-status.ts';

export const LEASE_MS = 2 * MINUTE_MS;
/** By default they take about three days. */
export const MOST_TRIES = 20;
const BACKOFF = { firstMs: MINUTE_MS, longestMs: 6 * HOUR_MS };

export const Schedule = z.object({
  /** Somebody has asked since the last sync began. */
  requestedAt: Instant.optional(),
  /** Absent during a sync, and once the tries are used up. */
  nextAt: Instant.optional(),
  lease: z.object({ id: z.string(), since: Instant, until: Instant }).optional(),
  /** Since the last success or request. One is counted as it begins, so that a crash counts too. */
  tries: z.int(),
  syncedAt: Instant.optional(),
  failure: SyncFailure.optional(),
});
export type Schedule = z.infer<typeof Schedule>;

export type Outcome =
  | { kind: 'synced' }
  | { kind: 'failed'; message: string }
  /** The service is stopping, and another instance is to take over. */
  | { kind: 'interrupted' };

export function dueAtOf({ lease, requestedAt, nextAt }: Schedule): number | undefined {
  return lease?.until ?? requestedAt ?? nextAt;
}

/** A sync that is under way may have read the source already, so another follows it. */
export function requested(schedule: Schedule | undefined, now: number): Schedule {
  return { ...schedule, requestedAt: schedule?.requestedAt ?? now, tries: 0 };
}

/** Takes the lease for `id`, if a sync is due. */
export function begun(schedule: Schedule, id: string, now: number): Schedule {
  const { lease, requestedAt, nextAt = Infinity, tries, syncedAt } = schedule;
  const isDue = lease ? lease.until <= now : requestedAt !== undefined || nextAt <= now;
  if (!isDue) return schedule;
  const failure = lease ? { at: now, message: 'the git service was lost during the sync' } : schedule.failure;
  if (tries >= MOST_TRIES) return { tries, syncedAt, failure };
  return { lease: { id, since: now, until: now + LEASE_MS }, tries: tries + 1, syncedAt, failure };
}

export function renewed(schedule: Schedule, id: string, now: number): Schedule {
  const { lease } = schedule;
  return lease?.id === id ? { ...schedule, lease: { ...lease, until: now + LEASE_MS } } : schedule;
}

export function ended(
  schedule: Schedule,
  id: string,
  outcome: Outcome,
  now: number,
  everyMs: number,
): Schedule {
  const { lease, ...rest } = schedule;
  if (lease?.id !== id) return schedule;
  switch (outcome.kind) {
    case 'synced':
      return { requestedAt: rest.requestedAt, nextAt: now + everyMs, tries: 0, syncedAt: lease.since };
    case 'interrupted':
      return { ...rest, requestedAt: now, tries: Math.max(rest.tries - 1, 0) };
    case 'failed': {
      const nextAt = rest.tries < MOST_TRIES ? now + backoffMs(rest.tries - 1, BACKOFF) : undefined;
      return { ...rest, nextAt, failure: { at: now, message: outcome.message } };
    }
  }
}

export function stateOf({ lease, requestedAt, nextAt }: Schedule): MirrorStatus['state'] {
  if (lease) return 'syncing';
  if (requestedAt !== undefined) return 'queued';
  return nextAt === undefined ? 'given-up' : 'idle';
}
