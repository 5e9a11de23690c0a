/**
 * How a cell tells its own consumers that a run or a job has changed. Each comes at least once, in any
 * order, and only after the write that it tells of. The actions are named as in GitHub's webhooks.
 */
import * as z from 'zod';
import { Instant, JobId, Repository, RunId, TenantName } from '../core/names.ts';
import { PushMessage } from '../git/pushes.ts';

/** Each has a queue of this name to itself, so that one that stalls delays no other. */
export const Listener = z.enum(['hooks', 'checks', 'triggers']);
export type Listener = z.infer<typeof Listener>;

export const RunAction = z.enum(['requested', 'in_progress', 'completed']);
export type RunAction = z.infer<typeof RunAction>;

/** A job is `waiting` for its environment's approval. */
export const JobAction = z.enum(['waiting', 'queued', 'in_progress', 'completed']);
export type JobAction = z.infer<typeof JobAction>;

const aboutRun = { tenant: TenantName, run: RunId };

export const RunChanged = z.object({ kind: z.literal('run-changed'), ...aboutRun, action: RunAction });
export type RunChanged = z.infer<typeof RunChanged>;

export const JobChanged = z.object({
  kind: z.literal('job-changed'),
  ...aboutRun,
  job: JobId,
  action: JobAction,
});
export type JobChanged = z.infer<typeof JobChanged>;

export const Announcement = z.discriminatedUnion('kind', [RunChanged, JobChanged]);
export type Announcement = z.infer<typeof Announcement>;

/** What a tenant's hooks can subscribe to. */
export const HookEvent = z.enum([
  'push',
  'create',
  'delete',
  'release',
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'issue_comment',
  'merge_group',
  'workflow_run',
  'workflow_job',
]);
export type HookEvent = z.infer<typeof HookEvent>;

/** The payload of a git host's event is stored, as the delivery with that id. The kind is older than the other events. */
export const Delivered = z.object({
  kind: z.literal('push'),
  tenant: TenantName,
  delivery: z.string(),
  event: HookEvent.default('push'),
  action: z.string().optional(),
  repository: Repository,
  /** A hosted repository's. */
  scope: z.string().optional(),
  receivedAt: Instant,
});
export type Delivered = z.infer<typeof Delivered>;

export const HookMessage = z.discriminatedUnion('kind', [RunChanged, JobChanged, Delivered, PushMessage]);
export type HookMessage = z.infer<typeof HookMessage>;

/** One of the tenant's destinations may have deliveries that are due. `lane` is its id. */
export const DestinationMessage = z.object({ tenant: TenantName, lane: z.string() });
export type DestinationMessage = z.infer<typeof DestinationMessage>;
