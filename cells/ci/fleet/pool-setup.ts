/** Stores a pool, after making all that its scheduler and its autoscaler need. */
import pMap from 'p-map';
import { isSpot } from '../../../protocol/ci/pools.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { refuseRemoved } from '../../tenancy/standing.ts';
import { existing, readTenant, readTenants } from '../../tenancy/tenants.ts';
import { createInbox, setScaled, wakeScheduler } from '../scheduler/inbox.ts';
import { createLedger } from '../scheduler/ledger.ts';
import { POOL, poolKey, tidy } from '../scheduler/pools.ts';
import { createReadyQueue } from '../scheduler/ready-queue.ts';
import { type Pool, retryQueueOf } from '../scheduler/routing.ts';
import { firstTickets } from '../scheduler/tickets.ts';
import { wakeAutoscaler } from './fleet.ts';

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
    await createInbox(cell, queue);
    await createLedger(cell, queue);
    if (scaled || before?.providers.length) await setScaled(cell, queue, scaled);
    if (!before) await recallTickets(cell, queue, tenant);
  }
  if (scaled) await wakeAutoscaler(cell, name);
}

/** Jobs may still be queued for an earlier pool of this name, and a new ledger knows of none. */
async function recallTickets(cell: Cell, queue: string, owner: string | undefined): Promise<void> {
  await pMap(
    owner ? [owner] : (await readTenants(cell)).map(({ name }) => name),
    async (tenant) => {
      const [first] = await firstTickets(cell, queue, tenant, 1);
      if (first) await wakeScheduler(cell, queue, { kind: 'queued', about: tenant });
    },
    FAN_OUT,
  );
}
