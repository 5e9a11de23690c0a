import { LIMITS } from '../protocol/limits.ts';
import type { LogChunk, LogEntry } from '../protocol/logs.ts';
import type { LogSink } from './execution.ts';

/** Leaves room for the chunk's own braces and number. */
const CHUNK_BYTES = LIMITS.logChunkBytes - 64;
/** JSON spends at most six bytes on a character, so an entry of this length fits any chunk. */
const ENTRY_CHARACTERS = Math.floor(CHUNK_BYTES / 8);
/** How many chunks may wait before steps are made to. */
const BACKLOG = 8;

/** Cuts a job's log into numbered chunks, and holds each until the cell has it. */
export class LogQueue implements LogSink {
  readonly #onDue: () => void;
  readonly #sealed: LogChunk[] = [];
  #open: LogEntry[] = [];
  #openBytes = 0;
  #openedAt = 0;
  #sequence = 0;
  #discarding = false;
  #room: PromiseWithResolvers<void> | undefined;

  /** `onDue` is called whenever `dueAt` may have moved forward. */
  constructor(onDue: () => void) {
    this.#onDue = onDue;
  }

  write(entry: LogEntry): void {
    if (this.#discarding) return;
    for (const text of pieces(entry.text)) {
      const piece = { ...entry, text };
      const bytes = Buffer.byteLength(JSON.stringify(piece)) + 1;
      if (this.#openBytes + bytes > CHUNK_BYTES) this.#seal();
      this.#openBytes += bytes;
      if (this.#open.push(piece) > 1) continue;
      this.#openedAt = performance.now();
      this.#onDue();
    }
  }

  get full(): boolean {
    return this.#sealed.length >= BACKLOG;
  }

  async room(): Promise<void> {
    if (!this.full) return;
    this.#room ??= Promise.withResolvers();
    await this.#room.promise;
  }

  /** How many chunks it would take to send everything written so far. */
  get length(): number {
    return this.#sealed.length + Math.min(1, this.#open.length);
  }

  /** When the next chunk must go, on the monotonic clock. */
  dueAt(flushMs: number): number {
    if (this.#sealed.length > 0) return 0;
    return this.#open.length > 0 ? this.#openedAt + flushMs : Number.POSITIVE_INFINITY;
  }

  /** The same chunk until it is acknowledged: the cell drops a repeat, so a repeat must hold nothing new. */
  next(): LogChunk | undefined {
    if (this.#sealed.length === 0 && this.#open.length > 0) this.#seal();
    return this.#sealed[0];
  }

  acknowledge(): void {
    this.#sealed.shift();
    if (this.full) return;
    this.#room?.resolve();
    this.#room = undefined;
  }

  /** Nobody will take the log any more, so nothing must wait for that. */
  discard(): void {
    this.#discarding = true;
    this.#open = [];
    this.#sealed.length = 0;
    this.acknowledge();
  }

  #seal(): void {
    this.#sealed.push({ sequence: this.#sequence++, entries: this.#open });
    this.#open = [];
    this.#openBytes = 0;
  }
}

/** Cuts at a line break where there is one, and never inside a surrogate pair. */
function* pieces(text: string): Generator<string> {
  let rest = text;
  while (rest.length > ENTRY_CHARACTERS) {
    const lineEnd = rest.lastIndexOf('\n', ENTRY_CHARACTERS);
    const splitsPair = (rest.codePointAt(ENTRY_CHARACTERS - 1) ?? 0) > 0xffff;
    const cut = lineEnd >= 0 ? lineEnd : ENTRY_CHARACTERS - Number(splitsPair);
    yield rest.slice(0, cut);
    rest = rest.slice(lineEnd >= 0 ? cut + 1 : cut);
  }
  yield rest;
}
