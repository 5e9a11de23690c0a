/** A segment is a SQLite database that is written once. Only worker threads load this. */
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { memoize } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import type * as z from 'zod';
import { MINUTE_MS } from '../../../protocol/core/time.ts';

/** A deleted file keeps its room on the disk while it is open, so none stays open for long. */
const opened = new LRUCache<string, { database: DatabaseSync; prepare(sql: string): StatementSync }>({
  max: 400,
  ttl: MINUTE_MS,
  ttlAutopurge: true,
  dispose: ({ database }) => database.close(),
});

/** SQLite then takes no locks, and never looks whether the file has changed. */
function immutable(path: string): string {
  return `${pathToFileURL(path)}?immutable=1`;
}

export function select<Row>(
  path: string,
  row: z.ZodType<Row>,
  sql: string,
  ...values: SQLInputValue[]
): Row[] {
  let segment = opened.get(path);
  if (!segment) {
    const database = new DatabaseSync(immutable(path), { readOnly: true });
    database.exec('PRAGMA cache_size = -128');
    segment = { database, prepare: memoize((text: string) => database.prepare(text)) };
    opened.set(path, segment);
  }
  return segment
    .prepare(sql)
    .all(...values)
    .map((found) => row.parse(found));
}

export function draftOf(path: string): string {
  return `${path}.draft`;
}

/** Fills a draft, which may be there already, and copies it to `path` with no free pages and no trace of deleted rows. */
export function build(path: string, fill: (draft: DatabaseSync) => void): void {
  using draft = new DatabaseSync(draftOf(path));
  // Most documents are a few kilobytes, and larger pages would stay half empty.
  draft.exec(`PRAGMA page_size = 1024; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY`);
  fill(draft);
  draft.prepare('VACUUM INTO ?').run(path);
}

/** `work` runs in one transaction, in which the segment at `path` is the database `input`. */
export function withInput(draft: DatabaseSync, path: string, work: () => void): void {
  draft.prepare('ATTACH ? AS input').run(immutable(path));
  inTransaction(draft, work);
  draft.exec('DETACH input');
}

export function inTransaction(draft: DatabaseSync, work: () => void): void {
  draft.exec('BEGIN');
  work();
  draft.exec('COMMIT');
}
