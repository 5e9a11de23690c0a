/**
 * Finds what the logs of release 0.1.0's two databases have lost. LevelDB and SQLite both take a damaged log for a crash in
 * mid-write, and drop the rest of it without a word.
 */
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { endianness } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { Crc32c } from '@aws-sdk/checksums/crc';
import type { Losses } from '../data/losses.ts';

const BLOCK_BYTES = 32 * 1024;
/** A record begins with its checksum (4 bytes), its length (2) and its type (1). */
const HEADER_BYTES = 7;

/** It must come before LevelDB opens the folder, which replaces the log. */
export async function checkLevelDbLogs(folder: string, losses: Losses): Promise<void> {
  const names = readdirSync(folder).filter((name) => name.endsWith('.log'));
  if (names.length === 0) losses.report(folder, 'has lost its .log file');
  for (const file of names.map((name) => join(folder, name))) {
    const log = readFileSync(file);
    // A start that wrote nothing leaves an empty log too, but makes it before `CURRENT`.
    if (log.length === 0 && statSync(file).mtimeMs > statSync(join(folder, 'CURRENT')).mtimeMs)
      losses.report(file, 'is empty');
    if (!(await hasWholeRecords(log))) losses.report(file, 'is cut short or garbled');
  }
}

/** https://github.com/google/leveldb/blob/main/doc/log_format.md */
async function hasWholeRecords(log: Buffer): Promise<boolean> {
  for (let start = 0; start < log.length; ) {
    if (start + HEADER_BYTES > log.length) return false;
    const end = start + HEADER_BYTES + log.readUInt16LE(start + 4);
    if (log.readUInt32LE(start) !== (await checksumOf(log.subarray(start + 6, end)))) return false;
    const room = BLOCK_BYTES - (end % BLOCK_BYTES);
    start = room < HEADER_BYTES ? end + room : end;
  }
  return true;
}

/** LevelDB stores it rotated, and with a constant added. */
async function checksumOf(typeAndData: Buffer): Promise<number> {
  const crc32c = new Crc32c();
  crc32c.update(typeAndData);
  const crc = Buffer.from(await crc32c.digest()).readUInt32BE();
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** A kill leaves the log's index behind, which counts its pages. SQLite builds it anew from those that it can still read. */
export function checkSqliteLog(file: string, losses: Losses): void {
  const index = `${file}-shm`;
  if (!existsSync(index)) return;
  const found = readFileSync(index);
  let rebuilt: Buffer;
  try {
    using database = new DatabaseSync(file, { readOnly: true });
    database.exec('SELECT 1 FROM sqlite_schema');
    rebuilt = readFileSync(index);
  } finally {
    // Or a second start would find nothing wrong.
    writeFileSync(index, found);
  }
  const [before, after] = [headerOf(found), headerOf(rebuilt)];
  if (!before || !after || after.pages >= before.pages) return;
  // After a power cut, the index may be that of an earlier log.
  if (after.pages === 0 || after.salt.equals(before.salt))
    losses.report(
      `${file}-wal`,
      `has lost the last ${before.pages - after.pages} of its ${before.pages} pages`,
    );
}

/** The header stands twice, and counts only if both agree. https://sqlite.org/walformat.html#the_wal_index_header */
function headerOf(index: Buffer): { pages: number; salt: Buffer } | undefined {
  const [header, copy] = [index.subarray(0, 48), index.subarray(48, 96)];
  if (copy.length < 48 || !header.equals(copy)) return undefined;
  return { pages: header[`readUInt32${endianness()}`](16), salt: header.subarray(32, 40) };
}
