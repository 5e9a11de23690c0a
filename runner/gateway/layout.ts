import { createHash } from 'node:crypto';
import type { Host } from '../core/execution.ts';
import { homeKind } from '../home/kind.ts';
import type { CacheStore } from './stores.ts';

/**
 * An archive names each file relative to the workspace. One that was made with the user's real HOME would therefore
 * be unpacked outside a job that has its own, perhaps over the user's files. So the two kinds never match.
 */
export function forLayoutOf(host: Host, store: CacheStore): CacheStore {
  const layout = homeKind(host) === 'real' ? 'real home' : 'own home';
  const versioned = <T extends { version: string }>(name: T): T => ({
    ...name,
    version: createHash('sha256').update(`${name.version}|${layout}`).digest('hex'),
  });
  return {
    lookUp: (query) => store.lookUp(versioned(query)),
    admit: (name, bytes) => store.admit(versioned(name), bytes),
    save: (name, archive) => store.save(versioned(name), archive),
  };
}
