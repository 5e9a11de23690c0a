/** An item in the due index for each ended attempt whose log has yet to be compacted. */

import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { Transfer } from '../../platform/transfer.ts';
import { wakeStorageWorker } from '../archives/sweep.ts';
import type { Job } from '../jobs/job.ts';
import { isToBeCompacted } from './log.ts';

const Scheduled = z.object({ since: Instant });
export const COMPACTION = {
  name: 'log',
  owner: 'tenant',
  move: { pass: 'history', as: 'custom' },
  sealed: 'nothing',
  schema: Scheduled,
  dueAt: ({ since }) => since,
} satisfies Kind<z.infer<typeof Scheduled>>;

/** `id` is the job's, a slash and the attempt. */
function scheduledKey(tenant: string, id: string): Key {
  return soleKey(COMPACTION.name, tenant, id);
}

/** For the last attempt. The sweeper takes it up in a few seconds, when viewers have had the last chunks. */
export async function scheduleCompaction(cell: Cell, { tenant, id, attempts }: Job): Promise<void> {
  const attempt = attempts.at(-1);
  if (!attempt || !isToBeCompacted(attempt)) return;
  await cell.table.put(COMPACTION, scheduledKey(tenant, `${id}/${attempts.length}`), {
    since: cell.clock.now(),
  });
}

/** Sends it to the storage worker, and again at growing intervals until it is done. */
export async function sweepCompaction(cell: Cell, tenant: string, id: string): Promise<void> {
  const due = await putOff(cell, COMPACTION, scheduledKey(tenant, id), ({ since }, now) =>
    Math.round(Math.max(cell.settings.followUpMs, (now - since) / 4)),
  );
  if (due) await wakeStorageWorker(cell, { kind: 'log', tenant, id });
}

export async function unscheduleCompaction(cell: Cell, tenant: string, id: string): Promise<void> {
  await cell.table.raw.delete(scheduledKey(tenant, id));
}

/** The new cell deletes the item once it has done the work, and a log reads the same if that is never done. */
export const COMPACTION_TRANSFER: Transfer = { isHeld: async () => true };
