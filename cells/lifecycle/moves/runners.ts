/** A tenant's own pool is in both cells during a move. Its runners serve the old one whenever that could start a job. */
import * as z from 'zod';
import type { MoveName } from '../../../protocol/admin/moves.ts';
import type { OfferPoll } from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { getPool } from '../../ci/scheduler/pools.ts';
import { recallRunners, signOfferPoll } from '../../ci/scheduler/ready-queue.ts';
import { listSlots } from '../../ci/scheduler/slots.ts';
import { firstTickets } from '../../ci/scheduler/tickets.ts';
import type { Cell } from '../../platform/cell.ts';
import { movedTo } from '../../tenancy/forwards.ts';
import { notes } from '../../tenancy/move-notes.ts';
import { moveOf } from '../../tenancy/move-state.ts';
import type { Tenant } from '../../tenancy/tenants.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';
import { ownPools } from './pools.ts';

const BUSY = notes('busy-pools', z.array(z.string()));

/** Without a free slot, its runners would idle while the other cell has both a slot and a job. */
async function couldStart(cell: Cell, pool: string, { name, cap }: Tenant): Promise<boolean> {
  return (await firstTickets(cell, pool, name, 1)).length > 0 && (await listSlots(cell, name)).length < cap;
}

export async function pollOrRedirect(cell: Cell, pool: string): Promise<OfferPoll> {
  const { tenant } = await getPool(cell, pool);
  const owner = tenant === undefined ? undefined : await currentTenant(cell, tenant);
  if (!owner || !moveOf(owner)) return signOfferPoll(cell, pool);

  const { name, departure, arrival } = owner;
  if (departure?.phase === 'left' && !(await couldStart(cell, pool, owner)))
    throw movedTo(name, departure.url);
  const busy = arrival && (await BUSY.get(cell, { tenant: name, move: arrival.id }, '-'));
  // An old note is from a router that has stopped, and would send runners to and fro for good.
  if (arrival && busy?.value.includes(pool) && cell.clock.now() - busy.at < cell.settings.followUpMs) {
    throw new ApiError('moved', `pool "${pool}" has jobs waiting at ${arrival.url}`, { url: arrival.url });
  }
  // Good for one poll, after which the runner asks again where it is needed.
  return { ...(await signOfferPoll(cell, pool)), validMs: 0 };
}

/** In the old cell: sends on the runners that it has no job for, and names the pools that it needs runners in. */
export async function releaseRunners(cell: Cell, tenant: Tenant): Promise<string[]> {
  const busy: string[] = [];
  for (const { name } of await ownPools(cell, tenant.name)) {
    if (await couldStart(cell, name, tenant)) busy.push(name);
    else await recallRunners(cell, name);
  }
  return busy;
}

/** In the new cell. */
export async function lendRunners(cell: Cell, name: MoveName, busyPools: string[]): Promise<void> {
  await BUSY.put(cell, name, '-', busyPools);
  if (busyPools.length === 0) return;
  for (const pool of await ownPools(cell, name.tenant))
    if (busyPools.includes(pool.name)) await recallRunners(cell, pool.name);
}
