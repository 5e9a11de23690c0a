/** A branch's merge queue, as the dashboard and the command line read it below `/api/v3/repos/OWNER/NAME`. */
import * as z from 'zod';
import { Instant } from '../core/names.ts';
import type { BrowserRoute } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

/** Why an entry left the queue without merging. */
export const RemovalReason = z.enum([
  'checks-failed',
  'check-never-reported',
  'timed-out',
  'base-broken',
  'conflict',
  'new-push',
  'requirements-unmet',
  'closed',
  'retargeted',
  'queue-removed',
  'unmergeable',
  'requested',
]);
export type RemovalReason = z.infer<typeof RemovalReason>;

/** A commit that holds the base and the entries up to some place, with its checks. */
export const MergeGroup = z.object({
  /** It begins with `gh-readonly-queue/`. */
  branch: z.string(),
  sha: ObjectId,
  /** The pull requests that share it as a batch. It also holds those ahead of them. */
  numbers: z.array(z.int()),
  startedAt: Instant,
  checks: z.array(
    z.object({
      name: z.string(),
      state: z.enum(['missing', 'pending', 'passed', 'failed']),
      url: z.string().optional(),
    }),
  ),
});
export type MergeGroup = z.infer<typeof MergeGroup>;

export const QueueEntry = z.object({
  number: z.int(),
  title: z.string(),
  /** The login of the pull request's author. */
  author: z.string(),
  /** The head that was queued. */
  sha: ObjectId,
  /** From 1. */
  place: z.int(),
  urgent: z.boolean(),
  enqueuedAt: Instant,
  /** One that is `isolating` was in a batch that failed, and the cause is being looked for. */
  state: z.enum(['waiting', 'testing', 'isolating', 'passed']),
  /** A whole sentence. */
  waitsFor: z.string(),
  /** When it should merge, by the queue's recent runs. Absent until one of them has ended. */
  estimatedAt: Instant.optional(),
  /** The nearest group that holds it. */
  group: MergeGroup.optional(),
});
export type QueueEntry = z.infer<typeof QueueEntry>;

export const EndedEntry = z.object({
  number: z.int(),
  title: z.string(),
  endedAt: Instant,
  reason: z.enum(['merged', ...RemovalReason.options]),
  /** A whole sentence. */
  message: z.string(),
  /** Of the check that failed. */
  url: z.string().optional(),
});
export type EndedEntry = z.infer<typeof EndedEntry>;

/** A branch that has no queue answers with `enabled: false`. */
export const getMergeQueue = {
  path: '/waggle/merge-queue/:branch+',
  input: z.object({ branch: z.string() }),
  reply: z.object({
    branch: z.string(),
    enabled: z.boolean(),
    entries: z.array(QueueEntry),
    /** The latest first. */
    ended: z.array(EndedEntry),
  }),
} satisfies BrowserRoute;
export type MergeQueueView = z.infer<typeof getMergeQueue.reply>;

/** One pull request in its base's queue. `ended` is how it last left, if that was recent and it is not there now. */
export const getQueueEntry = {
  path: '/pulls/:pull_number/waggle/merge-queue',
  input: z.object({ pull_number: z.coerce.number<number>().int().positive() }),
  reply: z.object({
    branch: z.string(),
    /** How many entries the queue has. */
    length: z.int(),
    entry: QueueEntry.optional(),
    ended: EndedEntry.optional(),
  }),
} satisfies BrowserRoute;
