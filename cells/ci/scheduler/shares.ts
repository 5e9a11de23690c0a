/** Who has a pool's runners, against who should. The slots are counted, since the ledger forgets a tenant that queues nothing. */
import pMap from 'p-map';
import type { PoolShares } from '../../../protocol/ci/pools.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { isActive } from '../../tenancy/standing.ts';
import { readTenants, type Tenant } from '../../tenancy/tenants.ts';
import { emptyLedger, findLedger, isBacklogged, type Ledger } from './ledger.ts';
import { readPools } from './pools.ts';
import { homeOf } from './routing.ts';
import { listSlots, type Slot } from './slots.ts';
import { firstTickets } from './tickets.ts';
import { queueTimeOf } from './waits.ts';

/** A tenant with this many jobs queued is taken to have enough for its cap. */
const COUNTED_TICKETS = 100;

/** Shares `runners` out by weight, giving nobody more than it wants. */
export function dues(claimants: { weight: number; wants: number }[], runners: number): number[] {
  const modestFirst = claimants.toSorted((a, b) => a.wants / a.weight - b.wants / b.weight);
  const due = new Map<object, number>();
  let [left, weights] = [runners, sum(claimants, ({ weight }) => weight)];
  for (const claimant of modestFirst) {
    const share = Math.min(claimant.wants, (left * claimant.weight) / weights);
    due.set(claimant, share);
    left -= share;
    weights -= claimant.weight;
  }
  return claimants.map((claimant) => due.get(claimant) ?? 0);
}

/** With `only`, that tenant's rows, in the pools where it has one. Its due then rests on the ledger's guesses at the others. */
export async function viewShares(cell: Cell, only: string | undefined): Promise<PoolShares[]> {
  const tenants = await pMap(
    await readTenants(cell),
    async (tenant) => ({
      tenant,
      slots: (only ?? tenant.name) === tenant.name ? await listSlots(cell, tenant.name) : undefined,
    }),
    FAN_OUT,
  );
  const pools = await pMap(
    await readPools(cell),
    async ({ name }) => sharesIn(cell, name, (await findLedger(cell, name)) ?? emptyLedger(0), tenants),
    FAN_OUT,
  );
  if (only === undefined) return pools;
  return pools
    .map((pool) => ({ ...pool, tenants: pool.tenants.filter(({ tenant }) => tenant === only) }))
    .filter(({ tenants }) => tenants.length > 0);
}

async function sharesIn(
  cell: Cell,
  pool: string,
  ledger: Ledger,
  tenants: { tenant: Tenant; slots?: Slot[] }[],
): Promise<PoolShares> {
  const lanes = new Map(ledger.lanes.map((lane) => [lane.tenant, lane]));
  const rowsOf = async ({ tenant, slots }: (typeof tenants)[number]) => {
    const { name, weight, cap } = tenant;
    const lane = lanes.get(name);
    const running = slots?.filter((slot) => homeOf(slot.pool) === pool).length ?? lane?.running ?? 0;
    const [waiting, queueTime] = [
      lane !== undefined && isBacklogged(ledger, lane),
      queueTimeOf(ledger.waits, name),
    ];
    if (running === 0 && !waiting && !queueTime) return [];
    const held = slots?.length ?? running + (lane?.elsewhere ?? 0);
    const room = waiting && isActive(tenant) ? Math.max(0, cap - held) : 0;
    const queued = room > 0 && slots ? await queuedBy(cell, pool, name) : Infinity;
    return [
      { tenant: name, weight, cap, running, waiting, queueTime, wants: running + Math.min(room, queued) },
    ];
  };
  const rows = (await pMap(tenants, rowsOf, FAN_OUT)).flat();
  const running = sum(rows, (row) => row.running);
  const due = dues(rows, running);
  return {
    pool,
    running,
    tenants: rows.map(({ wants: _, ...row }, index) => ({ ...row, due: due[index] ?? 0 })),
  };
}

async function queuedBy(cell: Cell, pool: string, tenant: string): Promise<number> {
  const { length } = await firstTickets(cell, pool, tenant, COUNTED_TICKETS);
  return length < COUNTED_TICKETS ? length : Infinity;
}
