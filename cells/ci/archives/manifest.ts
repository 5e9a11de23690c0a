/**
 * A manifest stands between a name (a cache key or an artifact's) and its bytes, from before the first
 * of them is uploaded until the last is deleted. It is always in the due index, so nothing is forgotten.
 *
 *   uploading ─▶ kept ─▶ dropped ─▶ (gone)
 *       └───────────────────▲
 */

import * as z from 'zod';
import { NewArtifact } from '../../../protocol/ci/artifacts.ts';
import { CacheName } from '../../../protocol/ci/cache.ts';
import { Instant, JobId, TenantName } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { type Key, type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind, Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';

const CacheTarget = z.object({
  kind: z.literal('cache'),
  repository: z.string(),
  scope: z.string(),
  ...CacheName.shape,
});
export type CacheTarget = z.infer<typeof CacheTarget>;

const ArtifactTarget = z.object({
  kind: z.literal('artifact'),
  run: z.string(),
  ...NewArtifact.omit({ bytes: true }).shape,
  expiresAt: Instant,
});
export type ArtifactTarget = z.infer<typeof ArtifactTarget>;

export type Target = CacheTarget | ArtifactTarget;

const common = {
  tenant: TenantName,
  /** Random and never reused. It also names the object that was uploaded for it. */
  id: z.string(),
  target: z.discriminatedUnion('kind', [CacheTarget, ArtifactTarget]),
  job: JobId,
  epoch: z.int(),
  bytes: z.int(),
  /** S3's id for the upload. */
  multipart: z.string(),
  /** Of the object, as the cell read it. From then on, that blob decides when the object goes. */
  sha256: z.string().optional(),
  dueAt: Instant,
};

export const Manifest = z.discriminatedUnion('state', [
  z.object({ state: z.literal('uploading'), ...common, giveUpAt: Instant }),
  /** `owing` is the stored name for "not yet processed": it may not have joined its blob, and its repository may be over its limit. */
  z.object({ state: z.literal('kept'), ...common, owing: z.boolean() }),
  /** It stays until `deleteAt`, for the downloads that were promised and against writes still on their way. */
  z.object({ state: z.literal('dropped'), ...common, deleteAt: Instant }),
]);
export type Manifest = z.infer<typeof Manifest>;

export type ManifestName = Pick<Manifest, 'tenant' | 'id'>;

export const MANIFEST = {
  name: 'manifest',
  owner: 'tenant',
  move: { pass: 'archives', as: 'custom' },
  sealed: 'nothing',
  schema: Manifest,
  dueAt: ({ dueAt }) => dueAt,
} satisfies Kind<Manifest>;

export const ARCHIVES: Prefix = {
  bucket: 'cache',
  name: 'archives/',
  owner: 'tenant',
  move: 'attached',
  sealed: 'nothing',
  expires: false,
};

export function manifestKey({ tenant, id }: ManifestName): Key {
  return soleKey(MANIFEST.name, tenant, id);
}

export function objectKey({ tenant, id }: ManifestName): string {
  return `${pathOf(ARCHIVES, tenant)}${id}`;
}

export function readManifest(cell: Cell, name: ManifestName): Promise<Stored<Manifest> | undefined> {
  return cell.table.read(MANIFEST, manifestKey(name));
}

/** One that is gone stays gone. */
export function changeManifest(
  cell: Cell,
  name: ManifestName,
  decide: (manifest: Manifest) => Manifest,
): Promise<Manifest | undefined> {
  return cell.table.change(MANIFEST, manifestKey(name), (manifest) => manifest && decide(manifest));
}

/** How long the storage worker gets before the sweeper asks again. Hashing is reckoned at a slow 20 MB a second. */
export function allowanceMs({ settings }: Cell, manifest: Manifest): number {
  const hashing = manifest.state === 'kept' && manifest.owing ? manifest.bytes / 20_000 : 0;
  return settings.followUpMs + Math.ceil(hashing);
}

/** Its name points to it. */
export function kept(cell: Cell, manifest: Manifest): Manifest {
  if (manifest.state !== 'uploading') return manifest;
  const { giveUpAt: _, target, ...rest } = manifest;
  if (target.kind === 'artifact')
    return { ...rest, target, state: 'kept', owing: false, dueAt: target.expiresAt };
  const next: Manifest = { ...rest, target, state: 'kept', owing: true };
  return { ...next, dueAt: cell.clock.now() + allowanceMs(cell, next) };
}

/** The one write that ends an entry or an artifact. The storage worker then removes its name and its bytes. */
export function dropped({ clock, settings }: Cell, manifest: Manifest): Manifest {
  if (manifest.state === 'dropped') return manifest;
  const now = clock.now();
  return {
    ...manifest,
    state: 'dropped',
    deleteAt: now + settings.downloadGraceMs,
    dueAt: now + Math.min(settings.followUpMs, settings.downloadGraceMs),
  };
}

export async function dropManifest(cell: Cell, name: ManifestName): Promise<void> {
  await changeManifest(cell, name, (manifest) => dropped(cell, manifest));
}
