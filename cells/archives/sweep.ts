/** The sweeper's part: it hands what is due to the keeper, and gives that time before it asks again. */
import type { ArchiveMessage } from '../../protocol/messages.ts';
import type { Cell } from '../cell.ts';
import { BLOB, blobKey } from './blobs.ts';
import { allowanceMs, manifestKey, readManifest } from './manifest.ts';

export function nudgeKeeper(cell: Cell, message: ArchiveMessage): Promise<void> {
  return cell.queues.send('archives', [{ message, group: message.tenant }]);
}

export async function sweepManifest(cell: Cell, tenant: string, id: string): Promise<void> {
  const [stored, now] = [await readManifest(cell, { tenant, id }), cell.clock.now()];
  if (stored?.dueAt === undefined || stored.dueAt > now) return;
  const next = now + allowanceMs(cell, stored.value);
  await cell.table.postpone(manifestKey({ tenant, id }), stored.revision, next);
  await nudgeKeeper(cell, { kind: 'manifest', tenant, id });
}

export async function sweepBlob(cell: Cell, tenant: string, id: string): Promise<void> {
  const [stored, now] = [await cell.table.read(BLOB, blobKey(tenant, id)), cell.clock.now()];
  if (stored?.dueAt === undefined || stored.dueAt > now) return;
  await cell.table.postpone(blobKey(tenant, id), stored.revision, now + cell.settings.followUpMs);
  await nudgeKeeper(cell, { kind: 'blob', tenant, id });
}
