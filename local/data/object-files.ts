/** The bytes of objects. Each file is written once, under a random name, so that no key ever becomes a path. */
import { createHash, randomBytes } from 'node:crypto';
import { createReadStream, readdirSync, rmSync, statSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { damaged } from './faults.ts';
import type { Losses } from './losses.ts';

export interface ObjectFile {
  name: string;
  bytes: number;
  md5: string;
  /** While the file has this time, a start need not read it. */
  modifiedMs: number;
}

export type Bytes = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

const NAME = /^[0-9a-f]{32}$/;
const READ_BYTES = 64 * 1024;

export class ObjectFiles {
  readonly #folder: string;
  readonly #flush: boolean;
  /** The reads under way, each with its end. */
  readonly #reads = new Map<Set<string>, Promise<void>>();

  constructor(folder: string, { flush }: { flush: boolean }) {
    this.#folder = folder;
    this.#flush = flush;
  }

  /** Leaves no file behind if `content` or the disk fails. */
  async write(content: Bytes): Promise<ObjectFile> {
    const name = randomBytes(16).toString('hex');
    try {
      await using file = await open(this.#pathOf(name), 'wx', 0o600);
      const md5 = createHash('md5');
      for await (const chunk of content) {
        md5.update(chunk);
        await file.writeFile(chunk);
      }
      if (this.#flush) {
        await using folder = await open(this.#folder, 'r');
        await Promise.all([file.sync(), folder.sync()]);
      }
      const { size: bytes, mtimeMs: modifiedMs } = await file.stat();
      return { name, bytes, md5: md5.digest('hex'), modifiedMs };
    } catch (error) {
      await rm(this.#pathOf(name), { force: true });
      throw error;
    }
  }

  /** The bytes from `start` up to `end` of the files, laid end to end. They stay until the stream closes. */
  read(files: ObjectFile[], start: number, end: number): Readable {
    const stream = Readable.from(this.#slices(files, start, end), { objectMode: false });
    const names = new Set(files.map(({ name }) => name));
    const closed = new Promise<void>((resolve) => stream.once('close', resolve));
    this.#reads.set(
      names,
      closed.then(() => void this.#reads.delete(names)),
    );
    return stream;
  }

  /** Waits for those who are reading them. */
  async remove(files: ObjectFile[]): Promise<void> {
    const reads = [...this.#reads].filter(([names]) => files.some(({ name }) => names.has(name)));
    await Promise.all(reads.map(([, ended]) => ended));
    for (const { name } of files) await rm(this.#pathOf(name), { force: true });
  }

  /** Returns it with its present time, which a copy of the folder changes. Nothing if it has lost what was written. */
  async check(file: ObjectFile, owner: string, losses: Losses): Promise<ObjectFile | undefined> {
    const path = this.#pathOf(file.name);
    const lost = (problem: string) => void losses.report(`${path}, which holds ${owner},`, problem);
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found) return lost('is missing');
    if (found.size !== file.bytes) return lost(`has ${found.size} bytes of ${file.bytes}`);
    if (found.mtimeMs === file.modifiedMs) return file;
    const md5 = createHash('md5');
    for await (const chunk of createReadStream(path)) md5.update(chunk);
    if (md5.digest('hex') !== file.md5) return lost('is garbled');
    return { ...file, modifiedMs: found.mtimeMs };
  }

  /** A crash leaves files that were not yet listed, or no longer. */
  removeAllBut(listed: Set<string>): void {
    for (const name of readdirSync(this.#folder))
      if (NAME.test(name) && !listed.has(name)) rmSync(this.#pathOf(name));
  }

  async *#slices(files: ObjectFile[], start: number, end: number): AsyncGenerator<Buffer> {
    let offset = 0;
    for (const { name, bytes } of files) {
      let from = Math.max(0, start - offset);
      const to = Math.min(bytes, end - offset);
      offset += bytes;
      if (from >= to) continue;
      await using file = await open(this.#pathOf(name));
      while (from < to) {
        const piece = Buffer.allocUnsafe(Math.min(to - from, READ_BYTES));
        const { bytesRead } = await file.read(piece, { position: from });
        if (bytesRead === 0) throw damaged(this.#pathOf(name), 'is cut short');
        from += bytesRead;
        yield piece.subarray(0, bytesRead);
      }
    }
  }

  #pathOf(name: string): string {
    return join(this.#folder, name);
  }
}
