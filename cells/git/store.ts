/** Hosted repositories, as one instance of the git service reads and changes them. docs/git-storage.md has the design. */
import { createReadStream } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { MINUTE_MS } from '../../protocol/core/time.ts';
import type { RefUpdate } from '../../protocol/git/refs.ts';
import type { Cell } from '../platform/cell.ts';
import type { RepositoryKey } from './core/bucket.ts';
import { addUsage } from './core/usage.ts';
import { DiskCache } from './disk/cache.ts';
import type { LocalCopy, Refs } from './disk/cached-copy.ts';
import { announce } from './log/announce.ts';
import { bytesOf, pushesIn } from './log/entry.ts';
import type { RefLog } from './log/ref-log.ts';
import { receivePush } from './receive/push.ts';
import type { Gate, PushOutcome, PushRequest, StoredRepository } from './receive/request.ts';
import { collect } from './upkeep/collect.ts';
import { compact } from './upkeep/compact.ts';
import { needsCompaction } from './upkeep/plan.ts';
import { Repacker } from './upkeep/repacker.ts';
import { type Verification, verify } from './upkeep/verify.ts';

export type { Gate, LocalCopy, PushOutcome, PushRequest, StoredRepository, Verification };

type WriteRequest = Pick<PushRequest, 'id' | 'pusher' | 'allowance' | 'signal'> & { atomic?: boolean };

export class GitStore implements AsyncDisposable {
  readonly #cell: Cell;
  readonly #gate?: Gate;
  readonly #cache: DiskCache;
  readonly #repacker: Repacker;
  readonly #polling: NodeJS.Timeout;
  readonly #background = new Set<Promise<void>>();

  constructor(cell: Cell, cacheDir: string, { gate }: { gate?: Gate } = {}) {
    this.#cell = cell;
    this.#gate = gate;
    this.#cache = new DiskCache(cell, cacheDir, gate);
    this.#repacker = new Repacker(cell, this.#cache);
    this.#polling = setInterval(() => this.serveRequests(), MINUTE_MS).unref();
  }

  /** With every push that was acknowledged before the call. It needs no disk. */
  async readRefs(repository: RepositoryKey): Promise<Refs> {
    await using used = this.#cache.use(repository);
    const { sequence, refs } = await used.copy.log.read();
    return { sequence, refs };
  }

  /** With every push that was acknowledged before the call. */
  async open(repository: StoredRepository, signal?: AbortSignal): Promise<LocalCopy> {
    await using held = new AsyncDisposableStack();
    const { copy } = held.use(this.#cache.use(repository));
    await copy.log.read();
    return await copy.open(repository.defaultBranch, held, { signal });
  }

  /** The one way to change a ref. What it reports as done is durable. If it throws, the push may or may not commit. */
  async push(repository: StoredRepository, request: PushRequest): Promise<PushOutcome> {
    await using used = this.#cache.use(repository);
    try {
      return await receivePush(used.copy, repository, request, this.#gate);
    } finally {
      this.#followUp(used.copy.log);
    }
  }

  /** `make` runs git on the repository as it is now. Its updates are pushed with the objects that it has made. */
  async write(
    repository: StoredRepository,
    { atomic = true, ...request }: WriteRequest,
    make: (copy: LocalCopy) => Promise<RefUpdate[]>,
  ): Promise<PushOutcome> {
    await using used = this.#cache.use(repository);
    await using scratch = used.copy.scratch();
    await using held = new AsyncDisposableStack();
    await used.copy.log.read();
    await using copy = await used.copy.open(repository.defaultBranch, held, {
      scratch,
      signal: request.signal,
    });
    const updates = await make(copy);
    if (updates.length === 0) return { results: [] };
    const made = await scratch.pack(request.signal);
    await using pack = made === undefined ? undefined : createReadStream(made);
    return await this.push(repository, { ...request, updates, atomic, options: [], pack });
  }

  /** Replays the whole ref log, downloads every pack and runs `git fsck`. It also repairs this instance's copy. */
  async verify(repository: RepositoryKey, signal?: AbortSignal): Promise<Verification> {
    await using used = this.#cache.use(repository);
    return await verify(used.copy, signal);
  }

  /** Now, whether it is due or not. False if another was first. */
  async compact(repository: RepositoryKey): Promise<boolean> {
    await using used = this.#cache.use(repository);
    return await compact(used.copy);
  }

  /** Drops unreachable objects now, whether that is due or not. False if it was overtaken. */
  async collect(repository: RepositoryKey): Promise<boolean> {
    await using used = this.#cache.use(repository);
    return await collect(used.copy);
  }

  /** Begins the compactions and collections that the storage worker has asked for, as it does by itself each minute. */
  serveRequests(): void {
    this.#later(() => this.#repacker.serveRequests());
  }

  /** Waits for what goes on in the background: announcements, counts and compactions. */
  async idle(): Promise<void> {
    while (this.#background.size > 0) await Promise.all(this.#background);
  }

  /** A compaction that is under way is left to another instance. */
  async close(): Promise<void> {
    clearInterval(this.#polling);
    this.#repacker.stop();
    await this.idle();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #followUp(log: RefLog): void {
    const { cell, repository } = log;
    const entries = log.takeWritten();
    const bytes = bytesOf(entries.flatMap(pushesIn).flatMap(({ pack }) => pack ?? []));
    for (const entry of entries) this.#later(() => announce(cell, repository, entry), repository);
    if (bytes > 0) this.#later(() => addUsage(cell, repository, bytes), repository);
    if (needsCompaction(log.known, cell.settings.git))
      this.#later(() => this.#repacker.repack(repository), repository);
  }

  /** After the caller has had its answer. The sweeper or the next upkeep makes good what fails. */
  #later(work: () => Promise<unknown>, repository?: RepositoryKey): void {
    const done = setImmediate()
      .then(work)
      .catch((error: unknown) =>
        this.#cell.log.error('background work on a repository failed', { ...repository, error }),
      )
      .then(() => void this.#background.delete(done));
    this.#background.add(done);
  }
}
