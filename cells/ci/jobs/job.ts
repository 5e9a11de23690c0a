/** A job as it is stored: from when its run lets it queue. Small, since every heartbeat rewrites it. */
import * as z from 'zod';
import { Listener } from '../../../protocol/ci/announcements.ts';
import { Outcome } from '../../../protocol/ci/runner.ts';
import { Instant, JobId, TenantName } from '../../../protocol/core/names.ts';

/** How much of an attempt's log is visible. */
const LogSize = z.object({ chunks: z.int(), lines: z.int(), bytes: z.int() });
export type LogSize = z.infer<typeof LogSize>;

/** One runner's try at the job. */
export const Attempt = z.object({
  epoch: z.int(),
  pool: z.string(),
  /** Where its slot is. */
  shard: z.int(),
  runner: z.string(),
  /** A single-use runner's id, and whether it was ordered on the spot market. */
  machine: z.string().optional(),
  spot: z.literal(true).optional(),
  /** The hash of its tokens. It also tells a repeated claim from a rival's. */
  claim: z.string(),
  startedAt: Instant,
  /** For a lost runner, when its lease ran out. */
  endedAt: Instant.optional(),
  /** Its lease lapsed. `lines` then counts the line that says so, which no chunk holds. */
  lost: z.literal(true).optional(),
  ...LogSize.shape,
});
export type Attempt = z.infer<typeof Attempt>;

const common = {
  tenant: TenantName,
  id: JobId,
  /** Names the blob that says what to run. */
  plan: z.string(),
  labels: z.array(z.string()),
  priority: z.int(),
  timeoutMs: z.number(),
  /** Whether a new runner may start it over after one was lost. */
  repeatable: z.boolean(),
  /** It comes from a fork, and so runs only on a single-use runner. */
  fork: z.literal(true).optional(),
  /** A maintainer has approved its run. */
  approved: z.literal(true).optional(),
  /** Who hears when it starts. */
  audience: z.array(Listener).optional(),
  /** Its run's, so that a claim need not read that. */
  rerunBy: z.string().optional(),
  /** Its place in the queue, which it keeps when it is requeued. */
  queuedAt: Instant,
  /** Where its tickets are, while it is queued. */
  routes: z.array(z.object({ pool: z.string(), spill: z.boolean() })),
  /** Rises each time the job is requeued. Tickets, slots and tokens of an earlier epoch are void. */
  epoch: z.int(),
  attempts: z.array(Attempt),
  /** Until then, somebody is taken to be reading its log, or waiting to. */
  watchedUntil: Instant.optional(),
  dueAt: Instant,
};

const leased = { ...common, leaseUntil: Instant };

export const Job = z.discriminatedUnion('state', [
  z.object({
    state: z.literal('queued'),
    ...common,
    waitingSince: Instant,
    /** The stored name for "follow-up pending": its tickets may not all be there, and its last attempt's slot may not be free. */
    owing: z.boolean(),
  }),
  z.object({ state: z.literal('running'), ...leased }),
  z.object({ state: z.literal('cancelling'), ...leased, reason: z.string(), stopBy: Instant }),
  z.object({
    state: z.literal('completed'),
    ...common,
    ...Outcome.shape,
    endedAt: Instant,
    /** `runner` ended it, with a report blob if `reported`. `queue` means that it still had tickets. */
    endedIn: z.enum(['queue', 'lease', 'runner']),
    reported: z.boolean(),
  }),
]);
export type Job = z.infer<typeof Job>;

export type QueuedJob = Extract<Job, { state: 'queued' }>;
export type LeasedJob = Extract<Job, { state: 'running' | 'cancelling' }>;
export type CompletedJob = Extract<Job, { state: 'completed' }>;

export function isLeased(job: Job | undefined): job is LeasedJob {
  return job?.state === 'running' || job?.state === 'cancelling';
}
