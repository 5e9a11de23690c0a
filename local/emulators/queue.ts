/**
 * One SQS queue's messages: which is delivered next, and to whom. This is all in memory. Whoever held a message ends with
 * the process, so after a restart every message is there to be received again.
 */

import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';

/** What is stored of a message. */
export interface Message {
  id: string;
  queue: string;
  body: string;
  attributes?: object;
  group?: string;
  deduplicationId?: string;
  sentAt: number;
  delayedUntil: number;
}

export interface Entry {
  /** Its key in the store. */
  key: string;
  message: Message;
  visibleAt: number;
  receives: number;
  firstReceivedAt?: number;
  /** The latest. */
  receipt?: string;
  /** Its latest receive does not count towards the dead-letter queue. */
  excused?: boolean;
}

export class Queue {
  readonly fifo: boolean;
  /** By the message's id, in the order of delivery. */
  readonly #entries = new Map<string, Entry>();
  /** Long polls, the oldest first. */
  readonly #polls = new Set<() => void>();
  #timer: NodeJS.Timeout | undefined;

  constructor(fifo: boolean) {
    this.fifo = fifo;
  }

  add(key: string, message: Message): void {
    this.#entries.set(message.id, { key, message, visibleAt: message.delayedUntil, receives: 0 });
    this.wake();
  }

  remove({ message }: Entry): void {
    this.#entries.delete(message.id);
    this.wake();
  }

  entries(): IteratorObject<Entry> {
    return this.#entries.values();
  }

  find(receipt: string): Entry | undefined {
    const entry = this.#entries.get(receipt.split('/')[0] ?? '');
    return entry?.receipt === receipt ? entry : undefined;
  }

  /** What could be received now. Of a FIFO queue's group, that is its oldest message alone. */
  visible(): IteratorObject<Entry> {
    const now = Date.now();
    return this.#candidates().filter(({ visibleAt }) => visibleAt <= now);
  }

  markReceived(entry: Entry, hiddenMs: number): void {
    const { id } = entry.message;
    if (!entry.excused) entry.receives++;
    entry.excused = false;
    entry.firstReceivedAt ??= Date.now();
    entry.receipt = `${id}/${randomUUID()}`;
    entry.visibleAt = Date.now() + hiddenMs;
    // One that comes back waits behind those that have not had their turn.
    if (!this.fifo && this.#entries.delete(id)) this.#entries.set(id, entry);
  }

  /** Until a message may be there, `ms` have passed, or the caller has gone. */
  async wait(ms: number, gone: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    using _timer = setTimeout(resolve, ms);
    using _listener = addAbortListener(gone, () => resolve());
    this.#polls.add(resolve);
    this.wake();
    await promise;
    this.#polls.delete(resolve);
  }

  /** As on SQS, a message ends one long poll, and not all. That poll calls this again once it has taken its share. */
  wake(): void {
    clearTimeout(this.#timer);
    const [poll] = this.#polls;
    if (!poll) return;
    if (this.visible().some(() => true)) {
      poll();
      return;
    }
    const next = this.#candidates().reduce(
      (soonest, { visibleAt }) => Math.min(soonest, visibleAt),
      Infinity,
    );
    if (next < Infinity) this.#timer = setTimeout(() => this.wake(), next - Date.now()).unref();
  }

  *#candidates(): Generator<Entry> {
    const groups = new Set<string | undefined>();
    for (const entry of this.#entries.values()) {
      if (!groups.has(entry.message.group)) yield entry;
      if (this.fifo) groups.add(entry.message.group);
    }
  }
}
