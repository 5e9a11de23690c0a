import pMap from 'p-map';
import * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import { PoolName } from '../../protocol/names.ts';
import { isSpot, PoolSettings } from '../../protocol/pools.ts';
import type { Cell } from '../cell.ts';
import { rouseFleet } from '../fleet/fleet.ts';
import { FAN_OUT } from '../store/batches.ts';
import { cached } from '../store/cached.ts';
import type { Key, Kind } from '../store/item.ts';
import { refuseRemoved } from '../tenants/standing.ts';
import { existing, readTenant, readTenants } from '../tenants/tenants.ts';
import { bellKey, createBell, ring, setScaled } from './bell.ts';
import { createLedger, ledgerKey } from './ledger.ts';
import { createReadyQueue } from './ready-queue.ts';
import { homeOf, type Needs, type Pool, type PoolRoute, retryQueueOf, routesFor } from './routing.ts';
import { firstTickets } from './tickets.ts';

const StoredPool = PoolSettings.extend({ name: PoolName, declared: z.boolean().optional() });
const POOL: Kind<Pool> = { schema: StoredPool };
const PARTITION = 'pools';
const PREFIX = 'pool#';

function poolKey(name: string): Key {
  return { pk: PARTITION, sk: PREFIX + name };
}

/** A pool as it is read back, without its undefined fields, so that the two can be compared. */
export function tidy(pool: Pool): Pool {
  const labels = [...new Set(pool.labels.map((label) => label.toLowerCase()))];
  return StoredPool.parse(JSON.parse(JSON.stringify({ ...pool, labels })));
}

export async function putPool(cell: Cell, pool: Pool): Promise<void> {
  await editPool(cell, pool.name, () => pool);
}

/** `decide` is asked again if another writer was first, so that neither's change is lost. */
export function editPool(cell: Cell, name: string, decide: (pool: Pool | undefined) => Pool): Promise<Pool> {
  return cell.table.change(POOL, poolKey(name), async (before) => {
    const pool = tidy(decide(before));
    await prepare(cell, pool, before);
    return pool;
  });
}

/** It comes before the pool is listed, so that no job is routed to one that is half made. */
async function prepare(
  cell: Cell,
  { name, tenant, providers }: Pool,
  before: Pool | undefined,
): Promise<void> {
  if (tenant) refuseRemoved(existing(tenant, await readTenant(cell, tenant)));
  const scaled = providers.length > 0;
  for (const queue of providers.some(isSpot) ? [name, retryQueueOf(name)] : [name]) {
    await createReadyQueue(cell, queue);
    await createBell(cell, queue);
    await createLedger(cell, queue);
    if (scaled || before?.providers.length) await setScaled(cell, queue, scaled);
    if (!before) await recallTickets(cell, queue, tenant);
  }
  if (scaled) await rouseFleet(cell, name);
}

/** Jobs may still be queued for an earlier pool of this name, and a new ledger knows of none. */
async function recallTickets(cell: Cell, queue: string, owner: string | undefined): Promise<void> {
  await pMap(
    owner ? [owner] : (await readTenants(cell)).map(({ name }) => name),
    async (tenant) => {
      const [first] = await firstTickets(cell, queue, tenant, 1);
      if (first) await ring(cell, queue, { kind: 'queued', about: tenant });
    },
    FAN_OUT,
  );
}

/** Its ready queue stays, and costs nothing. The pool is unlisted last, so that a repeat finds it. */
export async function deletePool(cell: Cell, name: string): Promise<void> {
  const queues = [name, retryQueueOf(name)];
  await cell.table.raw.deleteMany(queues.flatMap((queue) => [ledgerKey(queue), bellKey(queue)]));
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
  return cell.table.list(POOL, PARTITION, PREFIX);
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
