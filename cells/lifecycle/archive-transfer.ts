/**
 * A cache entry or an artifact moves as if it had just been saved in the new cell: its bytes, its manifest and its
 * name. That cell's storage worker hashes it and shares equal content again, so blobs never have to be merged.
 */
import pMap from 'p-map';
import { takeRoom } from '../ci/archives/artifact-quota.ts';
import { copyOf } from '../ci/archives/blobs.ts';
import { ARCHIVES, allowanceMs, MANIFEST, type Manifest, objectKey } from '../ci/archives/manifest.ts';
import { artifactKey, artifactNaming } from '../ci/artifacts/store.ts';
import { entryKey, entryNaming } from '../ci/cache/entries.ts';
import { FAN_OUT } from '../platform/runtime/batches.ts';
import { randomId } from '../platform/runtime/ids.ts';
import { type Attributes, decode, encode, keyOf } from '../platform/store/item.ts';
import type { Transfer } from '../platform/transfer.ts';

const manifestIn = (item: Attributes): Manifest => decode(MANIFEST, item).value;

export const MANIFEST_TRANSFER: Transfer = {
  // So that new runs soon find the cache warm. Artifacts, and what old runs save meanwhile, go late.
  isEarly: (item) => manifestIn(item).target.kind === 'cache' && manifestIn(item).state === 'kept',
  objectBytes: (item) => manifestIn(item).bytes,

  async pack(cell, item) {
    const manifest = manifestIn(item);
    const { tenant, id, target, job } = manifest;
    if (manifest.state === 'uploading')
      return { waiting: `an upload of job ${job} has yet to be kept or dropped` };
    if (manifest.state === 'dropped') return undefined;
    const isCache = target.kind === 'cache';
    const name = await cell.table.raw.get(isCache ? entryKey(tenant, target) : artifactKey(tenant, target));
    const named = await (isCache
      ? entryNaming(cell, tenant, target, id)
      : artifactNaming(cell, tenant, target, id));
    if (!name || !named) return undefined;

    const fresh: Manifest = { ...manifest, sha256: undefined, owing: isCache };
    // The name has to be there before the storage worker checks the manifest, however long the bytes take.
    const dueAt = isCache ? cell.clock.now() + allowanceMs(cell, fresh) : manifest.dueAt;
    return {
      object: { prefix: ARCHIVES, from: await copyOf(cell, manifest), to: objectKey(manifest) },
      // The manifest first: a look-up removes a name that points to none.
      items: [encode(MANIFEST, keyOf(item), { ...fresh, dueAt }, randomId(cell.random, 12)), name],
    };
  },

  store: (cell, items) =>
    pMap(
      items,
      async (item) => (await cell.table.raw.create(MANIFEST, item)) && takeRoom(cell, manifestIn(item)),
      FAN_OUT,
    ),

  async isHeld(cell, item) {
    if (!item) return false;
    const manifest = manifestIn(item);
    const { tenant, target, state } = manifest;
    if (state === 'dropped') return true;
    // A cache entry that was removed before it came has no name.
    if (target.kind === 'artifact' && !(await cell.table.raw.get(artifactKey(tenant, target)))) return false;
    return (await cell.buckets.cache.describe(await copyOf(cell, manifest))) !== undefined;
  },
};
