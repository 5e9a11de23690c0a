import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { handBackJob } from '../../protocol/ci/machines.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { guardLog, releaseLog } from '../processes/watchdog.ts';

/**
 * A copy on disk of the log that the cell has not acknowledged, for the watchdog to send if the runner dies. Each
 * chunk is a file that is named by its sequence number, with an entry's JSON on each line. Entries are masked
 * before they get here, and the lease's token is never written to disk.
 *
 * It is only a safety net, so no failure of the disk or of a step's making reaches the job.
 */
export class LogJournal {
  readonly #folder: string;
  readonly #cell: { url: string; token: string };
  #guarded = false;
  /** The chunks from `#oldest` to `#newest` have files. */
  #oldest = 0;
  #newest = 0;
  #file: number | 'failed' | undefined;

  constructor(workDir: string, cell: { url: string; token: string }) {
    this.#folder = join(workDir, `log-${randomUUID()}`);
    this.#cell = cell;
  }

  append(json: string): void {
    if (this.#file === 'failed') return;
    try {
      this.#file ??= this.#open();
      appendFileSync(this.#file, `${json}\n`);
    } catch {
      // The cell refuses what follows a missing chunk, and would not notice one that lacks some lines.
      this.#closeFile();
      this.#file = 'failed';
      remove(this.#pathOf(this.#newest));
    }
  }

  /** Further entries belong to the next chunk. */
  endChunk(): void {
    this.#closeFile();
    this.#newest++;
  }

  /** The cell has every chunk before this one. */
  forgetBefore(sequence: number): void {
    for (; this.#oldest < sequence; this.#oldest++) remove(this.#pathOf(this.#oldest));
  }

  close(): void {
    this.#closeFile();
    if (!this.#guarded) return;
    releaseLog(this.#folder);
    remove(this.#folder);
  }

  #open(): number {
    if (!this.#guarded) {
      const { url, token } = this.#cell;
      const [heartbeatUrl, handBackUrl] = [url + heartbeat.path, url + handBackJob.path];
      guardLog({ folder: this.#folder, token, heartbeatUrl, handBackUrl });
      this.#guarded = true;
    }
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return openSync(this.#pathOf(this.#newest), 'wx', 0o600);
  }

  #closeFile(): void {
    if (typeof this.#file === 'number') closeSync(this.#file);
    this.#file = undefined;
  }

  #pathOf(sequence: number): string {
    return join(this.#folder, String(sequence));
  }
}

function remove(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    // At worst the watchdog sends a chunk again, and the cell drops it.
  }
}
