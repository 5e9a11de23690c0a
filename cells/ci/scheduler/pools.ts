import * as z from 'zod';
import { PoolSettings } from '../../../protocol/ci/pools.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { PoolName } from '../../../protocol/core/names.ts';
import { cached } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { inboxKey, wakeScheduler } from './inbox.ts';
import { ledgerKey } from './ledger.ts';
import { admits, homeOf, type Needs, type Pool, type PoolRoute, retryQueueOf, routesFor } from './routing.ts';

const StoredPool = PoolSettings.extend({ name: PoolName, declared: z.boolean().optional() });
export const POOL = {
  name: 'pools',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: StoredPool,
} satisfies Kind<Pool>;
const PREFIX = 'pool#';

export function poolKey(name: string): Key {
  return { pk: POOL.name, sk: PREFIX + name };
}

/** A pool as it is read back, without its undefined fields, so that the two can be compared. */
export function tidy(pool: Pool): Pool {
  const labels = [...new Set(pool.labels.map((label) => label.toLowerCase()))];
  return StoredPool.parse(JSON.parse(JSON.stringify({ ...pool, labels })));
}

/** Its ready queue stays, and costs nothing. The pool is unlisted last, so that a repeat finds it. */
export async function deletePool(cell: Cell, name: string): Promise<void> {
  const queues = [name, retryQueueOf(name)];
  await cell.table.raw.deleteMany(queues.flatMap((queue) => [ledgerKey(queue), inboxKey(queue)]));
  await cell.table.raw.delete(poolKey(name));
}

/** Asked for a pool's queue of retries, it gives the pool under that name. */
export async function readPool(cell: Cell, name: string): Promise<Pool | undefined> {
  const pool = await cell.table.get(POOL, poolKey(homeOf(name)));
  return pool && { ...pool, name };
}

export const findPool = cached(readPool);

export async function getPool(cell: Cell, name: string): Promise<Pool> {
  const pool = await findPool(cell, name);
  if (!pool) throw new ApiError('not-found', `there is no pool "${name}"`);
  return pool;
}

export function readPools(cell: Cell): Promise<Pool[]> {
  return cell.table.list(POOL, POOL.name, PREFIX);
}

export const listPools = cached(readPools);

export type FindRoutes = (needs: Needs) => Promise<PoolRoute[]>;

/** For the jobs of one invocation. Before it says that no pool fits, it looks once for a pool made just now. */
export function routeFinder(cell: Cell): FindRoutes {
  let known: Promise<Pool[]> | undefined;
  let fresh: Promise<Pool[]> | undefined;
  return async (needs) => {
    known ??= listPools(cell);
    const routes = routesFor(await known, needs);
    if (routes.length > 0) return routes;
    fresh ??= readPools(cell);
    return routesFor(await fresh, needs);
  };
}

export async function announceFreed(cell: Cell, tenant: string): Promise<void> {
  const pools = (await listPools(cell)).filter((pool) => admits(pool, tenant));
  await Promise.all(pools.map(({ name }) => wakeScheduler(cell, name, { kind: 'freed', about: tenant })));
}
