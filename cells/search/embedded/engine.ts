/** The engine that needs nothing installed. An index is a list of SQLite files in the bucket, and no two share a document. */
import { toMerge } from '../core/merging.ts';
import type { SegmentFiles } from '../core/segment-files.ts';
import type { Run, Threads } from '../core/threads.ts';
import type { Document, Engine, Index, Segment, Selection, StoredDocument } from '../engine.ts';
import type { Cursor, SEGMENT_TASKS } from './segments.ts';

/** A merge keeps its tenant's pushes waiting to be indexed. This much takes a few seconds. */
const MERGED_BYTES = 32 * 1024 ** 2;
const PAGE = { first: 128, largest: 4096 };

export class EmbeddedEngine implements Engine {
  readonly name = 'embedded';
  readonly #files: SegmentFiles;
  readonly #threads: Threads;

  constructor(files: SegmentFiles, threads: Threads) {
    this.#files = files;
    this.#threads = threads;
  }

  /** An index is nothing but its segments. */
  async create(): Promise<void> {}
  async prune(): Promise<void> {}

  add(index: Index, documents: Document[], signal: AbortSignal): Promise<Segment[]> {
    return this.#with(index, signal, async (run, paths) => {
      const among = documents.map(({ id }) => id);
      const present = new Set((await run('locateDocuments', paths, among)).flatMap(({ ids }) => ids));
      const missing = documents.filter(({ id }) => !present.has(id));
      if (missing.length === 0) return index.segments;
      const added = await this.#files.write(index.tenant, signal, (path) =>
        run('writeDocuments', path, missing),
      );
      return [...index.segments, added];
    });
  }

  remove(index: Index, ids: string[], signal: AbortSignal): Promise<Segment[]> {
    return this.#with(index, signal, async (run, paths) => {
      const segments: Segment[] = [];
      for (const [n, { ids: removing, hasNoOthers }] of (
        await run('locateDocuments', paths, ids)
      ).entries()) {
        const [segment, base] = [index.segments[n], paths[n]];
        if (!segment || !base || hasNoOthers) continue;
        const rewrite = (path: string) => run('rewriteDocuments', path, base, { removing });
        segments.push(removing.length > 0 ? await this.#files.write(index.tenant, signal, rewrite) : segment);
      }
      return segments;
    });
  }

  async compact(index: Index, signal: AbortSignal): Promise<Segment[] | undefined> {
    const smallestFirst = index.segments.toSorted((a, b) => a.bytes - b.bytes);
    const inputs = toMerge(smallestFirst, MERGED_BYTES).reverse();
    if (inputs.length === 0) return undefined;
    const merged = await this.#with(
      { ...index, segments: inputs },
      signal,
      (run, [largest = '', ...adding]) =>
        this.#files.write(index.tenant, signal, (path) => run('rewriteDocuments', path, largest, { adding })),
    );
    return [...index.segments.filter((segment) => !inputs.includes(segment)), merged];
  }

  async *find(index: Index, selection: Selection, signal: AbortSignal): AsyncGenerator<string[]> {
    let cursor: Cursor | undefined = { segment: 0, after: 0 };
    for (let limit = selection.among ? PAGE.largest : PAGE.first; cursor; ) {
      const from: Cursor = cursor;
      const page = await this.#with(index, signal, (run, paths) =>
        run('findDocuments', paths, selection, from, limit),
      );
      if (page.ids.length > 0) yield page.ids;
      cursor = page.next;
      limit = Math.min(limit * 2, PAGE.largest);
    }
  }

  read(index: Index, ids: string[], signal: AbortSignal): Promise<StoredDocument[]> {
    return this.#with(index, signal, (run, paths) => run('readDocuments', paths, ids));
  }

  #with<T>(
    { tenant, segments }: Index,
    signal: AbortSignal,
    work: (run: Run<typeof SEGMENT_TASKS>, paths: string[]) => Promise<T>,
  ): Promise<T> {
    return this.#files.use(tenant, segments, signal, (paths) =>
      work(this.#threads.for(tenant, signal), paths),
    );
  }
}
