/**
 * What a search engine does for a tenant: it keeps documents, and finds those that have certain terms. It knows nothing
 * of text, paths, commits or rights, so two engines cannot disagree about them. Its methods are called on the thread
 * that serves pushes, and must not compute for long there.
 */
import * as z from 'zod';

/** A file in the git bucket that never changes. */
export const Segment = z.object({ name: z.string(), bytes: z.int(), sha256: z.string() });
export type Segment = z.infer<typeof Segment>;

export interface IndexName {
  tenant: string;
  /** Lower-case letters and digits. Each rebuild makes an index with a new id, beside the one that answers. */
  id: string;
}

export interface Index extends IndexName {
  /** What the engine's last change returned, which the caller stores. Empty if the engine keeps its data elsewhere. */
  segments: Segment[];
}

export interface Document {
  /** A blob's id, and after it, if the blob was parsed, a colon and the language. */
  id: string;
  /** Distinct words of lower-case ASCII letters and digits, with one space between them. There may be none. */
  terms: string;
  /** Compressed already. The engine gives it back as it is. */
  content: Uint8Array;
}

export type StoredDocument = Pick<Document, 'id' | 'content'>;

/** No list is empty. A query has at most 500 terms, and is at most 20 levels deep. */
export type TermQuery = string | { and: TermQuery[] } | { or: TermQuery[] };

/** In one call of `find` or `remove`. */
export const MOST_IDS = 10_000;

export interface Selection {
  /** Without it, every document. */
  query?: TermQuery;
  /** Only documents with these ids, of which there are at most `MOST_IDS`. */
  among?: string[];
}

/** An index, or a part of it, is missing or unreadable, and trying again will not help. The caller rebuilds it. */
export class IndexDamaged extends Error {
  override readonly name = 'IndexDamaged';
}

/**
 * An index has one writer at a time. Every change is safe to repeat, and is seen by each call that begins after it has
 * returned. Any method but `create` and `prune` throws `IndexDamaged` if what was stored has been lost.
 */
export interface Engine {
  /** Stored with each index. One that was made by an engine of another name is rebuilt. */
  readonly name: string;

  /** Makes an empty index. */
  create(index: IndexName, signal: AbortSignal): Promise<void>;

  /** The documents have distinct ids, and take up to about 64 MiB. One whose id is there already is the same. */
  add(index: Index, documents: Document[], signal: AbortSignal): Promise<Segment[]>;

  /** At most `MOST_IDS` at once. An id that is not there is no error. */
  remove(index: Index, ids: string[], signal: AbortSignal): Promise<Segment[]>;

  /** Does one step of upkeep that `add` has left, so that a push need not wait for it. Nothing if there is none. */
  compact(index: Index, signal: AbortSignal): Promise<Segment[] | undefined>;

  /** The ids of exactly the selected documents, each once, in any order. Most callers stop after the first pages. */
  find(index: Index, selection: Selection, signal: AbortSignal): AsyncIterable<string[]>;

  /** At most 100 at once, in any order. An id that is not there is left out. */
  read(index: Index, ids: string[], signal: AbortSignal): Promise<StoredDocument[]>;

  /** Deletes, of every tenant, the indexes that are not in use. Segments are not its concern: the caller deletes those. */
  prune(isInUse: (index: IndexName) => Promise<boolean>, signal: AbortSignal): Promise<void>;
}
