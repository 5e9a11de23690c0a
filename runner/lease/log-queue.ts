import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { linesIn } from '../../protocol/ci/log-lines.ts';
import type { LogChunk, LogEntry } from '../../protocol/ci/logs.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import type { LogSink } from '../core/execution.ts';
import { LogAllowance, type LogLimits } from './log-allowance.ts';
import type { LogJournal } from './log-journal.ts';
import { LogSpool } from './log-spool.ts';

/** Leaves room for the brackets. */
const CHUNK_BYTES = LIMITS.logChunkBytes - 64;
/** JSON spends at most six bytes on a character, so an entry of this length fits any chunk. */
const ENTRY_CHARACTERS = Math.floor(CHUNK_BYTES / 8);
/** How many full chunks may be at the compressor before steps are made to wait. */
const PACKING = 4;
/** Small enough for a slow uplink to send within a heartbeat's time-out. */
const BACKLOG_LOT = { chunks: LIMITS.packedChunks, bytes: 1.5 * 1024 ** 2 };
/** One trip to the thread pool for each chunk. */
const GZIP = { level: 1, chunkSize: LIMITS.logChunkBytes / 2 };

interface LogQueueOptions {
  /** For the spool. */
  folder: string;
  /** Called whenever `dueAt` may have moved forward. */
  onDue(): void;
  limits?: LogLimits;
  journal?: LogJournal;
}

/**
 * Cuts a job's log into numbered chunks, and holds each until the cell has it. Full chunks are compressed and
 * spooled, so a step never waits for the network, and they go several to a heartbeat.
 */
export class LogQueue implements LogSink {
  readonly #onDue: () => void;
  readonly #spool: LogSpool;
  readonly #allowance: LogAllowance;
  readonly #journal: LogJournal | undefined;
  #open = emptyChunk();
  #packing = 0;
  #packed: Promise<void> = Promise.resolve();
  #sending: LogChunk | undefined;
  #sequence = 0;
  #sentAt = performance.now();
  #discarding = false;
  #room: PromiseWithResolvers<void> | undefined;

  constructor({ folder, onDue, limits, journal }: LogQueueOptions) {
    this.#journal = journal;
    this.#onDue = onDue;
    this.#spool = new LogSpool(folder);
    this.#allowance = new LogAllowance(limits);
  }

  write(entry: LogEntry): void {
    if (this.#discarding) return;
    for (const piece of pieces(entry))
      for (const admitted of this.#allowance.admit(piece)) this.#append(admitted);
  }

  get full(): boolean {
    return !this.#discarding && (this.#packing >= PACKING || this.#spool.overflowing);
  }

  async room(): Promise<void> {
    if (!this.full) return;
    this.#room ??= Promise.withResolvers();
    await this.#room.promise;
  }

  /** Whether there is more to send than the open chunk. */
  get backlog(): boolean {
    return this.#sending !== undefined || this.#packing + this.#spool.length > 0;
  }

  /** When the next chunk must go, on the monotonic clock. After a silence of `flushMs`, that is at once. */
  dueAt(flushMs: number): number {
    if (this.backlog) return 0;
    return this.#open.entries.length > 0 ? this.#sentAt + flushMs : Number.POSITIVE_INFINITY;
  }

  /** The same until it is acknowledged: the cell drops a repeat, so a repeat must hold nothing new. */
  async next(): Promise<LogChunk | undefined> {
    if (this.#sending) return this.#sending;
    while (this.#packing > 0 && this.#spool.length === 0) await this.#packed;
    const sequence = this.#sequence;
    if (this.#spool.length > 0) {
      this.#sending = { sequence, packed: this.#spool.take(BACKLOG_LOT) };
      this.#sequence += this.#sending.packed.length;
      this.#offerRoom();
    } else if (this.#open.entries.length > 0) {
      this.#sending = { sequence, entries: this.#open.entries };
      this.#sequence++;
      this.#journal?.endChunk();
      this.#open = emptyChunk();
    }
    this.#sentAt = performance.now();
    return this.#sending;
  }

  acknowledge(): void {
    this.#journal?.forgetBefore(this.#sequence);
    this.#sending = undefined;
  }

  /** Nobody will take the log any more, so nothing must wait for that. */
  discard(): void {
    this.#discarding = true;
    this.#open = emptyChunk();
    this.#sending = undefined;
    this.#spool.close();
    this.#journal?.close();
    this.#offerRoom();
  }

  #append(entry: LogEntry): void {
    const json = JSON.stringify(entry);
    const [bytes, lines] = [Buffer.byteLength(json) + 1, linesIn(entry.text)];
    this.#allowance.spend(bytes, lines);
    if (this.#open.bytes + bytes > CHUNK_BYTES) this.#seal();
    this.#journal?.append(json);
    const open = this.#open;
    open.json.push(json);
    open.bytes += bytes;
    open.lines += lines;
    if (open.entries.push(entry) === 1) this.#onDue();
  }

  #seal(): void {
    const { json, lines } = this.#open;
    const bytes = Buffer.from(`[${json.join(',')}]`);
    this.#open = emptyChunk();
    this.#journal?.endChunk();
    this.#packing++;
    this.#packed = Promise.all([promisify(gzip)(bytes, GZIP), this.#packed]).then(([packed]) => {
      // A copy, since the result is a slice of zlib's larger buffer.
      if (!this.#discarding) this.#spool.push({ lines, bytes: bytes.length }, Buffer.from(packed));
      this.#packing--;
      this.#offerRoom();
    });
  }

  #offerRoom(): void {
    if (this.full) return;
    this.#room?.resolve();
    this.#room = undefined;
  }
}

function emptyChunk(): { entries: LogEntry[]; json: string[]; bytes: number; lines: number } {
  return { entries: [], json: [], bytes: 0, lines: 0 };
}

/** Cuts at a line break where there is one, and never inside a surrogate pair. */
function* pieces(entry: LogEntry): Generator<LogEntry> {
  let rest = entry.text;
  while (rest.length > ENTRY_CHARACTERS) {
    const lineEnd = rest.lastIndexOf('\n', ENTRY_CHARACTERS);
    const splitsPair = (rest.codePointAt(ENTRY_CHARACTERS - 1) ?? 0) > 0xffff;
    const cut = lineEnd >= 0 ? lineEnd : ENTRY_CHARACTERS - Number(splitsPair);
    yield { ...entry, text: rest.slice(0, cut), unfinished: lineEnd < 0 || undefined };
    rest = rest.slice(lineEnd >= 0 ? cut + 1 : cut);
  }
  yield { ...entry, text: rest };
}
