/** The sweeper sends each manifest or blob that is due to the storage worker, and postpones it to leave that time to work. */
import type { ArchiveMessage } from '../../../protocol/ci/messages.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { BLOB, blobKey } from './blobs.ts';
import { allowanceMs, MANIFEST, manifestKey } from './manifest.ts';

export function wakeStorageWorker(cell: Cell, message: ArchiveMessage): Promise<void> {
  return cell.queues.send('archives', [{ message, group: message.tenant }]);
}

export async function sweepManifest(cell: Cell, tenant: string, id: string): Promise<void> {
  const due = await putOff(cell, MANIFEST, manifestKey({ tenant, id }), (each) => allowanceMs(cell, each));
  if (due) await wakeStorageWorker(cell, { kind: 'manifest', tenant, id });
}

export async function sweepBlob(cell: Cell, tenant: string, id: string): Promise<void> {
  if (await putOff(cell, BLOB, blobKey(tenant, id)))
    await wakeStorageWorker(cell, { kind: 'blob', tenant, id });
}
