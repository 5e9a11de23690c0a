// GitHub's clients send an upload in pieces of any size and order, and tell its size and order last.
// S3 wants numbered parts of known length. So the pieces wait on disk, which also lets a part be sent again.
import { randomUUID } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { mkdir, open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Archive } from './stores.ts';

/** Larger buffers pile up between garbage collections. */
const BUFFER_BYTES = 256 * 1024;

interface Piece {
  path: string;
  bytes: number;
}

export class Spool {
  readonly #folder: string;
  readonly #maxBytes: number;
  readonly #pieces = new Map<string, Piece>();
  /** Of the pieces that are here or on their way. A piece that is sent again counts once. */
  readonly #announced = new Map<string, number>();

  constructor(parent: string, maxBytes: number) {
    this.#folder = join(parent, `upload-${randomUUID()}`);
    this.#maxBytes = maxBytes;
  }

  get names(): string[] {
    return [...this.#pieces.keys()];
  }

  /** A piece counts once it is whole. It then replaces any of the same name. */
  async receive(name: string, bytes: number, body: Readable): Promise<void> {
    this.#announced.set(name, bytes);
    if (this.#announced.values().reduce((sum, each) => sum + each) > this.#maxBytes) {
      throw new ApiError('too-large', `the upload is over its limit of ${this.#maxBytes} bytes`);
    }
    await mkdir(this.#folder, { recursive: true });
    const path = join(this.#folder, randomUUID());
    await using file = await open(path, 'w');
    try {
      // Each chunk only goes to the page cache, which takes less time than handing it to another thread.
      for await (const chunk of body) writeFileSync(file.fd, chunk);
      const { size } = await file.stat();
      if (size !== bytes) throw new ApiError('invalid', `a piece of ${bytes} bytes came with ${size}`);
    } catch (error) {
      await rm(path, { force: true });
      throw error;
    }
    this.#pieces.set(name, { path, bytes });
  }

  sizeOf(name: string): number {
    return this.#piece(name).bytes;
  }

  join(names: string[]): Archive {
    const pieces = names.map((name) => this.#piece(name));
    return {
      bytes: pieces.reduce((sum, { bytes }) => sum + bytes, 0),
      async *read(start, length) {
        let offset = 0;
        for (const { path, bytes } of pieces) {
          const [from, to] = [Math.max(0, start - offset), Math.min(bytes, start + length - offset)];
          if (from < to)
            yield* createReadStream(path, { start: from, end: to - 1, highWaterMark: BUFFER_BYTES });
          offset += bytes;
        }
      },
    };
  }

  discard(): Promise<void> {
    this.#pieces.clear();
    return rm(this.#folder, { recursive: true, force: true });
  }

  #piece(name: string): Piece {
    const piece = this.#pieces.get(name);
    if (!piece) throw new ApiError('invalid', `the piece "${name}" has not been uploaded`);
    return piece;
  }
}
