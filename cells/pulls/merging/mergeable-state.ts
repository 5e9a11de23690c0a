/** The finer values of GitHub's `mergeable_state`, which tools read to decide whether to merge. */
import type { LocalCopy } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { latestCheckRuns, listCheckRuns } from '../../repositories/hosted/check-runs.ts';
import { latestStatuses, listStatuses } from '../../repositories/hosted/statuses.ts';
import type { Pull } from '../core/pull.ts';
import { ofCheckRun, ofStatus } from '../requirements/checks.ts';
import { requirementsOf } from '../requirements/requirements.ts';

/** Of one that has no conflict and is no draft. One that is `unstable` may merge, but has a check that has not passed. */
export async function mergeableStateOf(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<'blocked' | 'unstable' | 'clean'> {
  const [{ blockers }, statuses, checkRuns] = await Promise.all([
    requirementsOf(cell, copy, repository, pull),
    listStatuses(cell, repository, pull.head.sha),
    listCheckRuns(cell, repository, pull.head.sha),
  ]);
  if (blockers.length > 0) return 'blocked';
  const reports = [...latestStatuses(statuses).map(ofStatus), ...latestCheckRuns(checkRuns).map(ofCheckRun)];
  return reports.every(({ state }) => state === 'passed') ? 'clean' : 'unstable';
}
