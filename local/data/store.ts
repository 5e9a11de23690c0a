/** Ordered records in one SQLite database, which the table, the queues and the index of objects share. */
import { accessSync, constants, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { crc32 } from 'node:zlib';
import { CommitFlusher, readAcknowledged } from './commit-flusher.ts';
import { damaged } from './faults.ts';
import type { Losses } from './losses.ts';

export interface Range {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  reverse?: boolean;
}

/** JSON values by key, in the order of the keys' UTF-8 bytes. */
export interface Section<Value> {
  get(key: string): Value | undefined;
  put(key: string, value: Value): void;
  delete(key: string): void;
  entries(range?: Range): Generator<[key: string, value: Value]>;
}

const DATABASE = 'store.db';

const SCHEMA = `CREATE TABLE IF NOT EXISTS records (
  section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (section, key)
) WITHOUT ROWID`;

const BOUNDS = [
  ['gt', '>'],
  ['gte', '>='],
  ['lt', '<'],
  ['lte', '<='],
] as const;

/** SQLite's primary result codes for a file that is damaged, or no database. */
const UNREADABLE = [1, 11, 26];

export class Store {
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #counters = this.section<number>('counters');
  #flusher: CommitFlusher | undefined;
  #commits: number;
  #changed = false;

  static inMemory(): Store {
    return new Store(':memory:');
  }

  /** `folder` is empty. */
  static create(folder: string): Promise<Store> {
    return Store.#onDisk(folder, 0);
  }

  /** Throws unless every record is intact. A write that was acknowledged and is not there is a loss. */
  static open(folder: string, losses: Losses): Promise<Store> {
    return Store.#onDisk(folder, check(folder, losses));
  }

  static async #onDisk(folder: string, acknowledged: number): Promise<Store> {
    const file = join(folder, DATABASE);
    const store = new Store(file);
    store.#flusher = await CommitFlusher.open(folder, `${file}-wal`, acknowledged, () => store.#commits);
    return store;
  }

  private constructor(file: string) {
    this.#database = new DatabaseSync(file);
    // SQLite then flushes its checkpoints, on a Mac through the drive's cache too, and leaves the commits to `flushed`.
    this.#database.exec(
      `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; ${SCHEMA}`,
    );
    this.#commits = this.#counters.get('commits') ?? 0;
  }

  section<Value>(section: string): Section<Value> {
    return {
      get: (key) => {
        const row = this.#sql('SELECT value FROM records WHERE section = ? AND key = ?').get(section, key);
        return row && JSON.parse(String(row.value));
      },
      put: (key, value) => {
        const text = JSON.stringify(value);
        this.#write(
          'REPLACE INTO records VALUES (?, ?, ?, ?)',
          section,
          key,
          text,
          checksumOf(section, key, text),
        );
      },
      delete: (key) => this.#write('DELETE FROM records WHERE section = ? AND key = ?', section, key),
      entries: (range = {}) => this.#entries(section, range),
    };
  }

  /** All of its writes or none. One inside another is part of the outer one. */
  transaction<Result>(work: () => Result): Result {
    if (this.#database.isTransaction) return work();
    this.#sql('BEGIN').run();
    try {
      const result = work();
      if (this.#changed) this.#counters.put('commits', this.#commits + 1);
      this.#sql('COMMIT').run();
      if (this.#changed) this.#commits++;
      return result;
    } finally {
      this.#changed = false;
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.#database.isTransaction) this.#sql('ROLLBACK').run();
    }
  }

  /** Resolves once all that has been committed would outlast a power cut. */
  async flushed(): Promise<void> {
    await this.#flusher?.flushed();
  }

  async close(): Promise<void> {
    await this.#flusher?.close();
    this.#database.close();
  }

  #write(sql: string, ...values: SQLInputValue[]): void {
    this.transaction(() => {
      if (this.#sql(sql).run(...values).changes > 0) this.#changed = true;
    });
  }

  *#entries<Value>(section: string, range: Range): Generator<[string, Value]> {
    const bounds = BOUNDS.filter(([name]) => range[name] !== undefined);
    const rows = this.#sql(
      `SELECT key, value FROM records WHERE section = ? ${bounds.map(([, sign]) => `AND key ${sign} ?`).join(' ')}
       ORDER BY key ${range.reverse ? 'DESC' : 'ASC'}`,
    ).iterate(section, ...bounds.map(([name]) => range[name] ?? null));
    for (const { key, value } of rows) yield [String(key), JSON.parse(String(value))];
  }

  #sql(text: string): StatementSync {
    const statement = this.#statements.get(text) ?? this.#database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}

/** SQLite checks its own structure, but not what a record holds. */
function checksumOf(...columns: unknown[]): number {
  return crc32(columns.join('\n'));
}

/** Returns the number of commits that were acknowledged, or 0 if the count starts again. */
function check(folder: string, losses: Losses): number {
  const file = join(folder, DATABASE);
  // SQLite would take either for a new database, and delete its log.
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (!size) throw damaged(file, size === 0 ? 'is empty' : 'is missing');
  // SQLite's error would not name it.
  accessSync(file, constants.R_OK | constants.W_OK);
  const log = `${file}-wal`;
  // After a crash, the latest pages are in the log, so damage to either file may show in the other.
  const suspects = statSync(log, { throwIfNoEntry: false })?.size ? `${file} or its log ${log}` : file;

  const commits = countCommits(file);
  if (commits === undefined) throw damaged(suspects, 'is cut short or garbled');
  const acknowledged = readAcknowledged(folder, losses);
  if (commits >= acknowledged) return acknowledged;
  losses.report(log, `has lost the last ${acknowledged - commits} of ${acknowledged} writes to ${DATABASE}`);
  return 0;
}

/** Nothing if the database is not intact. It only reads, so that a damaged one stays as it was found. */
function countCommits(file: string): number | undefined {
  try {
    using database = new DatabaseSync(file, { readOnly: true });
    database.function('checksum_of', { varargs: true }, checksumOf);
    const ask = (sql: string) => Object.values(database.prepare(sql).get() ?? {})[0];
    const intact =
      ask('PRAGMA integrity_check(1)') === 'ok' &&
      !ask('SELECT 1 FROM records WHERE checksum IS NOT checksum_of(section, key, value)');
    if (!intact) return undefined;
    return Number(ask("SELECT value FROM records WHERE section = 'counters' AND key = 'commits'") ?? 0);
  } catch (error) {
    if (error instanceof Error && 'errcode' in error && UNREADABLE.includes(Number(error.errcode) & 0xff))
      return undefined;
    throw error;
  }
}
