/**
 * Flushes SQLite's log, off the thread, and once for all the commits that are waiting.
 *
 * A log that has lost its tail looks to SQLite like a crash in mid-write, and it drops the rest without a word. So after
 * each flush, a second file gets the number of commits, and a database with fewer has lost some. That file needs no flush:
 * a power cut can only leave it behind the database, never ahead.
 */
import { existsSync, readFileSync, writeSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { flushFolder, replaceFile } from './flush.ts';
import type { Losses } from './losses.ts';

const COUNT = 'acknowledged';

/** Always of one length, so that it is overwritten in place and within one sector. */
function lineFor(commits: number): string {
  const digits = String(commits).padStart(16, '0');
  return `${digits} ${crc32(digits).toString(16).padStart(8, '0')}\n`;
}

export function readAcknowledged(folder: string, losses: Losses): number {
  const file = join(folder, COUNT);
  const line = existsSync(file) ? readFileSync(file, 'latin1') : undefined;
  const commits = Number.parseInt(line ?? '', 10);
  if (line === lineFor(commits)) return commits;
  const problem = line === undefined ? 'is missing' : 'is cut short or garbled';
  losses.report(file, `${problem}, so lost writes would go unnoticed`);
  return 0;
}

export class CommitFlusher {
  readonly #log: FileHandle;
  readonly #count: FileHandle;
  readonly #committed: () => number;
  #acknowledged: number;
  #underWay: Promise<void> | undefined;
  #failure: Error | undefined;

  static async open(
    folder: string,
    log: string,
    acknowledged: number,
    committed: () => number,
  ): Promise<CommitFlusher> {
    const count = join(folder, COUNT);
    if (acknowledged === 0) replaceFile(count, lineFor(0));
    // SQLite has just made the log.
    flushFolder(folder);
    return new CommitFlusher(await open(log, 'r+'), await open(count, 'r+'), acknowledged, committed);
  }

  private constructor(log: FileHandle, count: FileHandle, acknowledged: number, committed: () => number) {
    this.#log = log;
    this.#count = count;
    this.#acknowledged = acknowledged;
    this.#committed = committed;
  }

  async flushed(): Promise<void> {
    const wanted = this.#committed();
    while (this.#acknowledged < wanted) {
      this.#underWay ??= this.#flush().finally(() => {
        this.#underWay = undefined;
      });
      await this.#underWay;
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#underWay]);
    await Promise.all([this.#log.close(), this.#count.close()]);
  }

  async #flush(): Promise<void> {
    // The kernel may have dropped what it could not write, and would report success for a second try.
    if (this.#failure) throw this.#failure;
    const commits = this.#committed();
    await this.#log.datasync().catch((cause: Error) => {
      this.#failure = new Error(`the disk failed to flush (${cause.message}). Check it, and start again`);
      throw this.#failure;
    });
    writeSync(this.#count.fd, lineFor(commits), 0);
    this.#acknowledged = commits;
  }
}
