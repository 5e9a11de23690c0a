/** A job's writes to the artifacts of its run. Each is fenced by the job's epoch. */

import { type Artifact, fileNameOf, type NewArtifact } from '../../../protocol/ci/artifacts.ts';
import { ARCHIVE_BYTES, type Commit, type Upload } from '../../../protocol/ci/uploads.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { splitJobId, splitRunId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { sha256 } from '../../platform/runtime/ids.ts';
import { requireRoom } from '../archives/artifact-quota.ts';
import { type ArtifactTarget, dropManifest } from '../archives/manifest.ts';
import { beginUpload, commitUpload, noSuchUpload, ownUpload, requireLease } from '../archives/uploads.ts';
import type { JobCaller } from '../jobs/identity.ts';
import {
  ARTIFACT,
  artifactKey,
  artifactsOf,
  getArtifact,
  type StoredArtifact,
  unlistArtifact,
} from './store.ts';

/** Keeps a listing within one reply. Uploads that are under way at once can pass it by their number. */
const ARTIFACTS_PER_RUN = 2000;

/** A job that starts over, or is re-run, makes its artifacts again and must not trip over the old ones. */
function supersedes({ id, run, credential }: JobCaller, { artifact, epoch }: StoredArtifact): boolean {
  if (artifact.job === id) return credential.epoch > epoch;
  return splitRunId(run).attempt > splitRunId(splitJobId(artifact.job).run).attempt;
}

export async function admitArtifact(cell: Cell, caller: JobCaller, name: string): Promise<void> {
  const existing = await getArtifact(cell, caller.tenant, { run: caller.run, name });
  if (existing && !supersedes(caller, existing)) throw taken(name);
}

export async function beginArtifact(cell: Cell, caller: JobCaller, wanted: NewArtifact): Promise<Upload> {
  const { tenant, run } = caller;
  const { bytes, ...described } = wanted;
  if (bytes > ARCHIVE_BYTES) {
    throw new ApiError('too-large', `an artifact may have ${ARCHIVE_BYTES} bytes, not ${bytes}`);
  }
  const now = cell.clock.now();
  const expiresAt = Math.ceil(Math.min(wanted.expiresAt ?? Infinity, now + RETENTION_MS));
  if (expiresAt <= now) throw new ApiError('invalid', 'the artifact would expire before it is uploaded');
  const [all] = await Promise.all([
    artifactsOf(cell, tenant, run),
    admitArtifact(cell, caller, wanted.name),
    requireRoom(cell, tenant, bytes),
  ]);
  if (all.filter(({ name }) => name !== wanted.name).length >= ARTIFACTS_PER_RUN) {
    throw new ApiError('too-large', `a run may have ${ARTIFACTS_PER_RUN} artifacts`);
  }
  const target: ArtifactTarget = { kind: 'artifact', run, ...described, expiresAt };
  const headers = { ContentType: wanted.contentType, ContentDisposition: attachment(fileNameOf(wanted)) };
  return beginUpload(cell, caller, { target, bytes, headers });
}

/** RFC 8187, which also escapes the four characters that `encodeURIComponent` leaves. */
function attachment(fileName: string): string {
  const escaped = encodeURIComponent(fileName).replace(/['()*]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
  return `attachment; filename*=UTF-8''${escaped}`;
}

export async function commitArtifact(cell: Cell, caller: JobCaller, commit: Commit): Promise<Artifact> {
  const manifest = await ownUpload(cell, caller, commit.upload);
  const { tenant, id, target, bytes, job, epoch } = manifest;
  if (target.kind !== 'artifact') throw noSuchUpload(id);
  const { name, contentType, expiresAt, digest } = target;
  const artifact: Artifact = {
    id: sha256(id).readUIntBE(0, 6),
    ...{ name, contentType, expiresAt, digest, bytes, job },
    createdAt: cell.clock.now(),
  };
  await commitUpload(cell, manifest, commit, {
    async claim() {
      const stored = await cell.table.change(ARTIFACT, artifactKey(tenant, target), async (old) => {
        if (old && old.artifact.expiresAt > cell.clock.now() && !supersedes(caller, old)) return old;
        await requireLease(cell, caller);
        if (old) await dropManifest(cell, { tenant, id: old.manifest });
        return { artifact, manifest: id, epoch };
      });
      return stored.manifest === id;
    },
    unclaim: () => unlistArtifact(cell, tenant, target, id),
    taken: taken(name),
  });
  return artifact;
}

export async function deleteArtifact(
  cell: Cell,
  caller: JobCaller,
  name: string,
  id: number,
): Promise<boolean> {
  const { tenant, run } = caller;
  const stored = await getArtifact(cell, tenant, { run, name });
  if (stored?.artifact.id !== id) return false;
  await requireLease(cell, caller);
  await dropManifest(cell, { tenant, id: stored.manifest });
  await unlistArtifact(cell, tenant, { run, name }, stored.manifest);
  return true;
}

function taken(name: string): ApiError {
  return new ApiError(
    'conflict',
    `this run already has an artifact "${name}". Choose another name, or set "overwrite: true"`,
  );
}
