/**
 * Holds a destination, sends it what is due as fast as its breaker allows, and releases it. If the invocation dies,
 * its hold lapses and the sweeper wakes another, which finds every entry still in the outbox.
 */

import { createHmac } from 'node:crypto';
import type { DestinationMessage } from '../../protocol/ci/announcements.ts';
import { numberFor } from '../ci/payloads/background.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { chance, randomId } from '../platform/runtime/ids.ts';
import { Corrupt } from '../platform/store/errors.ts';
import { CorruptItem, type Stored } from '../platform/store/item.ts';
import { type Breaker, observed, paceOf } from './breaker.ts';
import { attempted, type Delivery, isStale, isTrouble } from './delivery.ts';
import { releaseDestination, takeDestination } from './destination.ts';
import { type Hook, readHooks, secretOf } from './hooks.ts';
import { bodyOf, changeDelivery, readDelivery } from './log.ts';
import { deleteQueued, firstQueued, putQueued, type QueuedDelivery } from './outbox.ts';
import type { HookRequest, Outcome, Poster } from './post.ts';

/** How long it starts requests for. Then the destination goes to the back of the queue, behind other tenants'. */
const SENDING_MS = 15_000;
/** For the last writes, and for clocks that differ. */
const MARGIN_MS = 5000;
/** How often it looks for new entries while a slow request keeps it there. */
const POLL_MS = 1000;
const PAGE = 50;

export async function deliverTo(cell: Cell, name: DestinationMessage, poster: Poster): Promise<void> {
  const endsAt = cell.clock.now() + SENDING_MS;
  const holder = { id: randomId(cell.random, 12), until: endsAt + cell.settings.hooks.timeoutMs + MARGIN_MS };
  const breaker = await takeDestination(cell, name, holder);
  if (!breaker) return;

  const sender = new Sender(cell, name, poster, breaker, endsAt);
  let nextAt: number | undefined;
  try {
    await sender.work();
    nextAt = (await firstQueued(cell, name, 1))[0]?.nextAt;
  } catch (error) {
    cell.log.error('deliveries interrupted', { ...name, error });
    nextAt = cell.clock.now() + cell.settings.followUpMs;
  }
  await releaseDestination(cell, name, holder.id, { breaker: sender.breaker, nextAt });
}

class Sender {
  breaker: Breaker;
  readonly #cell: Cell;
  readonly #name: DestinationMessage;
  readonly #poster: Poster;
  readonly #endsAt: number;
  /** By delivery, so that a redelivery waits for an attempt that is under way. */
  readonly #underWay = new Map<string, Promise<void>>();
  readonly #secrets = new Map<string, Promise<string>>();
  readonly #errors: unknown[] = [];
  #waiting: QueuedDelivery[] = [];
  #hooks: Hook[] = [];
  #lastSentAt = 0;

  constructor(cell: Cell, name: DestinationMessage, poster: Poster, breaker: Breaker, endsAt: number) {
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
      this.#waiting = await this.#dueEntries();
      // The breaker may have opened meanwhile, so the pace is asked anew.
      return this.#waiting.length > 0 || this.#afterAnother(POLL_MS);
    }
    const earlyMs = this.#lastSentAt + gapMs - clock.now();
    if (earlyMs > 0) await clock.sleep(Math.ceil(earlyMs));
    else for (const entry of this.#waiting.splice(0, 1)) this.#start(entry);
    return true;
  }

  async #afterAnother(atMostMs?: number): Promise<boolean> {
    if (this.#underWay.size === 0) return false;
    await Promise.race([...this.#underWay.values(), ...(atMostMs ? [this.#cell.clock.sleep(atMostMs)] : [])]);
    return true;
  }

  async #dueEntries(): Promise<QueuedDelivery[]> {
    const busy = new Set(this.#underWay.keys());
    const entries = await firstQueued(this.#cell, this.#name, PAGE);
    const due = entries.filter(({ id, nextAt }) => nextAt <= this.#cell.clock.now() && !busy.has(id));
    // After the entries, so that a hook that is missing has been removed, and is not just new.
    if (due.length > 0) this.#hooks = await readHooks(this.#cell, this.#name.tenant);
    return due;
  }

  #start(entry: QueuedDelivery): void {
    // A second entry of one delivery is left for the next page.
    if (this.#underWay.has(entry.id)) return;
    const handled = this.#handle(entry)
      .catch((error: unknown) => void this.#errors.push(error))
      .finally(() => this.#underWay.delete(entry.id));
    this.#underWay.set(entry.id, handled);
  }

  /** The entry goes last, and only once the delivery is over or has its next. */
  async #handle(entry: QueuedDelivery): Promise<void> {
    const hook = this.#hooks.find(({ id }) => id === entry.hook);
    const stored = hook && (await this.#read(entry));
    const isCurrent = stored?.value.state === 'pending' && stored.value.turn === entry.turn;
    const delivery = hook && stored && isCurrent ? await this.#attempt(stored, hook) : stored?.value;
    if (delivery?.state === 'pending') {
      if (delivery.turn === entry.turn) return;
      await putQueued(this.#cell, [delivery]);
    }
    await deleteQueued(this.#cell, entry);
  }

  async #read(entry: QueuedDelivery): Promise<Stored<Delivery> | undefined> {
    try {
      return await readDelivery(this.#cell, entry);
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
        : await this.#poster.post(requestOf(delivery, hook.url, secret, body));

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

/** A delivery as a request, with the headers and the signatures that GitHub's have. */
function requestOf({ id, event, hook }: Delivery, url: string, secret: string, body: string): HookRequest {
  const signature = (algorithm: string) =>
    `${algorithm}=${createHmac(algorithm, secret).update(body).digest('hex')}`;
  const headers = {
    Accept: '*/*',
    'Content-Type': 'application/json',
    // Some receivers look for GitHub's prefix.
    'User-Agent': 'GitHub-Hookshot/waggle',
    'X-GitHub-Event': event,
    'X-GitHub-Delivery': id,
    'X-GitHub-Hook-ID': String(numberFor(hook)),
    'X-Hub-Signature': signature('sha1'),
    'X-Hub-Signature-256': signature('sha256'),
  };
  return { url, headers, body };
}
