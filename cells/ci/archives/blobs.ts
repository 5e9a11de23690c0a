/** Stores blobs. A copy that has become a spare is never needed again, which makes deleting it safe at any time. */

import pMap from 'p-map';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { Blob, joined, left, NO_BLOB } from './blob.ts';
import { type Manifest, type ManifestName, objectKey, readManifest } from './manifest.ts';

/** An empty blob outlives any invocation that may have read it as absent. */
const TOMBSTONE_MS = DAY_MS;

export const BLOB = {
  name: 'blob',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  schema: Blob,
  dueAt: ({ spares }) =>
    spares.length > 0 ? Math.min(...spares.map(({ deleteAt }) => deleteAt)) : undefined,
  expiresAt: ({ holders, spares, changedAt }) =>
    holders.length + spares.length === 0 ? changedAt + TOMBSTONE_MS : undefined,
} satisfies Kind<Blob>;

export function blobKey(tenant: string, sha256: string): Key {
  return soleKey(BLOB.name, tenant, sha256);
}

export async function joinBlob(cell: Cell, name: ManifestName, sha256: string): Promise<void> {
  await cell.table.change(BLOB, blobKey(name.tenant, sha256), async (blob) => {
    // Read after the blob: if the manifest is dropped and leaves from here on, the write fails.
    const manifest = await readManifest(cell, name);
    if (manifest?.value.state !== 'kept') return blob;
    return joined(blob ?? NO_BLOB, name.id, cell.clock.now(), cell.settings.downloadGraceMs);
  });
}

export async function leaveBlob(cell: Cell, { tenant, id }: ManifestName, sha256: string): Promise<void> {
  await cell.table.change(BLOB, blobKey(tenant, sha256), (blob) =>
    left(blob ?? NO_BLOB, id, cell.clock.now()),
  );
}

export async function deleteSpares(cell: Cell, tenant: string, sha256: string): Promise<void> {
  const key = blobKey(tenant, sha256);
  const spares = (await cell.table.get(BLOB, key))?.spares ?? [];
  const due = spares.filter(({ deleteAt }) => deleteAt <= cell.clock.now()).map(({ copy }) => copy);
  await pMap(due, (id) => cell.objects.remove(objectKey({ tenant, id })), FAN_OUT);
  await cell.table.change(
    BLOB,
    key,
    (blob) => blob && { ...blob, spares: blob.spares.filter(({ copy }) => !due.includes(copy)) },
  );
}

/** A URL for a manifest's bytes, unless it has been dropped. */
export async function downloadUrl(cell: Cell, name: ManifestName): Promise<string | undefined> {
  const manifest = (await readManifest(cell, name))?.value;
  if (!manifest || manifest.state === 'dropped') return undefined;
  return cell.buckets.cache.downloadUrl(await copyOf(cell, manifest));
}

/** The key of the object that has the manifest's bytes. */
export async function copyOf(cell: Cell, { tenant, id, sha256 }: Manifest): Promise<string> {
  const blob = sha256 ? await cell.table.get(BLOB, blobKey(tenant, sha256)) : undefined;
  const copy = blob?.holders.includes(id) ? blob.copy : undefined;
  return objectKey({ tenant, id: copy ?? id });
}
