/** A merge queue as people see it. */
import pMap from 'p-map';
import { rulesFor } from '../../../protocol/git/protection.ts';
import type { MergeQueueView } from '../../../protocol/pulls/merge-queue.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { listCheckRuns } from '../../repositories/hosted/check-runs.ts';
import { outlookOf } from './decisions/outlook.ts';
import { type Group, type Queue, refOf } from './decisions/queue.ts';
import { checksOfGroup } from './hosted/checks.ts';
import { readQueue } from './worker/store.ts';

export async function viewQueue(
  cell: Cell,
  repository: RepositoryRecord,
  branch: string,
): Promise<MergeQueueView> {
  const queue = await readQueue(cell, repository, branch);
  const checksOf = async (group: Group) => {
    const found = await checksOfGroup(cell, repository, branch, group);
    return [group.branch, 'checks' in found ? found.checks : []] as const;
  };
  // Until a group has started, its commit may not be in the repository.
  const started = queue.groups.filter(({ startedAt }) => startedAt !== undefined);
  const checks = new Map(await pMap(started, checksOf, FAN_OUT));
  const sight = { now: cell.clock.now(), checks, guessedRunMs: await guessRunMs(cell, repository, queue) };
  return {
    branch,
    enabled: rulesFor(repository, refOf(queue))?.queue ?? false,
    entries: outlookOf(queue, sight, cell.settings.git.mergeQueue),
    ended: queue.ended,
  };
}

/** Before any group has passed: how long the slowest check of the first entry's own head took. */
async function guessRunMs(
  cell: Cell,
  repository: RepositoryRecord,
  { durations, entries: [first] }: Queue,
): Promise<number | undefined> {
  if (durations.length > 0 || !first) return undefined;
  const checks = await listCheckRuns(cell, repository, first.head.sha);
  const taken = checks.flatMap(({ createdAt, endedAt }) =>
    endedAt === undefined ? [] : Math.max(0, endedAt - createdAt),
  );
  return taken.length > 0 ? Math.max(...taken) : undefined;
}
