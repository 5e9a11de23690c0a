// The cache of a cell that ends with its run: one folder to a repository, under the cell's own rules.
// An entry is a folder that appears by one rename, so several runs may share the cache without a lock.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pMap from 'p-map';
import {
  CacheEntry,
  type CacheName,
  type CacheQuery,
  DEFAULT_CACHE_POLICY as POLICY,
} from '../../protocol/ci/cache.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { JsonObject } from '../../protocol/core/names.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import {
  type CacheScopes,
  cacheScopes,
  evictions,
  idleAt,
  matchesOf,
  searchOrder,
} from '../../workflow/plan/cache.ts';
import { hasCode } from '../core/failure.ts';
import type { Blobs } from './blobs.ts';
import type { Archive, CacheStore, StoredEntry } from './stores.ts';

const DRAFT = 'draft-';
/** By then, whoever was writing it has been killed. */
const DRAFT_MS = DAY_MS;

/** When it was last used is the date of its archive. */
const Described = CacheEntry.omit({ id: true, usedAt: true });

export class FolderCache implements CacheStore {
  readonly #folder: string;
  readonly #event: string;
  readonly #scopes: CacheScopes;
  readonly #blobs: Blobs;

  constructor(root: string, github: JsonObject, blobs: Blobs) {
    this.#folder = join(root, encodeURIComponent(String(github.repository).toLowerCase()));
    this.#event = String(github.event_name);
    const facts = { event: this.#event, ref: String(github.ref), payload: github.event, trusted: true };
    this.#scopes = cacheScopes(facts, POLICY);
    this.#blobs = blobs;
  }

  async lookUp(query: CacheQuery): Promise<StoredEntry | undefined> {
    await this.#evict();
    const entries = await this.#entries();
    const [hit] = searchOrder(this.#scopes.read, query).flatMap(({ scope, key, version }) => {
      const within = entries.filter((entry) => entry.scope === scope && entry.version === version);
      return matchesOf(key, within);
    });
    if (!hit) return undefined;
    const file = join(this.#folder, hit.id, 'archive');
    await utimes(file, new Date(), new Date());
    const download: StoredEntry['download'] = async () => ({
      headers: { 'content-length': hit.bytes },
      body: createReadStream(file, { highWaterMark: 1024 ** 2 }),
    });
    return { ...hit, url: this.#blobs.downloadUrl(download), download };
  }

  async admit(name: CacheName, bytes: number): Promise<number> {
    const { id } = this.#place(name);
    if (bytes > POLICY.maxBytes) {
      throw new ApiError('too-large', `a cache entry may have ${POLICY.maxBytes} bytes, not ${bytes}`);
    }
    const existing = await this.#entry(id);
    if (existing && idleAt(existing, POLICY) > Date.now()) throw taken(name);
    return POLICY.maxBytes;
  }

  async save(name: CacheName, archive: Archive): Promise<void> {
    const { id, scope } = this.#place(name);
    const { bytes } = archive;
    await this.#evict();
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(join(this.#folder, DRAFT));
    try {
      await pipeline(archive.read(0, bytes), createWriteStream(join(draft, 'archive'), { flush: true }));
      await writeFile(
        join(draft, 'entry.json'),
        JSON.stringify({ ...name, scope, bytes, createdAt: Date.now() }),
      );
      await rename(draft, join(this.#folder, id));
    } catch (error) {
      await rm(draft, { recursive: true, force: true });
      throw hasCode(error, 'ENOTEMPTY', 'EEXIST') ? taken(name) : error;
    }
    await this.#evict();
  }

  #place({ key, version }: CacheName): { id: string; scope: string } {
    const scope = this.#scopes.write;
    if (scope === undefined)
      throw new ApiError('forbidden', `this "${this.#event}" run may only read the cache`);
    return {
      id: createHash('sha256')
        .update(JSON.stringify([scope, version, key]))
        .digest('hex'),
      scope,
    };
  }

  async #evict(): Promise<void> {
    const entries = await this.#entries();
    const doomed = evictions(entries, POLICY, Date.now()).map(({ id }) => id);
    const sound = new Set(entries.map(({ id }) => id));
    for (const name of await this.#names()) {
      if (sound.has(name)) continue;
      const age =
        Date.now() - ((await stat(join(this.#folder, name)).catch(() => undefined))?.mtimeMs ?? Infinity);
      // One that is no draft and cannot be read is damaged, unless it has only just appeared.
      if (name.startsWith(DRAFT) ? age > DRAFT_MS : !(await this.#entry(name))) doomed.push(name);
    }
    for (const name of doomed) await rm(join(this.#folder, name), { recursive: true, force: true });
  }

  async #entries(): Promise<CacheEntry[]> {
    const ids = (await this.#names()).filter((name) => !name.startsWith(DRAFT));
    return (await pMap(ids, (id) => this.#entry(id), { concurrency: 16 })).filter(
      (entry) => entry !== undefined,
    );
  }

  async #names(): Promise<string[]> {
    return readdir(this.#folder).catch((error: unknown) => {
      if (hasCode(error, 'ENOENT')) return [];
      throw error;
    });
  }

  /** Nothing for one that is absent or damaged. */
  async #entry(id: string): Promise<CacheEntry | undefined> {
    try {
      const entry = Described.parse(JSON.parse(await readFile(join(this.#folder, id, 'entry.json'), 'utf8')));
      const { size, mtimeMs } = await stat(join(this.#folder, id, 'archive'));
      return size === entry.bytes ? { ...entry, id, usedAt: mtimeMs } : undefined;
    } catch {
      return undefined;
    }
  }
}

function taken({ key }: CacheName): ApiError {
  return new ApiError('conflict', `the cache already has the key "${key}"`);
}
