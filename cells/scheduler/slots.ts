/**
 * A tenant's cap. Each running job holds a slot: a member of one of the tenant's small sets, whose
 * sizes add up to the cap. Taking and releasing can both be repeated.
 */
import type { Cell } from '../cell.ts';
import { shardOf } from '../ids.ts';
import type { Condition } from '../store/dynamo.ts';
import { FORMAT } from '../store/format.ts';
import { type Attributes, dueShard, type Key, number } from '../store/item.ts';
import type { Tenant } from '../tenants/tenants.ts';

export interface Holder {
  job: string;
  epoch: number;
  pool: string;
}

export interface Slot extends Holder {
  shard: number;
}

/** Keeps a shard under the kilobyte that one write unit buys. */
const SHARD_SIZE = 20;
const AUDIT_AFTER_FOLLOW_UPS = 2;

function slotsKey(tenant: string, shard: number): Key {
  return { pk: `slots#${tenant}`, sk: String(shard) };
}

function capacity({ cap }: Tenant, shard: number): number {
  return Math.min(SHARD_SIZE, cap - shard * SHARD_SIZE);
}

export function capacitiesOf(tenant: Tenant): number[] {
  return Array.from({ length: Math.ceil(tenant.cap / SHARD_SIZE) }, (_, shard) => capacity(tenant, shard));
}

/** It fills a slot that is another cell's during a move, and is no job. */
export function standInOf({ job }: Holder): { move: number; place: number } | undefined {
  const [, move, place] = /^away(\d+)\.(\d+)$/.exec(job) ?? [];
  return move ? { move: Number(move), place: Number(place) } : undefined;
}

function spell({ job, epoch, pool }: Holder): string {
  return `${job}#${epoch}#${pool}`;
}

function slotsIn(item: Attributes | undefined): Slot[] {
  return (item?.holders?.SS ?? []).map((holder) => {
    const [job = '', epoch, pool = ''] = holder.split('#');
    return { job, epoch: Number(epoch), pool, shard: Number(item?.sk?.S) };
  });
}

export async function listSlots(cell: Cell, tenant: string): Promise<Slot[]> {
  const items = await cell.table.raw.query({
    KeyConditionExpression: 'pk = :pk',
    ExpressionAttributeValues: { ':pk': { S: slotsKey(tenant, 0).pk } },
  });
  return items.flatMap(slotsIn);
}

export async function slotsInShard(cell: Cell, tenant: string, shard: number): Promise<Slot[]> {
  return slotsIn(await cell.table.raw.get(slotsKey(tenant, shard)));
}

/** Undefined at the cap. `held` is a guess at how many the tenant has: it keeps them in few shards. */
export async function takeSlot(
  cell: Cell,
  tenant: Tenant,
  holder: Holder,
  held: number,
): Promise<Slot | undefined> {
  const shards = Math.ceil(tenant.cap / SHARD_SIZE);
  const halfFull = Math.min(shards, 1 + Math.floor((2 * held) / SHARD_SIZE));
  const guess = { ...holder, shard: shardOf(holder.job, halfFull) };
  if (await add(cell, tenant, guess)) return guess;

  const slots = await listSlots(cell, tenant.name);
  const own = slots.find((slot) => spell(slot) === spell(holder));
  if (own) return own;
  const byShard = Map.groupBy(slots, (slot) => slot.shard);
  for (let step = 0; step < shards; step++) {
    const slot = { ...holder, shard: (guess.shard + step) % shards };
    const full = (byShard.get(slot.shard)?.length ?? 0) >= capacity(tenant, slot.shard);
    if (!full && (await add(cell, tenant, slot))) return slot;
  }
  return undefined;
}

function add(cell: Cell, tenant: Tenant, slot: Slot): Promise<boolean> {
  return addHolders(cell, slotsKey(tenant.name, slot.shard), [slot], {
    ConditionExpression:
      'attribute_not_exists(holders) OR size(holders) < :capacity OR contains(holders, :holder)',
    ExpressionAttributeValues: {
      ':holder': { S: spell(slot) },
      ':capacity': number(capacity(tenant, slot.shard)),
    },
  });
}

/** Even to a full shard, which then takes no job until enough have ended. */
export async function addStandIns(
  cell: Cell,
  tenant: string,
  shard: number,
  move: number,
  count: number,
): Promise<void> {
  const standIns = Array.from({ length: count }, (_, place) => ({
    job: `away${move}.${place}`,
    epoch: 0,
    pool: '',
  }));
  if (count > 0) await addHolders(cell, slotsKey(tenant, shard), standIns, {});
}

export async function removeStandIns(
  cell: Cell,
  tenant: string,
  shard: number,
  standIns: Holder[],
): Promise<void> {
  await cell.table.raw.update(slotsKey(tenant, shard), {
    UpdateExpression: 'DELETE holders :holders',
    ConditionExpression: 'attribute_exists(holders)',
    ExpressionAttributeValues: { ':holders': { SS: standIns.map(spell) } },
  });
}

async function addHolders(cell: Cell, key: Key, holders: Holder[], condition: Condition): Promise<boolean> {
  const added = await cell.table.raw.update(key, {
    ...condition,
    UpdateExpression:
      'ADD holders :holders SET #format = :format, dueShard = :dueShard, dueAt = if_not_exists(dueAt, :dueAt)',
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: {
      ...condition.ExpressionAttributeValues,
      ':holders': { SS: holders.map(spell) },
      ':format': number(FORMAT),
      ':dueShard': dueShard(key),
      ':dueAt': number(nextAudit(cell)),
    },
  });
  return added !== undefined;
}

/** Says whether the tenant may have been at its cap, with jobs held back in any pool. */
export async function releaseSlot(cell: Cell, tenant: Tenant, slot: Slot): Promise<{ wasFull: boolean }> {
  const before = await cell.table.raw.update(slotsKey(tenant.name, slot.shard), {
    UpdateExpression: 'DELETE holders :holders',
    ConditionExpression: 'contains(holders, :holder)',
    ExpressionAttributeValues: { ':holders': { SS: [spell(slot)] }, ':holder': { S: spell(slot) } },
    ReturnValues: 'UPDATED_OLD',
  });
  // After a repeat there is no telling.
  return { wasFull: !before || slotsIn(before).length >= capacity(tenant, slot.shard) };
}

/** An empty shard goes away; any other is audited again. */
export async function closeAudit(cell: Cell, tenant: string, shard: number): Promise<void> {
  const key = slotsKey(tenant, shard);
  const kept = await cell.table.raw.update(key, {
    UpdateExpression: 'SET dueAt = :dueAt',
    ConditionExpression: 'attribute_exists(holders)',
    ExpressionAttributeValues: { ':dueAt': number(nextAudit(cell)) },
  });
  if (!kept) await cell.table.raw.delete(key, { ConditionExpression: 'attribute_not_exists(holders)' });
}

function nextAudit({ clock, settings }: Cell): number {
  return clock.now() + AUDIT_AFTER_FOLLOW_UPS * settings.followUpMs;
}
