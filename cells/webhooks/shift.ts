/**
 * One invocation's turn at a lane: it sends what is due, as fast as the breaker allows, and hands the lane
 * back. If it dies, its hold lapses and the sweeper wakes another, which finds every ticket still there.
 */
import type { LaneMessage } from '../../protocol/ci/announcements.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { chance, randomId } from '../platform/runtime/ids.ts';
import { Corrupt } from '../platform/store/errors.ts';
import { CorruptItem, type Stored } from '../platform/store/item.ts';
import { type Breaker, observed, paceOf } from './breaker.ts';
import { attempted, type Delivery, isStale, isTrouble } from './delivery.ts';
import { type Hook, readHooks, secretOf } from './hooks.ts';
import { releaseLane, takeLane } from './lane.ts';
import { letterOf } from './letter.ts';
import { bodyOf, changeDelivery, readDelivery } from './log.ts';
import { deleteTicket, firstTickets, putTickets, type Ticket } from './outbox.ts';
import type { Outcome, Poster } from './post.ts';

/** How long it starts requests for. Then the lane goes to the back of the queue, and other tenants' have their turn. */
const SHIFT_MS = 15_000;
/** For the last writes, and for clocks that differ. */
const MARGIN_MS = 5000;
/** How often it looks for new tickets while a slow request keeps it there. */
const LOOK_MS = 1000;
const PAGE = 50;

export async function workLane(cell: Cell, name: LaneMessage, poster: Poster): Promise<void> {
  const endsAt = cell.clock.now() + SHIFT_MS;
  const holder = { id: randomId(cell.random, 12), until: endsAt + cell.settings.hooks.timeoutMs + MARGIN_MS };
  const breaker = await takeLane(cell, name, holder);
  if (!breaker) return;

  const shift = new Shift(cell, name, poster, breaker, endsAt);
  let nextAt: number | undefined;
  try {
    await shift.work();
    nextAt = (await firstTickets(cell, name, 1))[0]?.nextAt;
  } catch (error) {
    cell.log.error('deliveries interrupted', { ...name, error });
    nextAt = cell.clock.now() + cell.settings.followUpMs;
  }
  await releaseLane(cell, name, holder.id, { breaker: shift.breaker, nextAt });
}

class Shift {
  breaker: Breaker;
  readonly #cell: Cell;
  readonly #name: LaneMessage;
  readonly #poster: Poster;
  readonly #endsAt: number;
  /** By delivery, so that a redelivery waits for an attempt that is under way. */
  readonly #underWay = new Map<string, Promise<void>>();
  readonly #secrets = new Map<string, Promise<string>>();
  readonly #errors: unknown[] = [];
  #waiting: Ticket[] = [];
  #hooks: Hook[] = [];
  #lastSentAt = 0;

  constructor(cell: Cell, name: LaneMessage, poster: Poster, breaker: Breaker, endsAt: number) {
    [this.#cell, this.#name, this.#poster] = [cell, name, poster];
    [this.breaker, this.#endsAt] = [breaker, endsAt];
  }

  /** Nothing is in flight once it has ended, even with an error. */
  async work(): Promise<void> {
    try {
      while (this.#errors.length === 0 && this.#cell.clock.now() < this.#endsAt && (await this.#step()));
    } finally {
      await Promise.all(this.#underWay.values());
    }
    if (this.#errors.length > 0) throw this.#errors[0];
  }

  /** Starts one delivery, or waits until it may. False once there is nothing to wait for. */
  async #step(): Promise<boolean> {
    const { clock, settings } = this.#cell;
    const { width, gapMs } = paceOf(this.breaker, clock.now(), settings.hooks);
    if (this.#underWay.size >= width) return this.#afterAnother();
    if (this.#waiting.length === 0) {
      this.#waiting = await this.#dueTickets();
      // The breaker may have opened meanwhile, so the pace is asked anew.
      return this.#waiting.length > 0 || this.#afterAnother(LOOK_MS);
    }
    const earlyMs = this.#lastSentAt + gapMs - clock.now();
    if (earlyMs > 0) await clock.sleep(Math.ceil(earlyMs));
    else for (const ticket of this.#waiting.splice(0, 1)) this.#start(ticket);
    return true;
  }

  async #afterAnother(atMostMs?: number): Promise<boolean> {
    if (this.#underWay.size === 0) return false;
    await Promise.race([...this.#underWay.values(), ...(atMostMs ? [this.#cell.clock.sleep(atMostMs)] : [])]);
    return true;
  }

  async #dueTickets(): Promise<Ticket[]> {
    const busy = new Set(this.#underWay.keys());
    const tickets = await firstTickets(this.#cell, this.#name, PAGE);
    const due = tickets.filter(({ id, nextAt }) => nextAt <= this.#cell.clock.now() && !busy.has(id));
    // After the tickets, so that a hook that is missing has been removed, and is not just new.
    if (due.length > 0) this.#hooks = await readHooks(this.#cell, this.#name.tenant);
    return due;
  }

  #start(ticket: Ticket): void {
    // A second ticket of one delivery is left for the next page.
    if (this.#underWay.has(ticket.id)) return;
    const handled = this.#handle(ticket)
      .catch((error: unknown) => void this.#errors.push(error))
      .finally(() => this.#underWay.delete(ticket.id));
    this.#underWay.set(ticket.id, handled);
  }

  /** The ticket goes last, and only once the delivery is over or has its next. */
  async #handle(ticket: Ticket): Promise<void> {
    const hook = this.#hooks.find(({ id }) => id === ticket.hook);
    const stored = hook && (await this.#read(ticket));
    const isCurrent = stored?.value.state === 'pending' && stored.value.turn === ticket.turn;
    const delivery = hook && stored && isCurrent ? await this.#attempt(stored, hook) : stored?.value;
    if (delivery?.state === 'pending') {
      if (delivery.turn === ticket.turn) return;
      await putTickets(this.#cell, [delivery]);
    }
    await deleteTicket(this.#cell, ticket);
  }

  async #read(ticket: Ticket): Promise<Stored<Delivery> | undefined> {
    try {
      return await readDelivery(this.#cell, ticket);
    } catch (error) {
      if (!(error instanceof CorruptItem)) throw error;
      await copyItemAside(this.#cell, error);
      return undefined;
    }
  }

  async #attempt(stored: Stored<Delivery>, hook: Hook): Promise<Delivery | undefined> {
    const [cell, { value: delivery }] = [this.#cell, stored];
    const { clock, settings, metrics } = cell;
    if (isStale(delivery, clock.now())) {
      metrics?.addMetric('HookExpiries', 'Count', 1);
      return changeDelivery(cell, stored, (each) =>
        isStale(each, clock.now()) ? { ...each, state: 'expired' } : each,
      );
    }

    this.#lastSentAt = clock.now();
    const probe = this.breaker.state === 'open';
    const [body, secret] = await Promise.all([this.#bodyOf(delivery), this.#secretOf(hook)]);
    const at = clock.now();
    // Slow reads may have used up the time. A request that began now could outlast the hold.
    if (at >= this.#endsAt) return delivery;
    const outcome: Outcome =
      body === undefined
        ? { kind: 'unsendable', error: 'its payload is no longer stored' }
        : await this.#poster.post(letterOf(delivery, hook.url, secret, body));

    const [now, healthy] = [clock.now(), !isTrouble(outcome)];
    if (outcome.kind !== 'unsendable')
      this.breaker = observed(this.breaker, { healthy, probe, now }, settings.hooks);
    const attempt = { turn: delivery.turn, at, endedAt: now, outcome, jitter: chance(cell.random) };
    const next = await changeDelivery(cell, stored, (each) => attempted(each, attempt, settings.hooks));
    metrics?.addMetric(next?.state === 'delivered' ? 'HookDeliveries' : 'HookFailures', 'Count', 1);
    return next;
  }

  async #bodyOf(delivery: Delivery): Promise<string | undefined> {
    try {
      return await bodyOf(this.#cell, delivery);
    } catch (error) {
      if (error instanceof Corrupt) return undefined;
      throw error;
    }
  }

  #secretOf(hook: Hook): Promise<string> {
    const secret = this.#secrets.get(hook.secret.text) ?? secretOf(this.#cell, this.#name.tenant, hook);
    this.#secrets.set(hook.secret.text, secret);
    return secret;
  }
}
