/** SQS's queues. Each change is stored first and then made in memory, so a write that fails changes nothing. */
import { randomUUID } from 'node:crypto';
import type { Section, Store } from '../data/store.ts';
import { type Entry, type Message, Queue } from './queue.ts';
import { AwsError } from './request.ts';

export interface QueueSettings {
  fifo: boolean;
  visibilitySeconds: number;
  deadLetters?: { queue: string; maxReceives: number };
}

export type Outgoing = Omit<Message, 'id' | 'queue' | 'sentAt'>;

interface Poll {
  max: number;
  waitSeconds: number;
  visibilitySeconds?: number;
}

export class Queues {
  readonly #store: Store;
  readonly #settings: Section<QueueSettings>;
  /** By a number that grows, so that a restart keeps their order. */
  readonly #messages: Section<Message>;
  readonly #queues = new Map<string, { queue: Queue; settings: QueueSettings }>();
  #lastKey = 0;

  constructor(store: Store) {
    this.#store = store;
    this.#settings = store.section('queues');
    this.#messages = store.section('messages');
    for (const [name, settings] of this.#settings.entries())
      this.#queues.set(name, { queue: new Queue(settings.fifo), settings });
    for (const [key, message] of this.#messages.entries()) {
      this.#named(message.queue).queue.add(key, message);
      this.#lastKey = Number(key);
    }
  }

  /** A queue that exists keeps its messages and takes the new settings, as a deployment's update would give it. */
  create(name: string, settings: QueueSettings): void {
    const known = this.#queues.get(name);
    if (JSON.stringify(known?.settings) !== JSON.stringify(settings)) this.#settings.put(name, settings);
    this.#queues.set(name, { queue: known?.queue ?? new Queue(settings.fifo), settings });
  }

  /** Returns their ids. It drops no repeats, since a cell gives each message a deduplication id of its own. */
  send(name: string, outgoing: Outgoing[]): string[] {
    const { queue } = this.#named(name);
    if (queue.fifo && outgoing.some(({ group, deduplicationId }) => !group || !deduplicationId))
      throw new AwsError(400, 'MissingParameter', 'a FIFO message needs a group and a deduplication id');
    const messages = outgoing.map((each) => ({ ...each, id: randomUUID(), queue: name, sentAt: Date.now() }));
    const stored = this.#store.transaction(() =>
      messages.map((message) => ({ message, key: this.#put(message) })),
    );
    for (const { key, message } of stored) queue.add(key, message);
    return messages.map(({ id }) => id);
  }

  /** A caller that has gone takes nothing. */
  async receive(name: string, poll: Poll, gone: AbortSignal): Promise<Entry[]> {
    const { queue, settings } = this.#named(name);
    const deadline = Date.now() + poll.waitSeconds * 1000;
    const hiddenMs = (poll.visibilitySeconds ?? settings.visibilitySeconds) * 1000;
    try {
      while (!gone.aborted) {
        const entries = this.#take(queue, settings, poll.max);
        for (const entry of entries) queue.markReceived(entry, hiddenMs);
        if (entries.length > 0 || Date.now() >= deadline) return entries;
        await queue.wait(deadline - Date.now(), gone);
      }
      return [];
    } finally {
      queue.wake();
    }
  }

  /** A receipt that is no longer the latest deletes nothing, and is no error. */
  delete(name: string, receipts: string[]): void {
    const { queue } = this.#named(name);
    const entries = receipts.flatMap((receipt) => queue.find(receipt) ?? []);
    this.#store.transaction(() => {
      for (const { key } of entries) this.#messages.delete(key);
    });
    for (const entry of entries) queue.remove(entry);
  }

  /** False for a receipt that is no longer the latest. */
  changeVisibility(name: string, receipt: string, seconds: number): boolean {
    const { queue } = this.#named(name);
    const entry = queue.find(receipt);
    if (entry) entry.visibleAt = Date.now() + seconds * 1000;
    queue.wake();
    return entry !== undefined;
  }

  depth(name: string): Record<'visible' | 'inFlight' | 'delayed', number> {
    const depth = { visible: 0, inFlight: 0, delayed: 0 };
    const now = Date.now();
    for (const { visibleAt, receipt } of this.#named(name).queue.entries())
      depth[visibleAt <= now ? 'visible' : receipt ? 'inFlight' : 'delayed']++;
    return depth;
  }

  /** While the disk is full every handler fails, and that must not send their messages to the dead-letter queues. */
  excuseFailures(): void {
    for (const { queue } of this.#queues.values())
      for (const entry of queue.entries()) entry.excused = entry.receives > 0;
  }

  /** On the way, it moves those that were received too often to the dead-letter queue. */
  #take(queue: Queue, { deadLetters }: QueueSettings, max: number): Entry[] {
    for (;;) {
      const entries = queue.visible().take(max).toArray();
      const spent =
        deadLetters &&
        entries.find(({ receives, excused }) => receives >= deadLetters.maxReceives && !excused);
      if (!spent) return entries;
      const dead = this.#named(deadLetters.queue).queue;
      const message = { ...spent.message, queue: deadLetters.queue };
      this.#messages.put(spent.key, message);
      queue.remove(spent);
      dead.add(spent.key, message);
    }
  }

  #put(message: Message): string {
    const key = String(++this.#lastKey).padStart(16, '0');
    this.#messages.put(key, message);
    return key;
  }

  #named(name: string): { queue: Queue; settings: QueueSettings } {
    const known = this.#queues.get(name);
    if (!known) throw new AwsError(400, 'QueueDoesNotExist', `there is no queue ${name}`);
    return known;
  }
}
