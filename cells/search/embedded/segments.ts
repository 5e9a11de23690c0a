/** The embedded engine's segments: documents, and an FTS5 index of their terms. Only worker threads load this. */
import { copyFileSync } from 'node:fs';
import type { DatabaseSync } from 'node:sqlite';
import * as z from 'zod';
import { build, draftOf, inTransaction, select, withInput } from '../core/sqlite.ts';
import type { Document, Selection, StoredDocument, TermQuery } from '../engine.ts';

// Ids are apart from contents, so that listing candidates reads few pages. The index keeps no positions.
const SCHEMA = `
  CREATE TABLE ids (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
  CREATE TABLE contents (number INTEGER PRIMARY KEY, content BLOB NOT NULL);
  CREATE VIRTUAL TABLE terms USING fts5 (list, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
  CREATE VIRTUAL TABLE postings USING fts5vocab (terms, instance)`;
const OPTIMIZE = `INSERT INTO terms (terms) VALUES ('optimize')`;
const LISTED = 'IN (SELECT value FROM json_each(?))';

const Found = z.object({ number: z.number(), id: z.string() });
const Stored = z.object({ id: z.string(), content: z.instanceof(Uint8Array) });

/** Where a search goes on: after that document of that segment. */
export interface Cursor {
  segment: number;
  after: number;
}

function insert(draft: DatabaseSync, documents: Iterable<Document>): void {
  const addId = draft.prepare('INSERT INTO main.ids (id) VALUES (?)');
  // An empty array is bound as NULL.
  const addContent = draft.prepare(`INSERT INTO main.contents VALUES (?, coalesce(?, x''))`);
  const addTerms = draft.prepare('INSERT INTO main.terms (rowid, list) VALUES (?, ?)');
  for (const { id, terms, content } of documents) {
    const number = addId.run(id).lastInsertRowid;
    addContent.run(number, content);
    addTerms.run(number, terms);
  }
}

function writeDocuments(path: string, documents: Document[]): void {
  build(path, (draft) => {
    draft.exec(SCHEMA);
    inTransaction(draft, () => insert(draft, documents));
    draft.exec(OPTIMIZE);
  });
}

/** The terms are stored only in the index, so this turns that around again. */
function* documentsOfInput(draft: DatabaseSync): Generator<Document> {
  const termsOf: string[][] = [];
  const postings = 'SELECT term, json_group_array(doc) AS numbers FROM input.postings GROUP BY term';
  for (const row of draft.prepare(postings).iterate()) {
    const term = String(row.term);
    for (const number of JSON.parse(String(row.numbers))) {
      termsOf[number] ??= [];
      termsOf[number].push(term);
    }
  }
  for (const row of draft.prepare('SELECT * FROM input.ids JOIN input.contents USING (number)').iterate())
    yield { ...Stored.parse(row), terms: termsOf[Number(row.number)]?.join(' ') ?? '' };
}

/** A copy of `base`, with the documents of other segments added and some of its own taken out. */
function rewriteDocuments(
  path: string,
  base: string,
  { adding = [], removing = [] }: { adding?: string[]; removing?: string[] },
): void {
  copyFileSync(base, draftOf(path));
  build(path, (draft) => {
    inTransaction(draft, () => {
      for (const table of ['terms', 'contents', 'ids']) {
        const sql = `DELETE FROM ${table} WHERE rowid IN (SELECT number FROM ids WHERE id ${LISTED})`;
        draft.prepare(sql).run(JSON.stringify(removing));
      }
    });
    for (const input of adding) withInput(draft, input, () => insert(draft, documentsOfInput(draft)));
    draft.exec(OPTIMIZE);
  });
}

function expressionOf(query: TermQuery): string {
  if (typeof query === 'string') return `"${query}"`;
  const [parts, operator] = 'and' in query ? [query.and, ' AND '] : [query.or, ' OR '];
  return `(${parts.map(expressionOf).join(operator)})`;
}

function findIn(
  path: string,
  { query, among }: Selection,
  after: number,
  limit: number,
): z.infer<typeof Found>[] {
  // CROSS JOIN keeps the index of terms as the outer loop. It gives its rows in order, and so can stop at the limit.
  const source = query
    ? 'terms CROSS JOIN ids ON number = terms.rowid WHERE terms MATCH ? AND terms.rowid > ?'
    : `ids WHERE ${among ? '+' : ''}number > ?`;
  const sql = `SELECT number, id FROM ${source} ${among ? `AND id ${LISTED}` : ''}
    ORDER BY ${query ? 'terms.rowid' : 'number'} LIMIT ?`;
  const values = [query && expressionOf(query), BigInt(after), among && JSON.stringify(among), limit];
  return select(path, Found, sql, ...values.filter((value) => value !== undefined));
}

/** There is no `next` after the last page. */
function findDocuments(
  paths: string[],
  selection: Selection,
  from: Cursor,
  limit: number,
): { ids: string[]; next?: Cursor } {
  const ids: string[] = [];
  for (const [segment, path] of paths.entries().drop(from.segment)) {
    const found = findIn(path, selection, segment === from.segment ? from.after : 0, limit - ids.length);
    ids.push(...found.map(({ id }) => id));
    if (ids.length === limit) return { ids, next: { segment, after: found.at(-1)?.number ?? 0 } };
  }
  return { ids };
}

function readDocuments(paths: string[], ids: string[]): StoredDocument[] {
  const sql = `SELECT id, content FROM ids JOIN contents USING (number) WHERE id ${LISTED}`;
  const documents: StoredDocument[] = [];
  for (const path of paths)
    if (documents.length < ids.length) documents.push(...select(path, Stored, sql, JSON.stringify(ids)));
  return documents;
}

/** For each segment, which of the ids it has, and whether it has no others. */
function locateDocuments(paths: string[], among: string[]): { ids: string[]; hasNoOthers: boolean }[] {
  return paths.map((path) => {
    const ids = findIn(path, { among }, 0, among.length).map(({ id }) => id);
    return { ids, hasNoOthers: findIn(path, {}, 0, ids.length + 1).length === ids.length };
  });
}

export const SEGMENT_TASKS = {
  writeDocuments,
  rewriteDocuments,
  findDocuments,
  readDocuments,
  locateDocuments,
};
