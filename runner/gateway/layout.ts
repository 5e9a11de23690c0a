// A cache's archive names each file relative to the workspace, so `~/.npm` is a path that begins with `..`. Where that
// leads depends on how the job's folders are laid out: in another layout it may be anywhere, the user's files included.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { pipeline } from 'node:stream';
import { constants, createGunzip, createZstdDecompress } from 'node:zlib';
import type { Host } from '../core/execution.ts';
import { homeKind } from '../home/kind.ts';
import { capture } from '../processes/capture.ts';
import type { CacheStore, StoredEntry } from './stores.ts';

const GZIP_FIRST_BYTE = 0x1f;
/** Early versions of `@actions/cache` compress with `--long=30`. */
const ZSTD = { params: { [constants.ZSTD_d_windowLogMax]: 30 } };
const LEAVES_WORKSPACE = /^\/|(^|\/)\.\.(\/|$)/m;

/**
 * Makes the layout part of each entry's version. Entries that 0.1.0 saved have the client's version alone, and are
 * restored if all their files are in the workspace.
 */
export function forLayoutOf(host: Host, store: CacheStore, closed: AbortSignal): CacheStore {
  const layout = homeKind(host) === 'real' ? 'real home' : 'own home';
  const versioned = <T extends { version: string }>(name: T): T => ({
    ...name,
    version: createHash('sha256').update(`${name.version}|${layout}`).digest('hex'),
  });
  return {
    async lookUp(query) {
      const hit = await store.lookUp({ ...versioned(query), fallbackVersion: query.version });
      const unknownLayout = hit?.version === query.version;
      return unknownLayout && LEAVES_WORKSPACE.test(await listFiles(hit, host, closed)) ? undefined : hit;
    },
    admit: (name, bytes) => store.admit(versioned(name), bytes),
    save: (name, archive) => store.save(versioned(name), archive),
  };
}

/** One path on each line. */
async function listFiles(entry: StoredEntry, { env }: Host, signal: AbortSignal): Promise<string> {
  const { body } = await entry.download();
  await once(body, 'readable', { signal });
  const start: Buffer | null = body.read(1);
  if (start) body.unshift(start);
  const input = start?.[0] === GZIP_FIRST_BYTE ? createGunzip() : createZstdDecompress(ZSTD);
  // A failure reaches `capture` through `input`. With `compose`, it is an uncaught error when tar stops reading early.
  pipeline(body, input, () => {});
  return capture('tar', ['-tPf', '-'], { cwd: '/', env: { PATH: env.PATH }, signal, input });
}
