/**
 * The segments that say where each document is. Each records changes: of two rows with one key, that of the newer
 * segment counts, and NULL means that the thing is gone. Lists of segments have the newest first. Only worker threads
 * load this.
 */
import * as z from 'zod';
import { documentIdOf, partsOf } from '../core/document-id.ts';
import { build, inTransaction, select, withInput } from '../core/sqlite.ts';
import { changesIn } from './diff.ts';

const SCHEMA = `
  CREATE TABLE heads (repository INTEGER, branch TEXT, listing INTEGER, sha TEXT, files INTEGER,
    PRIMARY KEY (repository, branch)) WITHOUT ROWID;
  CREATE TABLE files (blob BLOB, listing INTEGER, path TEXT, suffix TEXT,
    PRIMARY KEY (blob, listing, path)) WITHOUT ROWID`;
const INDEX = 'CREATE INDEX files_by_listing ON files (listing)';

const Branch = z.object({ repository: z.number(), branch: z.string() });
export type Branch = z.infer<typeof Branch>;

const Head = Branch.extend({
  /** The number that its files are stored under. A branch that is dropped and comes back gets another. */
  listing: z.number(),
  sha: z.string(),
  files: z.number(),
});
/** A branch, at the commit that has been indexed. */
export type Head = z.infer<typeof Head>;

const HeadRow = z.union([Head, Branch]);
/** `suffix` is what follows the blob's id in the document's. */
const FileRow = z.object({ listing: z.number(), path: z.string(), suffix: z.string().nullable() });
const IdRow = z.object({ id: z.string() });

/** Moves a branch to `head.sha` by a diff. `head.files` is the count before it. */
function writeMove(path: string, head: Head, diff: Uint8Array): void {
  build(path, (draft) => {
    draft.exec(SCHEMA);
    inTransaction(draft, () => {
      const put = draft.prepare('INSERT OR REPLACE INTO files VALUES (unhex(?), ?, ?, ?)');
      let { files } = head;
      for (const { path, before, after } of changesIn(diff)) {
        if (before) put.run(before, head.listing, path, null);
        if (after) put.run(after, head.listing, path, documentIdOf(after, path).slice(after.length));
        files += Number(Boolean(after)) - Number(Boolean(before));
      }
      draft
        .prepare('INSERT INTO heads VALUES (:repository, :branch, :listing, :sha, :files)')
        .run({ ...head, files });
    });
    draft.exec(INDEX);
  });
}

/** Their files stay until the next merge, but belong to no head. */
function writeDrop(path: string, branches: Branch[]): void {
  build(path, (draft) => {
    draft.exec(`${SCHEMA}; ${INDEX}`);
    const drop = draft.prepare('INSERT INTO heads (repository, branch) VALUES (?, ?)');
    for (const { repository, branch } of branches) drop.run(repository, branch);
  });
}

/** Of the newest `count` segments. */
function writeMerge(path: string, paths: string[], count: number): void {
  const listings = JSON.stringify(readHeads(paths).map(({ listing }) => listing));
  build(path, (draft) => {
    draft.exec(SCHEMA);
    for (const input of paths.slice(0, count)) {
      withInput(draft, input, () => {
        draft.exec('INSERT OR IGNORE INTO main.heads SELECT * FROM input.heads');
        const sql = `INSERT OR IGNORE INTO main.files
          SELECT * FROM input.files WHERE +listing IN (SELECT value FROM json_each(?))`;
        draft.prepare(sql).run(listings);
      });
    }
    if (count === paths.length)
      draft.exec('DELETE FROM heads WHERE sha IS NULL; DELETE FROM files WHERE suffix IS NULL');
    draft.exec(INDEX);
  });
}

function readHeads(paths: string[]): Head[] {
  const rows = paths.toReversed().flatMap((path) => select(path, HeadRow, 'SELECT * FROM heads'));
  const latest = new Map(rows.map((row) => [`${row.repository} ${row.branch}`, row]));
  return [...latest.values()].filter((row) => 'sha' in row);
}

/** The files that are this document, in the listings given. */
export function filesOf(
  paths: string[],
  id: string,
  listings: { has(listing: number): boolean },
): { listing: number; path: string }[] {
  const { blob } = partsOf(id);
  const sql = 'SELECT listing, path, suffix FROM files WHERE blob = unhex(?)';
  const rows = paths.toReversed().flatMap((path) => select(path, FileRow, sql, blob));
  const latest = new Map(rows.map((row) => [`${row.listing} ${row.path}`, row]));
  return [...latest.values()].filter(
    ({ listing, suffix }) => listings.has(listing) && suffix === id.slice(blob.length),
  );
}

/** The documents that are or have been in the listings, whose blob's id is at least `from` and below `to`. */
function documentsListed(paths: string[], listings: number[], [from, to]: [string, string]): string[] {
  const sql = `SELECT lower(hex(blob)) || suffix AS id FROM files INDEXED BY files_by_listing
    WHERE listing IN (SELECT value FROM json_each(?)) AND blob >= unhex(?) AND blob < unhex(?) AND suffix NOT NULL`;
  const rows = paths.flatMap((path) => select(path, IdRow, sql, JSON.stringify(listings), from, to));
  return [...new Set(rows.map(({ id }) => id))];
}

function unlistedAmong(paths: string[], listings: Set<number>, ids: string[]): string[] {
  return ids.filter((id) => filesOf(paths, id, listings).length === 0);
}

/** For a segment that is the only one. */
function countDocuments(path: string): number {
  const sql = 'SELECT 1 FROM files GROUP BY blob, suffix';
  return (
    select(path, z.object({ count: z.number() }), `SELECT count(*) AS count FROM (${sql})`)[0]?.count ?? 0
  );
}

export const PLACE_TASKS = {
  writeMove,
  writeDrop,
  writeMerge,
  readHeads,
  documentsListed,
  unlistedAmong,
  countDocuments,
};
