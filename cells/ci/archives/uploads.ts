/** An upload, from its manifest's first write to the fenced one that gives it a name. */

import { type Commit, partCount, partLength, type Upload } from '../../../protocol/ci/uploads.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { HOUR_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { ObjectHeaders } from '../../platform/store/objects.ts';
import { fenced } from '../jobs/credentials.ts';
import type { JobCaller } from '../jobs/identity.ts';
import { readJob } from '../jobs/store.ts';
import { takeRoom } from './artifact-quota.ts';
import {
  changeManifest,
  dropManifest,
  kept,
  MANIFEST,
  type Manifest,
  manifestKey,
  objectKey,
  readManifest,
  type Target,
} from './manifest.ts';
import { holdUpload } from './open-uploads.ts';

/** Within the day after which the bucket itself aborts an upload. */
export const UPLOAD_MS = 6 * HOUR_MS;
const URLS_PER_REPLY = 64;

/** A repeat begins a second upload, and the first is cleaned up like any that was abandoned. */
export async function beginUpload(
  cell: Cell,
  caller: JobCaller,
  { target, bytes, headers }: { target: Target; bytes: number; headers: ObjectHeaders },
): Promise<Upload> {
  const { tenant, id: job, credential } = caller;
  const name = { tenant, id: randomId(cell.random, 26) };
  const now = cell.clock.now();
  const giveUpAt = now + UPLOAD_MS;
  await holdUpload(cell, caller, name.id, giveUpAt);
  const multipart = await cell.objects.begin(objectKey(name), headers);
  const manifest: Manifest = {
    ...name,
    state: 'uploading',
    target,
    job,
    epoch: credential.epoch,
    bytes,
    multipart,
    giveUpAt,
    dueAt: now + cell.settings.leaseMs,
  };
  // Conditional, so that a first try that lands late undoes nothing. Nobody else knows the id.
  await cell.table.replace(MANIFEST, manifestKey(name), manifest, undefined);
  await takeRoom(cell, manifest);
  return { upload: name.id, urls: await partUrls(cell, manifest, 0) };
}

export async function signParts(cell: Cell, caller: JobCaller, id: string, from: number): Promise<string[]> {
  const manifest = await ownUpload(cell, caller, id);
  if (manifest.state !== 'uploading') throw new ApiError('conflict', `upload ${id} has ended`);
  return partUrls(cell, manifest, from);
}

function partUrls(cell: Cell, manifest: Manifest, from: number): Promise<string[]> {
  const { bytes, multipart } = manifest;
  const length = Math.max(0, Math.min(URLS_PER_REPLY, partCount(bytes) - from));
  return Promise.all(
    Array.from({ length }, (_, n) =>
      cell.objects.partUrl(objectKey(manifest), multipart, from + n, partLength(bytes, from + n)),
    ),
  );
}

/** Another attempt's upload does not exist. */
export async function ownUpload(cell: Cell, caller: JobCaller, id: string): Promise<Manifest> {
  const manifest = (await readManifest(cell, { tenant: caller.tenant, id }))?.value;
  if (manifest?.job === caller.id && manifest.epoch === caller.credential.epoch) return manifest;
  throw noSuchUpload(id);
}

export function noSuchUpload(id: string): ApiError {
  return new ApiError('not-found', `this job has no such upload: ${id}`);
}

/**
 * Call it between reading a name and writing it conditionally. Whatever a later attempt writes then
 * fails that condition, and the next try meets the fence.
 */
export async function requireLease(cell: Cell, { credential }: JobCaller): Promise<void> {
  fenced((await readJob(cell, credential))?.value, credential);
}

interface Naming {
  /** Points the name to the manifest. False when it belongs to another. */
  claim(): Promise<boolean>;
  unclaim(): Promise<void>;
  taken: ApiError;
}

export async function commitUpload(
  cell: Cell,
  manifest: Manifest,
  { etags }: Commit,
  { claim, unclaim, taken }: Naming,
): Promise<void> {
  if (manifest.state === 'kept') return;
  const discarded = new ApiError('conflict', `upload ${manifest.id} has been discarded`);
  if (manifest.state === 'dropped') throw discarded;
  const parts = partCount(manifest.bytes);
  if (etags.length !== parts)
    throw new ApiError('invalid', `the upload has ${parts} parts, not ${etags.length}`);

  const bytes = await cell.objects.complete(objectKey(manifest), manifest.multipart, etags);
  // S3 may take minutes over an earlier try. If it was aborted instead, the next try finds the manifest dropped.
  if (bytes === undefined) throw new ApiError('unavailable', `upload ${manifest.id} is not complete yet`);
  if (bytes !== manifest.bytes) {
    await dropManifest(cell, manifest);
    throw new ApiError('invalid', `${bytes} bytes were uploaded, and ${manifest.bytes} were announced`);
  }
  if (!(await claim())) {
    await dropManifest(cell, manifest);
    throw taken;
  }
  if ((await changeManifest(cell, manifest, (current) => kept(cell, current)))?.state !== 'kept') {
    await unclaim();
    throw discarded;
  }
}
