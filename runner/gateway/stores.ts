// What the gateway's protocols need from whatever keeps the bytes.
import type { Artifact, NewArtifact } from '../../protocol/ci/artifacts.ts';
import type { CacheHit, CacheName, CacheQuery } from '../../protocol/ci/cache.ts';
import type { Download } from './http.ts';

/** A whole upload, which can be read again and in any order. */
export interface Archive {
  bytes: number;
  read(start: number, length: number): AsyncIterable<Uint8Array>;
}

export interface StoredEntry extends CacheHit {
  /** For the runner itself. `url` is for the action, which may be in a container. */
  download(): Promise<Download>;
}

/** Refusals are `ApiError`s, whichever store it is. */
export interface CacheStore {
  lookUp(query: CacheQuery): Promise<StoredEntry | undefined>;
  /** Returns how large the entry may be. */
  admit(name: CacheName, bytes: number): Promise<number>;
  save(name: CacheName, archive: Archive): Promise<void>;
}

export interface ArtifactStore {
  /** Returns how large the artifact may be. */
  admit(name: string): Promise<number>;
  save(artifact: Omit<NewArtifact, 'bytes'>, archive: Archive): Promise<Artifact>;
  list(name?: string): Promise<Artifact[]>;
  downloadUrl(name: string): Promise<string>;
  remove(artifact: Artifact): Promise<void>;
}
