import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { PackedChunk } from '../../protocol/ci/logs.ts';

const MEMORY_BYTES = 4 * 1024 * 1024;

type Waiting = Omit<PackedChunk, 'gzip'> & { length: number } & (
    | { gzip: Buffer }
    | { file: number; at: number }
  );

/** Packed chunks that wait to be sent, in order: some in memory, and the rest in a file that has no name. */
export class LogSpool {
  readonly #folder: string;
  readonly #waiting: Waiting[] = [];
  #inMemory = 0;
  #file: number | undefined;
  #fileEnd = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get length(): number {
    return this.#waiting.length;
  }

  /** The disk takes no more, so the steps have to wait for the network after all. */
  get overflowing(): boolean {
    return this.#inMemory > MEMORY_BYTES;
  }

  push(size: Omit<PackedChunk, 'gzip'>, gzip: Buffer): void {
    const place = this.#inMemory + gzip.length > MEMORY_BYTES ? this.#write(gzip) : undefined;
    if (!place) this.#inMemory += gzip.length;
    this.#waiting.push({ ...size, length: gzip.length, ...(place ?? { gzip }) });
  }

  /** The oldest, and as many more as fit. */
  take(most: { chunks: number; bytes: number }): PackedChunk[] {
    let total = 0;
    const beyond = this.#waiting.findIndex(({ length }, n) => {
      total += length;
      return n === most.chunks || (n > 0 && total > most.bytes);
    });
    const taken = this.#waiting.splice(0, beyond < 0 ? Infinity : beyond).map((each) => ({
      lines: each.lines,
      bytes: each.bytes,
      gzip: this.#read(each).toString('base64'),
    }));
    if (this.#waiting.length === 0) this.#fileEnd = 0;
    return taken;
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    [this.#file, this.#inMemory, this.#waiting.length] = [undefined, 0, 0];
  }

  #write(gzip: Buffer): { file: number; at: number } | undefined {
    try {
      this.#file ??= openNameless(this.#folder);
      if (writeSync(this.#file, gzip, 0, gzip.length, this.#fileEnd) < gzip.length) return undefined;
    } catch {
      return undefined;
    }
    this.#fileEnd += gzip.length;
    return { file: this.#file, at: this.#fileEnd - gzip.length };
  }

  #read(waiting: Waiting): Buffer {
    if ('gzip' in waiting) {
      this.#inMemory -= waiting.length;
      return waiting.gzip;
    }
    const gzip = Buffer.alloc(waiting.length);
    readSync(waiting.file, gzip, 0, gzip.length, waiting.at);
    return gzip;
  }
}

/** It goes with its last descriptor, however the runner ends. */
function openNameless(folder: string): number {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `log-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}
