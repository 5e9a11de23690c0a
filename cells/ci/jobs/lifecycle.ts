/**
 * Every change of a job's state. Pure.
 *
 *   queued ─▶ running ─▶ completed
 *     ▲ │        │ └▶ cancelling ─▶ completed
 *     └─┼────────┘ the lease lapsed: epoch + 1
 *       └▶ completed (cancelled)
 */
import type { Outcome, Pace } from '../../../protocol/ci/runner.ts';
import { HOUR_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import type { Settings } from '../../platform/config/config.ts';
import type { PoolRoute } from '../scheduler/routing.ts';
import type { Attempt, CompletedJob, Job, LeasedJob, LogSize, QueuedJob } from './job.ts';

export const MAX_ATTEMPTS = 3;

/** How often a queued job looks for pools that were added or changed. */
const REROUTE_MS = 5 * 60_000;
const UNROUTED_MS = { least: 2000, most: 60_000 };
const WATCH_MS = 60_000;
const BRISK_CHUNKS = 10_000;

export interface Moment {
  now: number;
  settings: Settings;
}

export type JobOrder = Pick<
  Job,
  | 'tenant'
  | 'id'
  | 'plan'
  | 'labels'
  | 'priority'
  | 'timeoutMs'
  | 'repeatable'
  | 'fork'
  | 'approved'
  | 'routes'
  | 'audience'
  | 'rerunBy'
>;

/** For a job that is written only to be ended. */
export const NO_WORK = { plan: '', labels: [], priority: 0, timeoutMs: 0, repeatable: false, routes: [] };

/** It needs no follow-up: its run's outbox sees to the first tickets. */
export function create(order: JobOrder, at: Moment): QueuedJob {
  const fresh = { queuedAt: at.now, waitingSince: at.now, epoch: 1, attempts: [], owing: false, dueAt: 0 };
  return ticketed({ state: 'queued', ...order, ...fresh }, at);
}

/** The job's tickets are all in place: it is not due until its next check for other pools. */
export function ticketed(job: QueuedJob, { now, settings }: Moment): QueuedJob {
  const patience = Math.min(Math.max((now - job.waitingSince) / 10, UNROUTED_MS.least), UNROUTED_MS.most);
  const check = now + Math.round(job.routes.length > 0 ? REROUTE_MS : patience);
  return { ...job, owing: false, dueAt: Math.min(check, job.waitingSince + settings.queueTimeoutMs) };
}

export function start(
  job: QueuedJob,
  attempt: Omit<Attempt, 'epoch' | 'startedAt' | keyof LogSize>,
  at: Moment,
): LeasedJob {
  const leaseUntil = at.now + at.settings.leaseMs;
  return {
    ...shared(job),
    state: 'running',
    attempts: [
      ...job.attempts,
      { ...attempt, epoch: job.epoch, startedAt: at.now, chunks: 0, lines: 0, bytes: 0 },
    ],
    watchedUntil: job.watchedUntil,
    leaseUntil,
    dueAt: leaseUntil,
  };
}

/** Leaves `dueAt` alone, so that a heartbeat moves no index key. The sweeper moves it, once a lease. */
export function renew(job: LeasedJob, { now, settings }: Moment): LeasedJob {
  return { ...job, leaseUntil: Math.max(job.leaseUntil, now + settings.leaseMs) };
}

/** Its runner has killed it, and need not be waited for. */
export function surrender(job: LeasedJob, now: number): LeasedJob {
  return { ...job, leaseUntil: now, dueAt: now };
}

/** A cancelled job that will not stop gets no more renewals, so its lease ends it. */
export function mayRenew(job: LeasedJob, now: number): boolean {
  return job.state === 'running' || now < job.stopBy;
}

export function withLog(job: LeasedJob, size: LogSize): LeasedJob {
  const attempts = job.attempts.map((attempt) =>
    attempt.epoch === job.epoch && size.chunks > attempt.chunks ? { ...attempt, ...size } : attempt,
  );
  return { ...job, attempts };
}

export function watch(job: Job, now: number): Job {
  if (job.state === 'completed' || (job.watchedUntil ?? 0) - now > WATCH_MS / 2) return job;
  return { ...job, watchedUntil: now + WATCH_MS };
}

export function paceOf(job: LeasedJob, { now, settings }: Moment): Pace {
  const watched = now < (job.watchedUntil ?? 0);
  const { flushMs, watchedFlushMs } = settings;
  // A repeated claim finds part of its lease gone.
  const leaseMs = Math.max(0, Math.min(settings.leaseMs, job.leaseUntil - now));
  const heartbeatMs = Math.min(settings.heartbeatMs, leaseMs / 2);
  // Or a job that is watched for days would have more chunks than can be compacted.
  const stretch = Math.max(1, (job.attempts.at(-1)?.chunks ?? 0) / BRISK_CHUNKS);
  const briskMs = stretch * Math.min(flushMs, watchedFlushMs);
  return { leaseMs, heartbeatMs, flushMs: watched ? briskMs : Math.max(flushMs, briskMs) };
}

export function complete(job: LeasedJob, outcome: Outcome, reported: boolean, at: Moment): CompletedJob {
  const told = job.state === 'cancelling' && outcome.conclusion === 'cancelled';
  // A runner that reports has worked until now, even past its lease.
  return {
    ...end(renew(job, at), told ? { ...outcome, reason: job.reason } : outcome, at),
    endedIn: 'runner',
    reported,
  };
}

/** A running job keeps its slot and its group until the runner confirms or the lease lapses. */
export function cancel(job: Job, reason: string, at: Moment): Job {
  switch (job.state) {
    case 'queued':
      return end(job, { conclusion: 'cancelled', reason }, at);
    case 'running':
      return { ...job, state: 'cancelling', reason, stopBy: at.now + at.settings.cancelGraceMs };
    case 'cancelling':
    case 'completed':
      return job;
  }
}

export function end(job: QueuedJob | LeasedJob, outcome: Outcome, { now, settings }: Moment): CompletedJob {
  return {
    ...shared(job),
    attempts: closedAttempts(job, now),
    state: 'completed',
    conclusion: outcome.conclusion,
    reason: outcome.reason?.slice(0, 500),
    endedAt: now,
    endedIn: job.state === 'queued' ? 'queue' : 'lease',
    reported: false,
    dueAt: now + settings.followUpMs,
  };
}

/** Back in its old place, under an epoch that voids every ticket, slot and token so far. */
export function requeue(
  job: QueuedJob | LeasedJob,
  routes: PoolRoute[],
  { now, settings }: Moment,
): QueuedJob {
  return {
    ...shared(job),
    attempts: closedAttempts(job, now),
    state: 'queued',
    epoch: job.epoch + 1,
    routes,
    waitingSince: job.state === 'queued' ? job.waitingSince : now,
    owing: true,
    dueAt: now + settings.followUpMs,
  };
}

interface Review extends Moment {
  /** The pools that could run the job now. */
  routes: PoolRoute[];
  /** The cell was lately unreachable: runners have until then to be heard from. */
  graceUntil: number;
  /** The tenant is suspended, and its queued jobs do not time out. */
  held?: boolean;
}

/** What becomes of a job whose `dueAt` has come. */
export function review(job: Job, at: Review): Job {
  if (job.dueAt > at.now) return job;
  switch (job.state) {
    case 'queued':
      return reviewQueued(at.held ? heldOver(job, at) : job, at);
    case 'running':
    case 'cancelling':
      return reviewLeased(job, at);
    case 'completed':
      // Its run has not taken the result yet. Tell it again, ever more seldom.
      return { ...job, dueAt: at.now + Math.max(at.settings.followUpMs, at.now - job.endedAt) };
  }
}

/** It keeps half of its time-out in hand, for when it may start again. */
function heldOver(job: QueuedJob, { now, settings }: Moment): QueuedJob {
  return { ...job, waitingSince: Math.max(job.waitingSince, now - Math.floor(settings.queueTimeoutMs / 2)) };
}

function reviewQueued(job: QueuedJob, at: Review): Job {
  if (at.now >= job.waitingSince + at.settings.queueTimeoutMs) {
    const labels = job.labels.join(', ');
    return cancel(
      job,
      `no runner with the labels [${labels}] took it in ${inWords(at.settings.queueTimeoutMs)}`,
      at,
    );
  }
  if (!job.owing && JSON.stringify(job.routes) === JSON.stringify(at.routes)) return ticketed(job, at);
  return { ...job, routes: at.routes, owing: true, dueAt: at.now + at.settings.followUpMs };
}

function reviewLeased(job: LeasedJob, at: Review): Job {
  const lapsesAt = Math.max(job.leaseUntil, at.graceUntil);
  if (at.now >= lapsesAt) return afterLapse(withLostRunner(job), at);

  // The runner keeps the time-out itself. This is for the one whose step hangs beyond its reach.
  const timesOutAt = (job.attempts.at(-1)?.startedAt ?? 0) + job.timeoutMs;
  if (at.now < timesOutAt) return { ...job, dueAt: Math.min(lapsesAt, timesOutAt) };
  return { ...cancel(job, `it ran past its time-out of ${inWords(job.timeoutMs)}`, at), dueAt: lapsesAt };
}

function withLostRunner(job: LeasedJob): LeasedJob {
  const attempts = job.attempts.map(
    (attempt): Attempt =>
      attempt.epoch === job.epoch ? { ...attempt, lost: true, lines: attempt.lines + 1 } : attempt,
  );
  return { ...job, attempts };
}

function afterLapse(job: LeasedJob, at: Review): Job {
  if (job.state === 'cancelling') return end(job, { conclusion: 'cancelled', reason: job.reason }, at);
  const fail = (reason: string) => end(job, { conclusion: 'failure', reason }, at);
  // Epochs fence our writes, not the job's own: only a person can tell whether half a deploy may be repeated.
  if (!job.repeatable)
    return fail('its runner was lost, and a job with an environment is not started over by itself');
  if (job.attempts.length >= MAX_ATTEMPTS)
    return fail(`its runner was lost, in each of ${MAX_ATTEMPTS} attempts`);
  return requeue(job, at.routes, at);
}

function closedAttempts(job: QueuedJob | LeasedJob, now: number): Attempt[] {
  if (job.state === 'queued') return job.attempts;
  const endedAt = Math.min(now, job.leaseUntil);
  return job.attempts.map((attempt) => (attempt.epoch === job.epoch ? { ...attempt, endedAt } : attempt));
}

function shared(job: Job) {
  const { tenant, id, plan, labels, priority, timeoutMs, repeatable, queuedAt, routes, epoch, attempts } =
    job;
  const { fork, approved, audience, rerunBy } = job;
  return {
    tenant,
    id,
    plan,
    labels,
    priority,
    timeoutMs,
    repeatable,
    fork,
    approved,
    audience,
    rerunBy,
    queuedAt,
    routes,
    epoch,
    attempts,
  };
}

function inWords(ms: number): string {
  if (ms % HOUR_MS === 0) return `${ms / HOUR_MS} h`;
  return ms % MINUTE_MS === 0 ? `${ms / MINUTE_MS} min` : `${ms / 1000} s`;
}
