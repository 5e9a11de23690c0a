/**
 * A tenant's cap. Each running job holds a slot: a member of one of the tenant's small sets, whose
 * sizes add up to the cap. Taking and releasing can both be repeated.
 */

import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { shardOf } from '../../platform/runtime/ids.ts';
import type { Condition } from '../../platform/store/dynamo.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { type Attributes, dueShard, type Key, number } from '../../platform/store/item.ts';
import type { PlainKind } from '../../platform/store/kind.ts';
import type { Tenant } from '../../tenancy/tenants.ts';

export interface Holder {
  job: string;
  epoch: number;
  pool: string;
}

export interface Slot extends Holder {
  shard: number;
}

/** What has crossed between one shard and its twin in the other cell of a move. See `loans.ts`. */
const Loan = z.object({
  move: z.int(),
  /** Counts its writes. */
  revision: z.int(),
  /** The slots that are the other cell's, or on their way. */
  away: z.int(),
  /** Totals, which only grow. */
  given: z.int(),
  taken: z.int(),
  takenAt: Instant,
  /** When the other cell sent the sync message that last changed what this shard promises. */
  askedAt: Instant.optional(),
});
export type Loan = z.infer<typeof Loan>;

export interface Shard {
  number: number;
  jobs: Slot[];
  standIns: number;
  loan?: Loan;
}

/** Keeps a shard under the kilobyte that one write unit buys. */
const SHARD_SIZE = 20;
const AUDIT_AFTER_FOLLOW_UPS = 2;

export const SLOTS = {
  name: 'slots',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'set-by-writers',
} satisfies PlainKind;

function slotsKey(tenant: string, shard: number): Key {
  return { pk: `${SLOTS.name}#${tenant}`, sk: String(shard) };
}

function capacity({ cap }: Tenant, shard: number): number {
  return Math.min(SHARD_SIZE, cap - shard * SHARD_SIZE);
}

export function capacitiesOf(tenant: Tenant): number[] {
  return Array.from({ length: Math.ceil(tenant.cap / SHARD_SIZE) }, (_, shard) => capacity(tenant, shard));
}

/** It fills a slot that is another cell's during a move, and is no job. */
export function isStandIn({ job }: Holder): boolean {
  return job.startsWith('away.');
}

function standIns(from: number, to: number): Holder[] {
  return Array.from({ length: to - from }, (_, n) => ({ job: `away.${from + n}`, epoch: 0, pool: '' }));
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

function shardIn(number: number, item: Attributes | undefined): Shard {
  const slots = slotsIn(item);
  const jobs = slots.filter((slot) => !isStandIn(slot));
  const loan = item?.loan?.S === undefined ? undefined : Loan.parse(JSON.parse(item.loan.S));
  return { number, jobs, standIns: slots.length - jobs.length, loan };
}

function shardItems(cell: Cell, tenant: string): Promise<Attributes[]> {
  return cell.table.raw.partition(slotsKey(tenant, 0).pk);
}

export async function listSlots(cell: Cell, tenant: string): Promise<Slot[]> {
  return (await shardItems(cell, tenant)).flatMap(slotsIn);
}

export async function listShards(cell: Cell, tenant: string): Promise<Shard[]> {
  return (await shardItems(cell, tenant)).map((item) => shardIn(Number(item.sk?.S), item));
}

export async function readShard(cell: Cell, tenant: string, number: number): Promise<Shard> {
  return shardIn(number, await cell.table.raw.get(slotsKey(tenant, number)));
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

async function add(cell: Cell, tenant: Tenant, slot: Slot): Promise<boolean> {
  const key = slotsKey(tenant.name, slot.shard);
  const added = await cell.table.raw.update(SLOTS, key, {
    UpdateExpression: `ADD holders :holders SET ${AUDITED}`,
    ConditionExpression:
      'attribute_not_exists(holders) OR size(holders) < :capacity OR contains(holders, :holder)',
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: {
      ...auditValues(cell, key),
      ':holders': { SS: [spell(slot)] },
      ':holder': { S: spell(slot) },
      ':capacity': number(capacity(tenant, slot.shard)),
    },
  });
  return added !== undefined;
}

/** Puts a shard in the due index, so that the audit finds a slot that a crash left taken. */
const AUDITED = '#format = :format, dueShard = :dueShard, dueAt = if_not_exists(dueAt, :dueAt)';

function auditValues(cell: Cell, key: Key): Attributes {
  return { ':format': number(FORMAT), ':dueShard': dueShard(key), ':dueAt': number(nextAudit(cell)) };
}

/**
 * Sets a shard's loan and the number of its stand-ins together, unless either has changed since `seen`. They go
 * even into a full shard, which then takes no job until enough have ended. Returns the shard as the write left it.
 */
export async function writeLoan(
  cell: Cell,
  tenant: string,
  seen: Shard,
  count: number,
  loan: Loan,
): Promise<Shard | undefined> {
  const key = slotsKey(tenant, seen.number);
  const changed = standIns(Math.min(seen.standIns, count), Math.max(seen.standIns, count));
  const change = changed.length === 0 ? '' : `${count > seen.standIns ? 'ADD' : 'DELETE'} holders :holders `;
  const { ConditionExpression, ExpressionAttributeValues } = unchanged(seen);
  const item = await cell.table.raw.update(SLOTS, key, {
    UpdateExpression: `${change}SET loan = :loan, ${AUDITED}`,
    ConditionExpression,
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: {
      ...ExpressionAttributeValues,
      ...auditValues(cell, key),
      ...(change && { ':holders': { SS: changed.map(spell) } }),
      ':loan': spellLoan({ ...loan, revision: loan.revision + 1 }),
    },
    ReturnValues: 'ALL_NEW',
  });
  return item && shardIn(seen.number, item);
}

export async function endLoan(cell: Cell, tenant: string, seen: Shard): Promise<void> {
  const { ConditionExpression, ExpressionAttributeValues } = unchanged(seen);
  await cell.table.raw.update(SLOTS, slotsKey(tenant, seen.number), {
    UpdateExpression: 'DELETE holders :holders REMOVE loan',
    ConditionExpression,
    ExpressionAttributeValues: {
      ...ExpressionAttributeValues,
      ':holders': { SS: standIns(0, SHARD_SIZE).map(spell) },
    },
  });
}

function unchanged({ loan }: Shard): Condition {
  return loan
    ? { ConditionExpression: 'loan = :seen', ExpressionAttributeValues: { ':seen': spellLoan(loan) } }
    : { ConditionExpression: 'attribute_not_exists(loan)' };
}

/** Parsing puts the fields in one order, so that equal loans are equal texts. */
function spellLoan(loan: Loan): { S: string } {
  return { S: JSON.stringify(Loan.parse(loan)) };
}

/** Says whether the tenant may have been at its cap, with jobs held back in any pool. */
export async function releaseSlot(cell: Cell, tenant: Tenant, slot: Slot): Promise<{ wasFull: boolean }> {
  const before = await cell.table.raw.update(SLOTS, slotsKey(tenant.name, slot.shard), {
    UpdateExpression: 'DELETE holders :holders',
    ConditionExpression: 'contains(holders, :holder)',
    ExpressionAttributeValues: { ':holders': { SS: [spell(slot)] }, ':holder': { S: spell(slot) } },
    ReturnValues: 'UPDATED_OLD',
  });
  // After a repeat there is no telling.
  return { wasFull: !before || slotsIn(before).length >= capacity(tenant, slot.shard) };
}

/** A shard without holders or a loan goes away; any other is audited again. */
export async function closeAudit(cell: Cell, tenant: string, shard: number): Promise<void> {
  const key = slotsKey(tenant, shard);
  const kept = await cell.table.raw.update(SLOTS, key, {
    UpdateExpression: 'SET dueAt = :dueAt',
    ConditionExpression: 'attribute_exists(holders) OR attribute_exists(loan)',
    ExpressionAttributeValues: { ':dueAt': number(nextAudit(cell)) },
  });
  if (kept) return;
  await cell.table.raw.delete(key, {
    ConditionExpression: 'attribute_not_exists(holders) AND attribute_not_exists(loan)',
  });
}

function nextAudit({ clock, settings }: Cell): number {
  return clock.now() + AUDIT_AFTER_FOLLOW_UPS * settings.followUpMs;
}
