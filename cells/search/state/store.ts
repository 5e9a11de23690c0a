/** The one item that names all of a tenant's index. A segment counts from when it is named here. */
import { differenceBy } from 'es-toolkit';
import { gitBucket } from '../../git/core/bucket.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { batches } from '../../platform/runtime/batches.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { CorruptItem, type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { segmentKey } from '../core/bucket.ts';
import type { Workspace } from '../core/workspace.ts';
import type { IndexDamaged, Segment } from '../engine.ts';
import { generationsOf, IndexState, readyAtOf, repaired, segmentsOf } from './generations.ts';

export const SEARCH_INDEX = {
  name: 'search-index',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  packed: true,
  dueAt: (state) => state.lease?.until ?? readyAtOf(state),
  schema: IndexState,
} satisfies Kind<IndexState>;

/** The most that S3 deletes in one call. */
const KEYS_PER_DELETE = 1000;

function keyOf(tenant: string): Key {
  return soleKey(SEARCH_INDEX.name, tenant);
}

export function newIndexId({ random }: Cell): string {
  return randomId(random, 12);
}

/** An item that cannot be read is deleted, and the index is then made again as a missing one is. */
export async function readIndex(cell: Cell, tenant: string): Promise<IndexState | undefined> {
  try {
    return await cell.table.get(SEARCH_INDEX, keyOf(tenant));
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    cell.log.warn('a search index is damaged', { tenant, error });
    await cell.table.raw.delete(keyOf(tenant));
    return undefined;
  }
}

/** It then deletes the segments that are no longer named. A search that still wanted one begins again. */
export async function changeIndex<Next extends IndexState | undefined>(
  { cell, files, tenant }: Pick<Workspace, 'cell' | 'files' | 'tenant'>,
  decide: (state: IndexState | undefined) => Next,
): Promise<Next> {
  let before: IndexState | undefined;
  const after = await cell.table.change(SEARCH_INDEX, keyOf(tenant), (state) => {
    before = state;
    return decide(state);
  });
  const named = (state?: IndexState): Segment[] => generationsOf(state).flatMap(segmentsOf);
  const retired = differenceBy(named(before), named(after ?? before), ({ name }) => name);
  files.forget(tenant, retired);
  const keys = retired.map(({ name }) => segmentKey(tenant, name));
  await deleteSegments(cell, keys).catch((error: unknown) =>
    cell.log.warn('segments are left to the daily check', { tenant, error }),
  );
  return after;
}

export async function deleteSegments(cell: Cell, keys: string[]): Promise<void> {
  for (const lot of batches(keys, KEYS_PER_DELETE)) await gitBucket(cell).deleteMany(lot);
}

export async function repairIndex(workspace: Workspace, id: string, error: IndexDamaged): Promise<void> {
  const { cell, tenant } = workspace;
  cell.log.warn('a search index is damaged', { tenant, error });
  workspace.count('SearchRepairs');
  const [newId, now] = [newIndexId(cell), cell.clock.now()];
  await changeIndex(
    workspace,
    (state) => state && repaired(state, id, newId, now, cell.settings.search.retryMs),
  );
  await wakeIndexer(cell, tenant);
}

/** It does the jobs that are ready, and makes the index if there is none. */
export function wakeIndexer({ queues }: Cell, tenant: string): Promise<void> {
  return queues.send('search', [{ message: { kind: 'index-due', tenant }, group: tenant }]);
}

export async function sweepIndex(cell: Cell, tenant: string): Promise<void> {
  const { search, git, followUpMs } = cell.settings;
  if (await putOff(cell, SEARCH_INDEX, keyOf(tenant), () => (search.enabled ? followUpMs : git.upkeepMs)))
    await wakeIndexer(cell, tenant);
}

export function requestIndexing({ queues }: Cell, tenant: string, ids: number[]): Promise<void> {
  return queues.send(
    'search',
    ids.map((repositoryId) => ({
      message: { kind: 'repository-changed', tenant, repositoryId },
      group: tenant,
    })),
  );
}
