/** Finds the runs that test a change to a hosted repository, by the commit that their checks go on. */
import * as z from 'zod';
import { Instant, RunId, runId, splitRunId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import type { Run } from './run.ts';
import { readRun } from './store.ts';

const CommitRun = z.object({
  /** Its first attempt. */
  run: RunId,
  file: z.string(),
  event: z.string(),
  ref: z.string(),
  pull: z
    .object({
      number: z.int(),
      /** The branch that it was merged with for this run. */
      base: z.string(),
      /** It was a draft, and the workflow runs again once it is ready. */
      untilReady: z.boolean(),
      /** It is for an activity such as `labeled`, and the workflow has another run for the head itself. */
      secondary: z.boolean(),
    })
    .optional(),
  /** Why the workflow could not be started. There is then no such run. */
  problem: z.string().optional(),
  createdAt: Instant,
});
export type CommitRun = z.infer<typeof CommitRun>;

export const COMMIT_RUN = {
  name: 'commit-run',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: CommitRun,
  expiresAt: ({ createdAt }) => createdAt + RETENTION_MS,
} satisfies Kind<CommitRun>;

export function noteRun(cell: Cell, repository: RepositoryKey, sha: string, entry: CommitRun): Promise<void> {
  return cell.table.put(
    COMMIT_RUN,
    { pk: partitionOf(COMMIT_RUN, repository), sk: `${sha}#${entry.run}` },
    entry,
  );
}

export function runsOfCommit(cell: Cell, repository: RepositoryKey, sha: string): Promise<CommitRun[]> {
  return cell.table.list(COMMIT_RUN, partitionOf(COMMIT_RUN, repository), `${sha}#`);
}

/** Nothing while the run is being created, or has yet to follow its tenant to this cell. */
export async function latestAttempt(cell: Cell, tenant: string, id: string): Promise<Run | undefined> {
  const run = await readRun(cell, tenant, id);
  if (run?.endedAt === undefined) return run;
  const { firstAttempt, attempt } = splitRunId(id);
  return (await latestAttempt(cell, tenant, runId(firstAttempt, attempt + 1))) ?? run;
}
