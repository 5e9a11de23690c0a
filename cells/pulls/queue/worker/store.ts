/** A queue is one item, so that each of its decisions is one conditional write. */
import { MINUTE_MS } from '../../../../protocol/core/time.ts';
import type { Cell } from '../../../platform/cell.ts';
import { putOff } from '../../../platform/due.ts';
import { decode, type Key } from '../../../platform/store/item.ts';
import type { Kind } from '../../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../../repositories/hosted/keys.ts';
import { changeGitItem, servesRepositories } from '../../../tenancy/git-writes.ts';
import { emptyQueue, Queue } from '../decisions/queue.ts';
import type { QueueStore } from './host.ts';

/** How long an empty queue stays due, to delete a branch that a slow instance pushes after its group is gone. */
const LINGER_MS = 5 * MINUTE_MS;

export const MERGE_QUEUE = {
  name: 'merge-queue',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: ({ dueAt }) => dueAt,
  schema: Queue,
  packed: true,
} satisfies Kind<Queue>;

function queueKey(repository: RepositoryKey, branch: string): Key {
  return { pk: partitionOf(MERGE_QUEUE, repository), sk: branch };
}

export async function readQueue(cell: Cell, repository: RepositoryKey, branch: string): Promise<Queue> {
  return (await cell.table.get(MERGE_QUEUE, queueKey(repository, branch))) ?? emptyQueue(branch);
}

export async function listQueues(cell: Cell, repository: RepositoryKey): Promise<Queue[]> {
  const items = await cell.table.raw.partition(partitionOf(MERGE_QUEUE, repository));
  return items.map((item) => decode(MERGE_QUEUE, item).value);
}

export function queueStore(cell: Cell, repository: RepositoryKey, branch: string): QueueStore {
  const { table, clock, settings } = cell;
  const key = queueKey(repository, branch);
  return {
    read: async () =>
      (await servesRepositories(cell, repository.tenant)) ? table.get(MERGE_QUEUE, key) : undefined,

    change: (decide) =>
      changeGitItem(cell, MERGE_QUEUE, key, (queue = emptyQueue(branch)) => {
        const next = decide(queue);
        return next === queue ? queue : { ...next, dueAt: clock.now() + settings.followUpMs };
      }),

    async rest({ entries, dueAt, serial }) {
      if (entries.length > 0 || dueAt === undefined || clock.now() < dueAt + LINGER_MS) return;
      await changeGitItem(cell, MERGE_QUEUE, key, (queue) =>
        queue?.serial === serial ? { ...queue, dueAt: undefined } : queue,
      );
    },
  };
}

export function wakeQueues(cell: Cell, { tenant, id }: RepositoryKey): Promise<void> {
  return cell.queues.send('pulls', [
    { message: { kind: 'queue-due', tenant, repositoryId: id }, group: tenant },
  ]);
}

/** A queue with entries is due every `followUpMs`. That keeps its time-outs, and makes good any message that was lost. */
export async function sweepQueue(cell: Cell, repository: RepositoryKey, branch: string): Promise<void> {
  if (await putOff(cell, MERGE_QUEUE, queueKey(repository, branch))) await wakeQueues(cell, repository);
}
