// The Twirp `ArtifactService`. The run and job that a request names are ignored: the cell goes by the token.
import * as z from 'zod';
import { type Artifact, NewArtifact } from '../../protocol/ci/artifacts.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Blobs } from './blobs.ts';
import { Int64, type Method, method } from './http.ts';
import { Pending } from './pending.ts';
import type { ArtifactStore } from './stores.ts';

const Named = z.object({ name: NewArtifact.shape.name });

const Creation = Named.extend({
  expires_at: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  mime_type: NewArtifact.shape.contentType,
});

export function artifactService(
  store: ArtifactStore,
  blobs: Blobs,
  { scratch, run }: { scratch: string; run: string },
): Record<string, Method> {
  const uploads = new Map<string, z.infer<typeof Creation> & { pending: Pending<Artifact> }>();

  return {
    CreateArtifact: method(Creation, async (creation) => {
      const pending = new Pending<Artifact>(scratch, await store.admit(creation.name));
      uploads.set(creation.name, { ...creation, pending });
      return { ok: true, signed_upload_url: blobs.uploadUrl(pending) };
    }),

    FinalizeArtifact: method(
      Named.extend({ size: Int64.default(0), hash: NewArtifact.shape.digest }),
      async ({ name, size, hash }) => {
        const upload = uploads.get(name);
        if (!upload)
          throw new ApiError('not-found', `this job has begun no upload of the artifact "${name}"`);
        const artifact = { name, contentType: upload.mime_type, expiresAt: upload.expires_at, digest: hash };
        const { id } = await upload.pending.finish(size, (archive) => store.save(artifact, archive));
        return { ok: true, artifact_id: String(id) };
      },
    ),

    ListArtifacts: method(
      z.object({ name_filter: Named.shape.name.optional(), id_filter: Int64.optional() }),
      async ({ name_filter, id_filter }) => ({
        artifacts: (await store.list(name_filter))
          .filter(({ id }) => id === (id_filter ?? id))
          .map(({ id, name, job, bytes, createdAt, digest }) => ({
            workflow_run_backend_id: run,
            workflow_job_run_backend_id: job,
            database_id: String(id),
            name,
            size: String(bytes),
            created_at: new Date(createdAt),
            digest,
          })),
      }),
    ),

    GetSignedArtifactURL: method(Named, async ({ name }) => ({ signed_url: await store.downloadUrl(name) })),

    DeleteArtifact: method(Named, async ({ name }) => {
      const [artifact] = await store.list(name);
      if (!artifact) throw new ApiError('not-found', `this run has no artifact "${name}"`);
      await store.remove(artifact);
      return { ok: true, artifact_id: String(artifact.id) };
    }),
  };
}
