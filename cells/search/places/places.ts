/**
 * Which files, of which branches, each document is. Both engines use this. A branch moves by one new segment, and a
 * search reads one list of segments, so it sees each branch at one commit.
 */
import { LRUCache } from 'lru-cache';
import { sum } from '../../../protocol/core/numbers.ts';
import { perCell } from '../../platform/cached.ts';
import { toMerge } from '../core/merging.ts';
import type { Run } from '../core/threads.ts';
import type { Workspace } from '../core/workspace.ts';
import type { Segment } from '../engine.ts';
import type { Branch, Head, PLACE_TASKS } from './segments.ts';

export type { Head };

const PAGE = 2000;

/** By the name of the newest segment, which no other list begins with. */
const knownHeads = perCell(
  () => new LRUCache<string, Head[]>({ maxSize: 100_000, sizeCalculation: ({ length }) => length + 10 }),
);

export class Places {
  readonly #workspace: Workspace;
  readonly #segments: Segment[];
  readonly #run: Run<typeof PLACE_TASKS>;

  /** The newest segment comes first. Each change returns the list that takes this one's place. */
  constructor(workspace: Workspace, segments: Segment[]) {
    this.#workspace = workspace;
    this.#segments = segments;
    this.#run = workspace.threads.for(workspace.tenant, workspace.signal);
  }

  with(segments: Segment[]): Places {
    return new Places(this.#workspace, segments);
  }

  async heads(): Promise<Head[]> {
    const [known, name] = [knownHeads(this.#workspace.cell), this.#segments[0]?.name];
    if (name === undefined) return [];
    const heads = known.get(name) ?? (await this.use((paths) => this.#run('readHeads', paths)));
    known.set(name, heads);
    return heads;
  }

  /** Every document of these branches once, and some that have left them. */
  async *documentsOf(heads: Head[]): AsyncGenerator<string[]> {
    const listings = heads.map(({ listing }) => listing);
    const pages = Math.ceil(sum(heads, ({ files }) => files) / PAGE);
    // Blobs' ids are spread evenly.
    const start = (page: number) =>
      page === pages ? 'ff'.repeat(21) : `0000${Math.floor((page * 0x10000) / pages).toString(16)}`.slice(-4);
    for (let page = 0; page < pages; page++)
      yield await this.use((paths) =>
        this.#run('documentsListed', paths, listings, [start(page), start(page + 1)]),
      );
  }

  /** Those that no branch has. */
  async unlistedAmong(ids: string[]): Promise<string[]> {
    const listings = new Set((await this.heads()).map(({ listing }) => listing));
    return this.use((paths) => this.#run('unlistedAmong', paths, listings, ids));
  }

  /** Only once all has been merged. */
  countDocuments(): Promise<number> {
    return this.use(async ([only]) => (only ? this.#run('countDocuments', only) : 0));
  }

  move(head: Head, diff: Uint8Array): Promise<Segment[]> {
    return this.#prepend((path) => this.#run('writeMove', path, head, diff));
  }

  drop(branches: Branch[]): Promise<Segment[]> {
    return this.#prepend((path) => this.#run('writeDrop', path, branches));
  }

  /** By default, of as many as it takes to keep them few. Nothing if there is nothing to do. */
  async merge(count = toMerge(this.#segments).length): Promise<Segment[] | undefined> {
    if (count < 2) return undefined;
    return this.use((paths) => this.#prepend((path) => this.#run('writeMerge', path, paths, count), count));
  }

  use<T>(work: (paths: string[]) => Promise<T>): Promise<T> {
    const { files, tenant, signal } = this.#workspace;
    return files.use(tenant, this.#segments, signal, work);
  }

  async #prepend(make: (path: string) => Promise<void>, replaced = 0): Promise<Segment[]> {
    const { files, tenant, signal } = this.#workspace;
    return [await files.write(tenant, signal, make), ...this.#segments.slice(replaced)];
  }
}
