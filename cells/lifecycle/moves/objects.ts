/** The two ends of an object's journey. The cells only sign: the router carries the bytes. */
import type * as z from 'zod';
import type { beginObjects, ObjectLabel, OfferedObject, Uploaded } from '../../../protocol/admin/moves.ts';
import { PART_BYTES } from '../../../protocol/ci/uploads.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { JsonObject } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import type { BucketName } from '../../platform/config/topology.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { tenantFolder } from '../../platform/store/ownership.ts';
import type { Rewrap } from './transit.ts';

export type Upload = z.infer<typeof beginObjects.reply>['uploads'][number];

/** Keeps a reply's URLs, of up to 2 KB each, well under Lambda's limit, and the largest archive's parts near 20 MB. */
const MAX_PARTS = 1000;

export const ARRIVING = 'arriving/';

/** A blob with a key to wrap again lands beside its place, or a late copy would put the old cell's key back. */
function landingOf(tenant: string, { key, boxed }: ObjectLabel): string {
  const prefix = tenantFolder(tenant);
  return boxed ? prefix + ARRIVING + key.slice(prefix.length) : key;
}

/** Nothing for one that has expired since it was listed. */
export async function offerObject(
  cell: Cell,
  bucket: BucketName,
  key: string,
): Promise<OfferedObject | undefined> {
  const head = await cell.buckets[bucket].describe(key);
  return head && { label: { bucket, key, ...head }, url: await cell.buckets[bucket].downloadUrl(key) };
}

export async function beginObject(cell: Cell, tenant: string, label: ObjectLabel): Promise<Upload> {
  const {
    bucket,
    key,
    bytes,
    contentType = 'application/octet-stream',
    contentDisposition,
    metadata,
  } = own(tenant, label);
  // A compacted log may be large.
  if (bucket === 'runs' || (bucket === 'logs' && bytes <= PART_BYTES))
    return {
      urls: [await cell.buckets[bucket].uploadUrl(landingOf(tenant, label), bytes, metadata)],
      partBytes: bytes,
    };

  const id = await inParts(cell, bucket).begin(key, {
    ContentType: contentType,
    ContentDisposition: contentDisposition,
  });
  const partBytes = Math.max(PART_BYTES, Math.ceil(bytes / MAX_PARTS));
  const urls = Array.from({ length: Math.max(1, Math.ceil(bytes / partBytes)) }, (_, part) =>
    inParts(cell, bucket).partUrl(key, id, part, Math.min(partBytes, bytes - part * partBytes)),
  );
  return { id, partBytes, urls: await Promise.all(urls) };
}

export async function finishObject(
  cell: Cell,
  tenant: string,
  { label, id, etags }: Uploaded,
  rewrap: Rewrap,
): Promise<void> {
  const { bucket, key, bytes, boxed } = own(tenant, label);
  if (id !== undefined && (await inParts(cell, bucket).complete(key, id, etags)) !== bytes) {
    throw new ApiError('unavailable', `${key} did not arrive whole`);
  }
  if (!boxed) return;
  const blob = await cell.buckets[bucket].get(landingOf(tenant, label), JsonObject);
  await cell.buckets[bucket].put(key, {
    ...blob,
    secrets: { ...Sealed.parse(blob.secrets), key: await rewrap(boxed) },
  });
}

function inParts(cell: Cell, bucket: BucketName): Cell['objects'] {
  return bucket === 'logs' ? cell.logObjects : cell.objects;
}

function own(tenant: string, label: ObjectLabel): ObjectLabel {
  if (label.key.startsWith(tenantFolder(tenant))) return label;
  throw new ApiError('invalid', `that is not an object of tenant "${tenant}"`);
}
