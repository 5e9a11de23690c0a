/**
 * How long a tenant's logs are kept. An older one is refused at once and deleted within a day. Only a tenant
 * that has chosen has an item: the others' logs are left to the bucket's own expiry.
 */

import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import { cached } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_DAYS } from '../../platform/config/topology.ts';
import { putOff } from '../../platform/due.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';
import { moveOf } from '../../tenancy/move-state.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { wakeStorageWorker } from '../archives/sweep.ts';
import { readJobs } from '../jobs/store.ts';
import { LOGS, type Log, ownerOfKey } from './log.ts';

/** How long the storage worker works at a time. The sweeper asks again after twice that. */
const ROUND_MS = 5 * 60_000;
const KEYS_AT_ONCE = 1000;

const Retention = z.object({ days: z.int(), setAt: Instant });
export const RETENTION = {
  name: 'log-retention',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  schema: Retention,
  dueAt: ({ setAt }) => setAt,
} satisfies Kind<z.infer<typeof Retention>>;

function retentionKey(tenant: string): Key {
  return soleKey(RETENTION.name, tenant);
}

export async function readRetention(cell: Cell, tenant: string): Promise<number> {
  return (await cell.table.get(RETENTION, retentionKey(tenant)))?.days ?? RETENTION_DAYS;
}

export function setRetention(cell: Cell, tenant: string, days: number): Promise<void> {
  return cell.table.put(RETENTION, retentionKey(tenant), { days, setAt: cell.clock.now() });
}

const retentionOf = cached(readRetention);

export async function refuseExpired(cell: Cell, { tenant, job, endedAt = Infinity }: Log): Promise<void> {
  const ageDays = (cell.clock.now() - endedAt) / DAY_MS;
  if (ageDays < 1) return;
  const days = await retentionOf(cell, tenant);
  if (ageDays < days) return;
  throw new ApiError('not-found', `the log of job ${job} has expired: the retention is ${days} d`);
}

export async function sweepRetention(cell: Cell, tenant: string): Promise<void> {
  const due = await putOff(cell, RETENTION, retentionKey(tenant), () => 2 * ROUND_MS);
  if (due) await wakeStorageWorker(cell, { kind: 'log-retention', tenant, id: tenant });
}

export async function deleteExpiredLogs(cell: Cell, tenant: string): Promise<void> {
  const [stored, now] = [await cell.table.read(RETENTION, retentionKey(tenant)), cell.clock.now()];
  const owner = await readTenant(cell, tenant);
  // During a move, the old cell has a stale choice, and the new one has logs whose jobs are yet to come.
  if (!stored || !owner || moveOf(owner)) return;

  const cutoff = now - stored.value.days * DAY_MS;
  for (let after: string | undefined; cell.clock.now() < now + ROUND_MS; ) {
    const { keys, more } = await cell.buckets.logs.firstKeys(pathOf(LOGS, tenant), KEYS_AT_ONCE, after);
    const begun = keys.filter((key) => ownerOfKey(key).startedAt <= cutoff);
    const expired = await endedBy(cell, tenant, begun, cutoff);
    if (expired.length > 0) await cell.buckets.logs.deleteMany(expired);
    if (!more || begun.length < keys.length) {
      return cell.table.postpone(RETENTION, retentionKey(tenant), stored.revision, now + DAY_MS);
    }
    after = keys.at(-1);
  }
}

async function endedBy(cell: Cell, tenant: string, keys: string[], cutoff: number): Promise<string[]> {
  const jobs = await readJobs(
    cell,
    tenant,
    keys.map((key) => ownerOfKey(key).job),
  );
  return keys.filter((key) => {
    const { job, epoch } = ownerOfKey(key);
    const attempt = jobs.get(job)?.attempts.find((each) => each.epoch === epoch);
    return !attempt || (attempt.endedAt ?? Infinity) <= cutoff;
  });
}
