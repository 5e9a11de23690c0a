/**
 * A cache entry or an artifact travels as if it had just been saved in the new cell: its bytes, its manifest
 * and its name. That cell's storage worker hashes it and shares equal content again, so blobs never have to be merged.
 */
import type { OfferedObject } from '../../../protocol/admin/moves.ts';
import { copyOf } from '../../ci/archives/blobs.ts';
import { allowanceMs, MANIFEST, type Manifest, manifestKey, objectKey } from '../../ci/archives/manifest.ts';
import { artifactKey, artifactNaming } from '../../ci/artifacts/store.ts';
import { entryKey, entryNaming } from '../../ci/cache/entries.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { type Attributes, encode } from '../../platform/store/item.ts';
import { offerObject } from './objects.ts';

interface PackedArchive {
  object: OfferedObject;
  /** The manifest first: a look-up removes a name that points to none. */
  items: Attributes[];
}

export async function packArchive(cell: Cell, manifest: Manifest): Promise<PackedArchive | undefined> {
  if (manifest.state !== 'kept') return undefined;
  const { tenant, id, target } = manifest;
  const isCache = target.kind === 'cache';
  const name = await cell.table.raw.get(isCache ? entryKey(tenant, target) : artifactKey(tenant, target));
  const named = await (isCache
    ? entryNaming(cell, tenant, target, id)
    : artifactNaming(cell, tenant, target, id));
  const offered = name && named && (await offerObject(cell, 'cache', await copyOf(cell, manifest)));
  if (!name || !offered) return undefined;

  const fresh: Manifest = { ...manifest, sha256: undefined, owing: isCache };
  // The name has to be there before the storage worker checks the manifest, however long the bytes take.
  const dueAt = isCache ? cell.clock.now() + allowanceMs(cell, fresh) : manifest.dueAt;
  return {
    object: { ...offered, label: { ...offered.label, key: objectKey(manifest) } },
    items: [encode(MANIFEST, manifestKey(manifest), { ...fresh, dueAt }, randomId(cell.random, 12)), name],
  };
}
