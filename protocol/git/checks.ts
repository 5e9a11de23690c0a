/** What CI and other services say about a hosted repository's commits. */
import * as z from 'zod';
import { Instant } from '../core/names.ts';
import { ObjectId, Pusher } from './refs.ts';

export const CheckStatus = z.enum(['queued', 'in_progress', 'completed']);

export const CheckConclusion = z.enum([
  'success',
  'failure',
  'neutral',
  'cancelled',
  'skipped',
  'timed_out',
  'action_required',
]);

export const CheckRun = z.object({
  id: z.int(),
  sha: ObjectId,
  name: z.string(),
  /** `waggle` for the check of one of the cell's own jobs. No request can create or change one of those. */
  source: z.union([z.literal('waggle'), Pusher]),
  /** For one of Waggle's own, the id of its job or run. */
  externalId: z.string().optional(),
  url: z.string().optional(),
  status: CheckStatus,
  conclusion: CheckConclusion.optional(),
  title: z.string().optional(),
  createdAt: Instant,
  startedAt: Instant.optional(),
  endedAt: Instant.optional(),
});
export type CheckRun = z.infer<typeof CheckRun>;

/**
 * Whether it is named as the checks of Waggle's own runs are: for a workflow's file, which may be cut short. Nothing
 * that is posted counts for a required check of such a name.
 */
export function isOwnCheckName(name: string): boolean {
  return /^[^/]*(\.ya?ml|…)( \/ | \(|$)/i.test(name);
}

export const CommitStatus = z.object({
  id: z.int(),
  context: z.string(),
  state: z.enum(['error', 'failure', 'pending', 'success']),
  description: z.string().optional(),
  url: z.string().optional(),
  creator: Pusher,
  createdAt: Instant,
});
export type CommitStatus = z.infer<typeof CommitStatus>;

/** Of a workflow's whole run. `name` is that of the run's own check, such as `ci.yml (push)`. */
export const WorkflowState = z.object({
  name: z.string(),
  state: z.enum(['missing', 'pending', 'passed', 'failed']),
  reason: z.string().optional(),
  run: z.string().optional(),
});
export type WorkflowState = z.infer<typeof WorkflowState>;
