/** What becomes of merge groups while this cell may not advance their queues. */

import { cancelRunsOf } from '../../ci/orchestrator/abandon.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { withoutGroups } from './decisions/edits.ts';
import { type Group, refOf } from './decisions/queue.ts';
import { listQueues, queueStore } from './worker/store.ts';

const isUndecided = ({ passedAt, failure }: Group): boolean => passedAt === undefined && !failure;

/** A suspended tenant's jobs do not start, so its groups would time out. They are made anew once it is resumed. */
export async function suspendQueues(cell: Cell, repository: RepositoryKey): Promise<void> {
  for (const { branch, groups } of await listQueues(cell, repository)) {
    if (!groups.some(isUndecided)) continue;
    await queueStore(cell, repository, branch).change((queue) =>
      withoutGroups(queue, isUndecided, 'its tenant was suspended'),
    );
  }
}

/** The new cell makes the groups anew, and the move would wait for these runs. Until the tenant has left, it may be undone. */
export async function cancelRunsLeftBehind(cell: Cell, repository: RepositoryKey): Promise<void> {
  const { departure } = (await readTenant(cell, repository.tenant)) ?? {};
  if (departure?.phase !== 'left' || departure.drained) return;
  for (const { groups, outbox } of await listQueues(cell, repository)) {
    const unwanted = outbox.flatMap(({ notice }) => (notice.kind === 'runs-unwanted' ? notice.group : []));
    for (const group of [...groups, ...unwanted])
      await cancelRunsOf(
        cell,
        repository,
        { ref: refOf(group), sha: group.sha },
        'its merge group is made anew in the cell that its tenant has moved to',
      );
  }
}
