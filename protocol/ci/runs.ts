import * as z from 'zod';
import { Conclusion, Instant, JobId, JsonObject, Repository, RunId, Strings } from '../core/names.ts';
import { Cursor, Nothing, pageSize, route } from '../core/route.ts';
import { RepositoryRole } from '../git/repositories.ts';
import { Annotation } from './runner.ts';

export const JobView = z.object({
  id: JobId,
  /** The job's key in its workflow file. Inside a reusable workflow, `caller/key`. */
  key: z.string(),
  name: z.string(),
  matrix: JsonObject.nullable(),
  /** The jobs of one matrix share it. */
  node: z.int(),
  /** The nodes that it waits for. A reusable workflow stands for its own jobs, once it has them. */
  needs: z.array(z.int()),
  /** The environment whose approval it waits for. */
  awaitsApproval: z.string().optional(),
  /** The caller can give that approval. */
  canReview: z.boolean().optional(),
  /** The verdict on its deployment. Those of an earlier release name nobody. */
  review: z.object({ approved: z.boolean(), by: z.string().optional(), at: Instant.optional() }).optional(),
  /** When its environment's wait timer ends, until it has. */
  waitsUntil: Instant.optional(),
  /** The job itself has annotations or a summary to give. */
  hasNotes: z.boolean().optional(),
  /** Where its latest attempt ran. */
  pool: z.string().optional(),
  runner: z.string().optional(),
  state: z.enum(['waiting', 'queued', 'running', 'cancelling', 'completed']),
  conclusion: Conclusion.nullable(),
  /** Why it failed, was cancelled or was skipped. */
  reason: z.string().optional(),
  /** It was skipped, or failed, because no pool has its labels. */
  unmatched: z.boolean().optional(),
  outputs: Strings,
  /** The run's outputs are too large for one reply: ask for the job itself. */
  outputsOmitted: z.boolean().optional(),
  /** How many runners have started it. */
  attempts: z.int(),
  /** How many lines the latest attempt's log has. */
  logLines: z.int(),
  queuedAt: Instant.optional(),
  startedAt: Instant.optional(),
  endedAt: Instant.optional(),
});
export type JobView = z.infer<typeof JobView>;

export const RunSummary = z.object({
  id: RunId,
  number: z.int(),
  attempt: z.int(),
  repository: z.string(),
  /** The workflow's `name`, or its path when it has none. */
  workflow: z.string(),
  file: z.string(),
  /** The workflow's `run-name`. */
  title: z.string().optional(),
  /** The pull request's title, or the first line of the commit's message. */
  subject: z.string().optional(),
  /** The number of the pull request that it is about. A merge group's is that of its last entry. */
  pull: z.int().optional(),
  actor: z.string().optional(),
  event: z.string(),
  ref: z.string(),
  sha: z.string(),
  state: z.enum(['waiting', 'running', 'cancelling', 'completed']),
  conclusion: Conclusion.nullable(),
  reason: z.string().optional(),
  /** It waits for a maintainer, as a first-time contributor's does. */
  needsApproval: z.boolean().optional(),
  /** An environment whose approval one of its jobs waits for. */
  awaitsApproval: z.string().optional(),
  /** In a list: the caller can approve it, or one of its jobs. */
  awaitsCaller: z.boolean().optional(),
  createdAt: Instant,
  endedAt: Instant.optional(),
});
export type RunSummary = z.infer<typeof RunSummary>;

/** A matrix shows as one waiting job until its needs have ended; then its first job keeps that id. */
export const RunView = RunSummary.extend({
  jobs: z.array(JobView),
  /** The caller's on the run's repository, if the caller is a person. */
  role: RepositoryRole.optional(),
  /** Its repository's present name, if that is hosted here. */
  hostedAs: z.string().optional(),
});
export type RunView = z.infer<typeof RunView>;

export const Explanation = z.object({
  cause: z.enum([
    'needs',
    'approval',
    'timer',
    'group',
    'max-parallel',
    'starting',
    'no-pool',
    'provider',
    'suspended',
    'cap',
    'queue',
    'offered',
    'running',
    'skipped',
    'ended',
  ]),
  message: z.string(),
});
export type Explanation = z.infer<typeof Explanation>;

export const RunFilter = z.strictObject({
  repository: Repository.optional(),
  branch: z.string().min(1).max(255).optional(),
  /** A state, or a conclusion. `waiting` also gives the running ones with a job that the caller can approve. */
  state: z.enum([...RunSummary.shape.state.options, ...Conclusion.options]).optional(),
});
export type RunFilter = z.infer<typeof RunFilter>;

export const listRuns = route({
  summary: "The tenant's runs, newest first. A page may be short, or empty, although it has a next",
  method: 'GET',
  path: '/v1/runs',
  access: 'read',
  about: 'list',
  jobPermission: 'actions',
  input: RunFilter.extend({
    /** The attempts of the run that has this `github.run_id`. */
    githubId: z
      .string()
      .regex(/^\d{4,16}$/, 'not a github.run_id')
      .optional(),
    limit: pageSize(20, 100),
    after: Cursor,
  }),
  reply: z.object({ runs: z.array(RunSummary), next: Cursor }),
});

export const getRun = route({
  summary: 'A run and its jobs',
  method: 'GET',
  path: '/v1/runs/:run',
  access: 'read',
  about: 'run',
  jobPermission: 'actions',
  input: z.strictObject({ run: RunId }),
  reply: RunView,
});

export const cancelRun = route({
  summary: 'Cancel a run',
  method: 'POST',
  path: '/v1/runs/:run/cancel',
  access: 'write',
  about: 'run',
  jobPermission: 'actions',
  audit: true,
  input: z.strictObject({
    run: RunId,
    /** Also cancel the jobs whose `if`, such as `always()`, would keep them going. */
    force: z.boolean().default(false),
  }),
  reply: Nothing,
});

export const rerun = route({
  summary: 'Start the next attempt of a run that has ended',
  method: 'POST',
  path: '/v1/runs/:run/rerun',
  access: 'write',
  about: 'run',
  jobPermission: 'actions',
  audit: true,
  input: z.strictObject({
    run: RunId,
    /** Keep the jobs that succeeded. Run the others, and whatever needs them. */
    failedOnly: z.boolean().default(false),
  }),
  reply: z.object({ run: RunId }),
});

export const reviewJob = route({
  summary: "Approve or reject a job that waits for its environment's approval, as one of its reviewers",
  method: 'POST',
  path: '/v1/jobs/:job/review',
  access: 'read',
  audit: true,
  about: 'job',
  input: z.strictObject({ job: JobId, approve: z.boolean() }),
  reply: Nothing,
});

export const getJob = route({
  summary: 'A job, with its annotations and summary',
  method: 'GET',
  path: '/v1/jobs/:job',
  access: 'read',
  about: 'job',
  jobPermission: 'actions',
  input: z.strictObject({ job: JobId }),
  reply: JobView.extend({
    annotations: z.array(Annotation),
    summary: z.string(),
    environmentUrl: z.string().optional(),
  }),
});

export const explainJob = route({
  summary: 'Why a job waits, was skipped or ended as it did',
  method: 'GET',
  path: '/v1/jobs/:job/why',
  access: 'read',
  about: 'job',
  jobPermission: 'actions',
  input: z.strictObject({ job: JobId }),
  reply: Explanation,
});
