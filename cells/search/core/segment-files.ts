/** The segments on this instance's disk. They are copies of the bucket's, and the least recently used make room. */
import { createHash, type Hash, randomUUID } from 'node:crypto';
import { createWriteStream, rmSync, statSync } from 'node:fs';
import { mkdir, mkdtempDisposable, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ApiError } from '../../../protocol/core/errors.ts';
import { HOUR_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import { gitObjects } from '../../git/core/bucket.ts';
import { readLargeFile } from '../../git/disk/transfer.ts';
import type { Cell } from '../../platform/cell.ts';
import { IndexDamaged, type Segment } from '../engine.ts';
import { newSegmentName, segmentKey } from './bucket.ts';
import { KeyedLimit, unlessAborted } from './waiting.ts';

/** So that removed code does not linger on a disk with room to spare. */
const IDLE_MS = 24 * HOUR_MS;
/** The SDK's time-out ends with the headers. */
const STALL_MS = MINUTE_MS;
const DOWNLOADS_PER_TENANT = 4;
/** Each push leaves a few small files that nobody reads again. Counting them as larger bounds their number. */
const LEAST_BYTES = 256 * 1024;

interface Copy {
  /** Never used again, so that a thread may keep the file open by its path. */
  path: string;
  bytes: number;
  users: number;
  usedAt: number;
  ready: Promise<void>;
  /** What the file system said of it when it was checked. Absent until then. */
  stamp?: string;
}

export class SegmentFiles {
  readonly #cell: Cell;
  readonly #dir: string;
  /** By key in the bucket, in the order of their last use. */
  readonly #copies = new Map<string, Copy>();
  readonly #downloads = new KeyedLimit(DOWNLOADS_PER_TENANT);
  readonly #closing = new AbortController();
  #bytes = 0;

  /** It empties `dir`. */
  constructor(cell: Cell, dir: string) {
    this.#cell = cell;
    this.#dir = dir;
    rmSync(dir, { recursive: true, force: true });
  }

  /** The files stay until `work` has ended. A download outlasts a caller who gives up, for the sake of the next. */
  async use<T>(
    tenant: string,
    segments: Segment[],
    signal: AbortSignal,
    work: (paths: string[]) => Promise<T>,
  ): Promise<T> {
    using held = new DisposableStack();
    const copies = segments.map((segment) =>
      held.adopt(this.#hold(tenant, segment), (copy) => void copy.users--),
    );
    await unlessAborted(Promise.all(copies.map(({ ready }) => ready)), signal);
    try {
      return await work(copies.map(({ path }) => path));
    } catch (error) {
      // The disk may have changed a byte and left no other trace.
      if (isCorruption(error)) for (const copy of copies) copy.stamp = 'suspect';
      throw error;
    }
  }

  /** Stores the file that `make` writes. It may keep other files beside that one while it works. */
  async write(tenant: string, signal: AbortSignal, make: (path: string) => Promise<void>): Promise<Segment> {
    await this.#makeFolder();
    await using scratch = await mkdtempDisposable(join(this.#dir, 'scratch-'));
    const made = join(scratch.path, 'segment');
    await make(made);
    const [name, hash] = [newSegmentName(this.#cell), createHash('sha256')];
    const key = segmentKey(tenant, name);
    const content = hashed(readLargeFile(made, signal), hash);
    await gitObjects(this.#cell).upload(key, Readable.from(content));
    const bytes = statSync(made).size;
    await this.#add(key, bytes, (path) => rename(made, path)).ready;
    return { name, bytes, sha256: hash.digest('hex') };
  }

  /** Deletes the copies that have not been used for a day, and as many more as it takes to make room for `bytes`. */
  evict(bytes = 0): boolean {
    const { clock, settings } = this.#cell;
    const hasRoom = () => this.#bytes + bytes <= settings.search.cacheBytes;
    for (const [key, copy] of this.#copies) {
      if (hasRoom() && clock.now() - copy.usedAt < IDLE_MS) break;
      if (copy.users === 0 && copy.stamp) this.#discard(key, copy);
    }
    return hasRoom();
  }

  /** For segments that the index no longer has. Those in use are left to `evict`. */
  forget(tenant: string, segments: Segment[]): void {
    for (const key of segments.map(({ name }) => segmentKey(tenant, name))) {
      const copy = this.#copies.get(key);
      if (copy?.users === 0 && copy.stamp) this.#discard(key, copy);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([...this.#copies.values()].map(({ ready }) => ready));
  }

  /** Each time, since somebody may have deleted it to make room. */
  async #makeFolder(): Promise<void> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
  }

  #hold(tenant: string, segment: Segment): Copy {
    const key = segmentKey(tenant, segment.name);
    const known = this.#copies.get(key);
    if (known?.stamp && known.stamp !== stampOf(known.path)) this.#discard(key, known);
    const copy =
      this.#copies.get(key) ??
      this.#add(key, segment.bytes, (path) =>
        this.#downloads.run(tenant, () => this.#download(key, segment, path)),
      );
    this.#copies.delete(key);
    this.#copies.set(key, copy);
    copy.users++;
    copy.usedAt = this.#cell.clock.now();
    return copy;
  }

  #add(key: string, size: number, fill: (path: string) => Promise<void>): Copy {
    const bytes = Math.max(size, LEAST_BYTES);
    if (!this.evict(bytes))
      throw new ApiError('unavailable', 'search has no room on its disk just now. Try again');
    const path = join(this.#dir, randomUUID());
    const copy: Copy = { path, bytes, users: 0, usedAt: this.#cell.clock.now(), ready: fill(path) };
    copy.ready.then(
      () => Object.assign(copy, { stamp: stampOf(path) }),
      () => this.#discard(key, copy),
    );
    this.#copies.set(key, copy);
    this.#bytes += bytes;
    return copy;
  }

  #discard(key: string, { path, bytes }: Copy): void {
    this.#copies.delete(key);
    this.#bytes -= bytes;
    rm(path, { force: true }).catch((error: unknown) =>
      this.#cell.log.error('a segment stays on the disk', { path, error }),
    );
  }

  async #download(key: string, { sha256 }: Segment, path: string): Promise<void> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    await this.#makeFolder();
    const found = await gitObjects(this.#cell).stream(key);
    if (!found) throw new IndexDamaged(`${key} is missing`);
    const { body, bytes } = found;
    using stall = setTimeout(() => body.destroy(new Error(`the download of ${key} stalled`)), STALL_MS);
    const [hash, file] = [createHash('sha256'), createWriteStream(path)];
    await pipeline(body, (chunks) => hashed(chunks, hash, stall), file, { signal });
    if (file.bytesWritten !== bytes) throw new Error(`the download of ${key} broke off`);
    if (hash.digest('hex') !== sha256) throw new IndexDamaged(`${key} does not have the hash that it had`);
  }
}

async function* hashed(
  chunks: AsyncIterable<Buffer>,
  hash: Hash,
  stall?: NodeJS.Timeout,
): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    stall?.refresh();
    hash.update(chunk);
    yield chunk;
  }
}

function stampOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
}

/** What SQLite and zstd say of bytes that they did not write. */
function isCorruption(error: unknown): boolean {
  return error instanceof Error && /malformed|corrupt|not a database|checksum/i.test(error.message);
}
