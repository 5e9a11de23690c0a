/** Cancels the runs of a commit that nobody needs tested any more, such as a merge group's. */
import pMap from 'p-map';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { abandon, type CommitOnRef, whyAbandoned } from '../runs/abandoned.ts';
import { latestAttempt, runsOfCommit } from '../runs/of-commit.ts';
import { isSuspended, type Run } from '../runs/run.ts';
import { cancelRun } from './commands.ts';

/** Safe to repeat. A run that does not exist yet is created later than the record, which `cancelIfAbandoned` then finds. */
export async function cancelRunsOf(
  cell: Cell,
  repository: RepositoryKey,
  commit: CommitOnRef,
  reason: string,
): Promise<void> {
  await abandon(cell, repository, commit, reason);
  const entries = (await runsOfCommit(cell, repository, commit.sha)).filter(({ ref }) => ref === commit.ref);
  await pMap(entries, ({ run }) => cancel(cell, repository.tenant, run, reason), FAN_OUT);
}

/** For a run that has just been created. */
export async function cancelIfAbandoned(cell: Cell, repository: RepositoryKey, run: Run): Promise<void> {
  const reason = await whyAbandoned(cell, repository, run);
  if (reason !== undefined) await cancel(cell, run.tenant, run.id, reason);
}

async function cancel(cell: Cell, tenant: string, id: string, reason: string): Promise<void> {
  const run = await latestAttempt(cell, tenant, id);
  if (run && run.endedAt === undefined && !isSuspended(run)) await cancelRun(cell, run, false, reason);
}
