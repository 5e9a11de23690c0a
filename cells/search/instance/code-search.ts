/** Code search, as one instance of the git service has it. docs/search-index.md has the design. */
import { extname } from 'node:path';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { IndexStatus } from '../../../protocol/search/index-status.ts';
import type { SearchReply } from '../../../protocol/search/search.ts';
import type { GitStore } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { listHosted } from '../../repositories/hosted/catalog.ts';
import { livesHere } from '../../tenancy/move-state.ts';
import { isGone } from '../../tenancy/standing.ts';
import { readTenant, readTenants, type Tenant } from '../../tenancy/tenants.ts';
import type { Rights } from '../answering/readers.ts';
import { type SearchOrder, search } from '../answering/search.ts';
import { indexStatus } from '../answering/status.ts';
import { SegmentFiles } from '../core/segment-files.ts';
import { type Sizes, Threads } from '../core/threads.ts';
import { KeyedLimit } from '../core/waiting.ts';
import type { Workspace } from '../core/workspace.ts';
import { EmbeddedEngine } from '../embedded/engine.ts';
import { takeTurn } from '../indexing/indexer.ts';
import { openSearchEngine } from '../opensearch/opensearch-engine.ts';
import { generationsOf, newGeneration } from '../state/generations.ts';
import { changeIndex, newIndexId, readIndex, wakeIndexer } from '../state/store.ts';

/** `.ts` beside the source, `.js` or `.mjs` beside a bundle. */
export const SEARCH_THREAD = new URL(`search-thread${extname(import.meta.url)}`, import.meta.url);

/** Further ones wait, and the wait counts towards their time. */
const SEARCHES_PER_TENANT = 4;

type Tools = Omit<Workspace, 'tenant' | 'signal'>;

function isHere(tenant: Tenant | undefined): boolean {
  return !isGone(tenant) && livesHere(tenant);
}

export class CodeSearch {
  readonly #cell: Cell;
  readonly #store: GitStore;
  readonly #files: SegmentFiles;
  /** Each has threads of its own, so that no indexing holds up a search. */
  readonly #answering: Tools;
  readonly #indexing: Tools;
  readonly #searches = new KeyedLimit(SEARCHES_PER_TENANT);

  constructor(cell: Cell, store: GitStore, cacheDir: string, count: Workspace['count']) {
    const files = new SegmentFiles(cell, cacheDir);
    const toolsWith = (sizes: Sizes): Tools => {
      const threads = new Threads(SEARCH_THREAD, sizes);
      return {
        cell,
        files,
        threads,
        count,
        engine: openSearchEngine(cell) ?? new EmbeddedEngine(files, threads),
      };
    };
    this.#cell = cell;
    this.#store = store;
    this.#files = files;
    this.#answering = toolsWith({ size: 4, perTenant: 2, slow: 2 });
    this.#indexing = toolsWith({ size: 2, perTenant: 1 });
  }

  search(tenant: string, order: Omit<SearchOrder, 'deadline'>, signal: AbortSignal): Promise<SearchReply> {
    const workspace = this.#forRequest(tenant, signal);
    const deadline = AbortSignal.timeout(this.#cell.settings.search.queryMs);
    return this.#searches.run(tenant, () => search(workspace, this.#store, { ...order, deadline }));
  }

  status(tenant: string, rights: Rights, signal: AbortSignal): Promise<IndexStatus> {
    return indexStatus(this.#forRequest(tenant, signal), this.#store, rights);
  }

  /** False if a rebuild is under way already. */
  async rebuild(tenant: string, signal: AbortSignal): Promise<boolean> {
    const fresh = newGeneration(newIndexId(this.#cell), this.#cell.clock.now());
    const state = await changeIndex(this.#forRequest(tenant, signal), (state) =>
      state ? { ...state, next: state.next ?? fresh } : { live: fresh },
    );
    await wakeIndexer(this.#cell, tenant);
    return generationsOf(state).some(({ id }) => id === fresh.id);
  }

  /** One turn at the tenant's jobs. `changed` are the ids of repositories that may have changed. */
  async index(tenant: string, changed: number[], signal: AbortSignal): Promise<void> {
    if (!this.#cell.settings.search.enabled || !isHere(await readTenant(this.#cell, tenant))) return;
    await takeTurn({ ...this.#indexing, tenant, signal }, this.#store, changed);
  }

  /** Asks for the indexes that are missing, and deletes what is left of those that have gone. */
  async patrol(signal: AbortSignal): Promise<void> {
    const cell = this.#cell;
    if (!cell.settings.search.enabled) return;
    this.#files.evict();
    for (const { name } of (await readTenants(cell)).filter(isHere)) {
      signal.throwIfAborted();
      if (!(await readIndex(cell, name)) && (await listHosted(cell, name)).length > 0)
        await wakeIndexer(cell, name);
    }
    await this.#indexing.engine.prune(
      async ({ tenant, id }) => generationsOf(await readIndex(cell, tenant)).some((each) => each.id === id),
      signal,
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.#answering.threads.close(), this.#indexing.threads.close(), this.#files.close()]);
  }

  #forRequest(tenant: string, signal: AbortSignal): Workspace {
    if (!this.#cell.settings.search.enabled)
      throw new ApiError('conflict', 'code search is turned off in this cell');
    return { ...this.#answering, tenant, signal };
  }
}
