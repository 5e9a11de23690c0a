/** Files that are encrypted under a key from a passphrase. A file's name is authenticated with it, so none can stand in for another. */
import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import type * as z from 'zod';
import { messageOf } from '../../protocol/core/errors.ts';
import { BadInput } from '../core/bad-input.ts';

export const PRIVATE = { folder: 0o700, file: 0o600 } as const;

type Bytes = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

const [NONCE_BYTES, TAG_BYTES] = [12, 16];
/** It takes 128 MiB to try one passphrase. */
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 2 ** 28 };

export class Damaged extends BadInput {
  constructor(path: string, why: string) {
    super(`the export is damaged: ${path} ${why}`);
  }
}

/** A file is a nonce, its content under AES-256-GCM, and the tag. */
export class SealedFiles {
  readonly dir: string;
  readonly #key: Buffer;

  constructor(dir: string, passphrase: string, salt: Buffer) {
    this.dir = dir;
    this.#key = scryptSync(passphrase.normalize(), salt, 32, SCRYPT);
  }

  /** Returns the length of the content. */
  async write(name: string, content: Bytes): Promise<number> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce).setAAD(Buffer.from(name));
    let bytes = 0;
    async function* sealed() {
      yield nonce;
      for await (const chunk of content) {
        bytes += chunk.length;
        yield cipher.update(chunk);
      }
      yield Buffer.concat([cipher.final(), cipher.getAuthTag()]);
    }
    const path = join(this.dir, name);
    await mkdir(dirname(path), { recursive: true, mode: PRIVATE.folder });
    await pipeline(sealed, createWriteStream(path, { mode: PRIVATE.file, flush: true }));
    return bytes;
  }

  /** Damage is found only at the end, so nothing may rest on the content before then. */
  async *read(name: string): AsyncGenerator<Buffer> {
    const path = join(this.dir, name);
    const open = (nonce: Buffer) =>
      createDecipheriv('aes-256-gcm', this.#key, nonce, { authTagLength: TAG_BYTES }).setAAD(
        Buffer.from(name),
      );
    let decipher: ReturnType<typeof open> | undefined;
    // The last bytes that have been read, which may be the tag.
    let held = Buffer.alloc(0);
    for await (const chunk of chunksOf(path)) {
      held = Buffer.concat([held, chunk]);
      if (!decipher && held.length < NONCE_BYTES + TAG_BYTES) continue;
      const start = decipher ? 0 : NONCE_BYTES;
      decipher ??= open(held.subarray(0, NONCE_BYTES));
      yield decipher.update(held.subarray(start, -TAG_BYTES));
      held = held.subarray(-TAG_BYTES);
    }
    if (!decipher) throw new Damaged(path, 'is cut short');
    try {
      decipher.setAuthTag(held).final();
    } catch {
      throw new Damaged(path, 'has been changed or cut short');
    }
  }

  async writeJson(name: string, value: unknown): Promise<void> {
    await this.write(name, [gzipSync(JSON.stringify(value))]);
  }

  async readJson<T>(name: string, schema: z.ZodType<T>): Promise<T> {
    const parsed = schema.safeParse(JSON.parse(gunzipSync(await buffer(this.read(name))).toString()));
    if (parsed.success) return parsed.data;
    throw new BadInput('the export is from a newer release than this command. Upgrade Waggle first');
  }
}

export async function* chunksOf(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark: 512 * 1024 });
  } catch (error) {
    const isMissing = error instanceof Error && 'code' in error && error.code === 'ENOENT';
    throw new Damaged(path, isMissing ? 'is missing' : `cannot be read (${messageOf(error)})`);
  }
}

/** Cuts a stream into pieces of the given sizes. Each must be read to its end before the next is asked for. */
export async function* piecesOf(
  content: AsyncIterable<Buffer>,
  sizes: number[],
): AsyncGenerator<[index: number, piece: AsyncIterable<Buffer>]> {
  const source = content[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  async function* take(bytes: number) {
    for (let left = bytes; left > 0; ) {
      if (held.length === 0) {
        const next = await source.next();
        if (next.done) throw new Error('an object of the export is shorter than its label says');
        held = next.value;
      }
      const chunk = held.subarray(0, left);
      held = held.subarray(chunk.length);
      left -= chunk.length;
      yield chunk;
    }
  }
  try {
    for (const [index, bytes] of sizes.entries()) yield [index, take(bytes)];
    // The end of a sealed file is where its tag is checked.
    while (!(await source.next()).done);
  } finally {
    await source.return?.();
  }
}
