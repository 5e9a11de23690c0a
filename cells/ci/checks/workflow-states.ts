/** How far each workflow has got with a hosted commit. Its checks cannot tell, since a job has none while it waits for others. */
import { uniqBy } from 'es-toolkit';
import pMap from 'p-map';
import type { WorkflowState } from '../../../protocol/git/checks.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { type CommitRun, latestAttempt, runsOfCommit } from '../runs/of-commit.ts';
import { Tree } from '../runs/tree.ts';
import { checkName } from './naming.ts';
import { verdictOf } from './verdicts.ts';

/** Of the newest run of each name. Of the runs for pull requests, only those of `pull` count. */
export async function workflowStates(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
  pull: number | undefined,
): Promise<WorkflowState[]> {
  const entries = (await runsOfCommit(cell, repository, sha))
    .filter((entry) => !entry.pull || entry.pull.number === pull)
    .sort((a, b) => b.createdAt - a.createdAt);

  async function stateOf(entry: CommitRun): Promise<WorkflowState> {
    const name = checkName(entry);
    if (entry.problem !== undefined) return { name, state: 'failed', reason: entry.problem };
    const run = await latestAttempt(cell, repository.tenant, entry.run);
    return { name, ...(run ? verdictOf(name, [{ tree: new Tree(run), jobs: [] }]) : { state: 'pending' }) };
  }
  return pMap(
    uniqBy(entries, (entry) => checkName(entry)),
    stateOf,
    FAN_OUT,
  );
}
