import * as artifacts from '../../protocol/ci/artifacts.ts';
import * as cache from '../../protocol/ci/cache.ts';
import type { CellLink } from './cell-link.ts';
import type { ArtifactStore, CacheStore } from './stores.ts';

/**
 * A job can do without the cache, and should not wait long for it. It cannot do without its artifacts.
 * A commit waits for S3 to join the parts, which can outlast several requests.
 */
const PATIENCE_MS = { asking: 2_000, saving: 30_000, artifacts: 120_000, committing: 300_000 };

/** The URL at which an action gets what a signed one holds. */
export type Reach = (signed: string) => string;

export function cellCache(link: CellLink, reach: Reach): CacheStore {
  const { asking, saving } = PATIENCE_MS;
  return {
    async lookUp(query) {
      const { hit } = await link.call(cache.lookUpCache, query, asking);
      return hit && { ...hit, url: reach(hit.url), download: () => link.download(hit.url) };
    },
    admit: async (name, bytes) =>
      (await link.call(cache.checkCacheSave, { ...name, bytes }, asking)).maxBytes,
    async save(name, archive) {
      const upload = await link.call(cache.beginCacheSave, { ...name, bytes: archive.bytes }, saving);
      await link.call(
        cache.commitCacheSave,
        await link.send(upload, archive, saving),
        PATIENCE_MS.committing,
      );
    },
  };
}

export function cellArtifacts(link: CellLink, reach: Reach): ArtifactStore {
  const patience = PATIENCE_MS.artifacts;
  return {
    admit: async (name) => (await link.call(artifacts.checkArtifact, { name }, patience)).maxBytes,
    async save(artifact, archive) {
      const upload = await link.call(
        artifacts.beginArtifact,
        { ...artifact, bytes: archive.bytes },
        patience,
      );
      return link.call(
        artifacts.commitArtifact,
        await link.send(upload, archive, patience),
        PATIENCE_MS.committing,
      );
    },
    list: async (name) => (await link.call(artifacts.listOwnArtifacts, { name }, patience)).artifacts,
    downloadUrl: async (name) =>
      reach((await link.call(artifacts.downloadOwnArtifact, { name }, patience)).url),
    async remove({ name, id }) {
      await link.call(artifacts.deleteOwnArtifact, { name, id }, patience);
    },
  };
}
