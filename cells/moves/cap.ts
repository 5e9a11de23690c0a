/**
 * A moving tenant's cap. Each cell has stand-ins in the slots that it may not use: the new cell in all of them
 * at first. One leaves the new cell only when the old cell can never fill that slot again.
 */
import pMap from 'p-map';
import type { MoveName } from '../../protocol/moves.ts';
import type { Cell } from '../cell.ts';
import { announceFreed } from '../jobs/follow-up.ts';
import {
  addStandIns,
  capacitiesOf,
  listSlots,
  removeStandIns,
  type Slot,
  standInOf,
} from '../scheduler/slots.ts';
import { FAN_OUT } from '../store/batches.ts';
import type { Tenant } from '../tenants/tenants.ts';

/** Leaves the cell the first `kept` slots. Jobs that run in the others go on. */
export async function reserveSlots(cell: Cell, tenant: Tenant, move: number, kept: number): Promise<void> {
  let before = 0;
  const counts = capacitiesOf(tenant).map((capacity) => {
    before += capacity;
    return Math.max(0, Math.min(capacity, before - kept));
  });
  await pMap(counts, (count, shard) => addStandIns(cell, tenant.name, shard, move, count), FAN_OUT);
}

/** By shard. A claim fails while its shard is full, stand-ins included, so these numbers only grow. */
export async function lentSlots(cell: Cell, tenant: Tenant, move: number): Promise<number[]> {
  const byShard = Map.groupBy(await listSlots(cell, tenant.name), ({ shard }) => shard);
  return capacitiesOf(tenant).map((capacity, shard) => {
    const slots = byShard.get(shard) ?? [];
    const standIns = slots.filter((slot) => standInOf(slot)?.move === move).length;
    return Math.max(0, Math.min(standIns, capacity - (slots.length - standIns)));
  });
}

export async function takeLentSlots(
  cell: Cell,
  { tenant, move }: MoveName,
  lent: (shard: number) => number,
): Promise<void> {
  const isLent = (slot: Slot) => {
    const standIn = standInOf(slot);
    return standIn?.move === move && standIn.place < lent(slot.shard);
  };
  const byShard = Map.groupBy((await listSlots(cell, tenant)).filter(isLent), ({ shard }) => shard);
  await pMap(byShard, ([shard, slots]) => removeStandIns(cell, tenant, shard, slots), FAN_OUT);
  if (byShard.size > 0) await announceFreed(cell, tenant);
}
