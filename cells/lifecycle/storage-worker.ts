/**
 * Hashes, deduplicates, evicts, expires and deletes cache entries and artifacts. The storage worker is a function
 * of its own because hashing takes minutes. Each step is safe to repeat, even by two invocations at once.
 */
import type { ArchiveMessage } from '../../protocol/ci/messages.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { idleAt } from '../../workflow/plan/cache.ts';
import { freeRoom } from '../ci/archives/artifact-quota.ts';
import { deleteSpares, joinBlob, leaveBlob } from '../ci/archives/blobs.ts';
import {
  type CacheTarget,
  changeManifest,
  dropManifest,
  dropped,
  kept,
  type Manifest,
  manifestKey,
  objectKey,
  readManifest,
} from '../ci/archives/manifest.ts';
import { UPLOAD_MS } from '../ci/archives/uploads.ts';
import { artifactNaming, unlistArtifact } from '../ci/artifacts/store.ts';
import { entryNaming, trimCache, unlistEntry } from '../ci/cache/entries.ts';
import { getPolicy } from '../ci/cache/policy.ts';
import { isLeased } from '../ci/jobs/job.ts';
import { readJob } from '../ci/jobs/store.ts';
import type { Cell } from '../platform/cell.ts';

/** An entry is checked this often at least, so that a changed policy reaches it. */
const REVIEW_MS = DAY_MS;

type In<State> = Extract<Manifest, { state: State }>;

export async function maintainArchive(cell: Cell, { kind, tenant, id }: ArchiveMessage): Promise<void> {
  if (kind === 'blob') return deleteSpares(cell, tenant, id);
  const manifest = (await readManifest(cell, { tenant, id }))?.value;
  switch (manifest?.state) {
    case 'uploading':
      return watchUpload(cell, manifest);
    case 'kept':
      return manifest.target.kind === 'cache'
        ? keepEntry(cell, manifest, manifest.target)
        : keepUntil(cell, manifest, manifest.target.expiresAt);
    case 'dropped':
      return collect(cell, manifest);
  }
}

async function watchUpload(cell: Cell, manifest: In<'uploading'>): Promise<void> {
  const { tenant, target, id, epoch, giveUpAt } = manifest;
  const job = (await readJob(cell, { tenant, id: manifest.job }))?.value;
  const named =
    target.kind === 'cache'
      ? await entryNaming(cell, tenant, target, id)
      : await artifactNaming(cell, tenant, target, id);
  await changeManifest(cell, manifest, (current) => {
    if (current.state !== 'uploading') return current;
    // A commit got as far as the name.
    if (named) return kept(cell, current);
    const now = cell.clock.now();
    const wanted = isLeased(job) && job.epoch === epoch && now < giveUpAt;
    return wanted ? { ...current, dueAt: nextCheck(cell, giveUpAt, now) } : dropped(cell, current);
  });
}

/** After half of its age, from one lease to ten, so that uploads that are left open do not keep the sweeper busy. */
function nextCheck({ settings: { leaseMs } }: Cell, giveUpAt: number, now: number): number {
  const age = now - (giveUpAt - UPLOAD_MS);
  return Math.min(now + Math.min(Math.max(Math.round(age / 2), leaseMs), 10 * leaseMs), giveUpAt);
}

async function keepEntry(cell: Cell, manifest: In<'kept'>, target: CacheTarget): Promise<void> {
  const { tenant, id } = manifest;
  const policy = await getPolicy(cell, tenant, target.repository);
  if (manifest.owing) {
    await trimCache(cell, tenant, target.repository, policy);
    await share(cell, manifest);
  }
  const entry = await entryNaming(cell, tenant, target, id);
  await keepUntil(cell, manifest, entry ? Math.min(idleAt(entry, policy), cell.clock.now() + REVIEW_MS) : 0);
}

/** The hash is recorded before the blob hears of it, so that a dropped manifest knows which blob to leave. */
async function share(cell: Cell, manifest: In<'kept'>): Promise<void> {
  const sha256 = manifest.sha256 ?? (await cell.objects.sha256(objectKey(manifest)));
  const hashed = await changeManifest(cell, manifest, (current) => {
    if (current.state !== 'kept' || current.sha256) return current;
    return sha256 ? { ...current, sha256 } : dropped(cell, current);
  });
  if (hashed?.sha256) await joinBlob(cell, hashed, hashed.sha256);
}

async function keepUntil(cell: Cell, manifest: Manifest, dueAt: number): Promise<void> {
  if (dueAt <= cell.clock.now()) {
    await dropManifest(cell, manifest);
    return unlist(cell, manifest);
  }
  await changeManifest(cell, manifest, (current) =>
    current.state === 'kept' ? { ...current, owing: false, dueAt } : current,
  );
}

async function collect(cell: Cell, manifest: In<'dropped'>): Promise<void> {
  const { sha256, multipart, deleteAt } = manifest;
  await unlist(cell, manifest);
  // Before the object is deleted, or a slow commit could complete it afterwards.
  if (!sha256) await cell.objects.abort(objectKey(manifest), multipart);
  if (cell.clock.now() < deleteAt) {
    await changeManifest(cell, manifest, (current) => ({ ...current, dueAt: deleteAt }));
    return;
  }
  await (sha256 ? leaveBlob(cell, manifest, sha256) : cell.objects.remove(objectKey(manifest)));
  const deleted = await cell.table.raw.delete(manifestKey(manifest), {
    ConditionExpression: 'attribute_exists(pk)',
  });
  if (deleted) await freeRoom(cell, manifest);
}

function unlist(cell: Cell, { tenant, target, id }: Manifest): Promise<void> {
  return target.kind === 'cache'
    ? unlistEntry(cell, tenant, target, id)
    : unlistArtifact(cell, tenant, target, id);
}
