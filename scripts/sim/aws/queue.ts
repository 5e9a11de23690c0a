/** One SQS queue: delays, visibility, long polls, FIFO groups and redrive. */
import { MINUTE, SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';

interface Outgoing {
  body: string;
  group?: string;
  /** A FIFO queue drops a second message with the same one for five minutes. */
  deduplication?: string;
  delayMs?: number;
}

export interface Received {
  id: string;
  body: string;
  /** Only the latest delivery's receipt deletes a message. */
  receipt: string;
  receives: number;
}

export interface Poll {
  most: number;
  visibilityMs: number;
  /** For ever, if left out. */
  waitMs?: number;
}

interface Message extends Outgoing {
  id: string;
  visibleAt: number;
  receives: number;
}

interface Poller extends Poll {
  resolve(deliveries: Received[]): void;
}

export class Queue {
  readonly name: string;
  readonly #world: World;
  readonly #fifo: boolean;
  readonly #redrive: { to: Queue; maxReceives: number } | undefined;
  readonly #seenAt = new Map<string, number>();
  readonly #pollers = new Set<Poller>();
  #messages: Message[] = [];
  #sent = 0;

  constructor(world: World, name: string, redrive?: { to: Queue; maxReceives: number }) {
    this.name = name;
    this.#world = world;
    this.#fifo = name.endsWith('.fifo');
    this.#redrive = redrive;
  }

  /** Those in flight and delayed too. */
  get bodies(): string[] {
    return this.#messages.map(({ body }) => body);
  }

  get visible(): number {
    return this.#available().length;
  }

  get inFlight(): number {
    return this.#messages.filter(
      ({ receives, visibleAt }) => receives > 0 && visibleAt > this.#world.timeline.now,
    ).length;
  }

  send(outgoing: Outgoing): void {
    const { dice, faults, timeline } = this.#world;
    if (outgoing.deduplication) {
      if (timeline.now - (this.#seenAt.get(outgoing.deduplication) ?? -Infinity) < 5 * MINUTE) return;
      this.#seenAt.set(outgoing.deduplication, timeline.now);
    }
    const { delayMs = 0 } = outgoing;
    const lateness = () => faults.lasting(delayMs + dice.spread(10, 90 * SECOND));
    this.#add(outgoing, faults.strikes('late-message', this.name) ? lateness() : delayMs);
    if (faults.strikes('duplicate-message', this.name)) this.#add(outgoing, lateness());
  }

  receive(poll: Poll): Promise<Received[]> {
    return new Promise((resolve) => {
      const poller = { ...poll, resolve };
      this.#pollers.add(poller);
      if (poll.waitMs !== undefined) {
        this.#world.timeline.after(poll.waitMs, () => this.#pollers.delete(poller) && resolve([]));
      }
      this.#serve();
    });
  }

  delete(receipt: string): void {
    this.#messages = this.#messages.filter((message) => receiptOf(message) !== receipt);
    if (this.#fifo) this.#serve();
  }

  #add(outgoing: Outgoing, delayMs: number): void {
    const { timeline } = this.#world;
    this.#messages.push({
      ...outgoing,
      id: `m${++this.#sent}`,
      visibleAt: timeline.now + delayMs,
      receives: 0,
    });
    timeline.after(delayMs, () => this.#serve());
  }

  #available(): Message[] {
    const blocked = new Set<string | undefined>();
    return this.#messages.filter(({ visibleAt, group }) => {
      if (visibleAt <= this.#world.timeline.now) return !blocked.has(group);
      if (this.#fifo) blocked.add(group);
      return false;
    });
  }

  #serve(): void {
    while (this.#pollers.size > 0) {
      const available = this.#available();
      if (available.length === 0) return;
      const spent = available.find(({ receives }) => receives >= (this.#redrive?.maxReceives ?? Infinity));
      if (spent) this.#giveUp(spent);
      else this.#deliver(available, this.#world.dice.pick([...this.#pollers]));
    }
  }

  #giveUp(spent: Message): void {
    this.#world.trace.note(this.name, `dead letter ${spent.body}`);
    this.delete(receiptOf(spent));
    this.#redrive?.to.send({ body: spent.body, group: spent.group });
  }

  #deliver(available: Message[], poller: Poller): void {
    const { dice, faults, timeline } = this.#world;
    const reorder = !this.#fifo && available.length > 1 && faults.strikes('reordered-messages', this.name);
    const batch = reorder
      ? dice.shuffled(available).slice(0, dice.between(1, poller.most))
      : available.slice(0, poller.most);
    for (const message of batch) {
      message.receives++;
      message.visibleAt = timeline.now + poller.visibilityMs;
    }
    timeline.after(poller.visibilityMs, () => this.#serve());
    this.#pollers.delete(poller);
    poller.resolve(batch.map((message) => ({ ...message, receipt: receiptOf(message) })));
  }
}

function receiptOf({ id, receives }: Message): string {
  return `${id}/${receives}`;
}
