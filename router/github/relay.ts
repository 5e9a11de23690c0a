/**
 * Hands each stored delivery to its tenant's cell. One that has to wait goes back on the queue as a new
 * message, so a cell may be down for days. Handing one over twice, or to both cells of a move, starts its runs
 * once: it becomes an event, whose id is the delivery's.
 */

import { TableUnavailable } from '../../cells/platform/store/errors.ts';
import { MAX_DELAY_SECONDS } from '../../cells/platform/store/queues.ts';
import { type Opened, openDelivery, purposeOf } from '../../forge/github/events.ts';
import { GitHubDelivery, handOverDelivery } from '../../protocol/ci/github.ts';
import type { RelayMessage } from '../../protocol/ci/github-messages.ts';
import { backoffMs } from '../../protocol/core/backoff.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { adminOf } from '../cells.ts';
import { readEntry } from '../directory.ts';
import type { Router } from '../router.ts';
import { DELIVERY_DAYS } from '../topology.ts';
import { noteIgnored } from './ignored.ts';
import { readLink, unlink } from './links.ts';
import { deliveryKey } from './receive.ts';

type Queued = Extract<RelayMessage, { kind: 'delivery' }>;

const CELL_TIMEOUT_MS = 10_000;
/** A day before S3 deletes it. */
const DEADLINE_MS = (DELIVERY_DAYS - 1) * DAY_MS;

/** In seconds: soon at first, and then a tenth of its wait so far, so that a long outage does not keep the relay busy. */
export function delayFor(tries: number, waitedMs: number): number {
  const waitMs = Math.max(backoffMs(tries, { firstMs: 1000, longestMs: 30_000 }), waitedMs / 10);
  return Math.min(Math.floor(waitMs / 1000), MAX_DELAY_SECONDS);
}

export class Relay {
  readonly #router: Router;
  /** When to try each failing cell again. Until then its deliveries cost no time, so they hold up no other cell's. */
  readonly #down = new Map<string, { until: number; failures: number }>();

  constructor(router: Router) {
    this.#router = router;
  }

  async handle(message: Queued): Promise<void> {
    const router = this.#router;
    const delivery = await router.bucket.get(deliveryKey(message.id), GitHubDelivery);
    const { id, event, receivedAt } = delivery;
    const opened = openDelivery(delivery);
    const { action, installation, repository } = opened;
    const facts = {
      id,
      event,
      action,
      receivedAt,
      installation: installation?.id,
      repository: repository?.full_name,
    };
    try {
      const reason = await this.#route(delivery, opened);
      if (reason) await noteIgnored(router, { ...facts, reason });
      else router.metrics?.addMetric('RelayDelay', 'Milliseconds', router.clock.now() - receivedAt);
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof TableUnavailable)) throw error;
      if (router.clock.now() - receivedAt > DEADLINE_MS) {
        return noteIgnored(router, { ...facts, reason: `no cell took it in time: ${error.message}` });
      }
      const { tries = 0 } = message;
      router.log.warn('delivery put off', { delivery: id, tries, error: error.message });
      router.metrics?.addMetric('DeferredDeliveries', 'Count', 1);
      await router.relay({ ...message, tries: tries + 1 }, delayFor(tries, router.clock.now() - receivedAt));
    }
  }

  /** Returns why it went to no tenant, if it did not. */
  async #route({ id }: GitHubDelivery, opened: Opened): Promise<string | undefined> {
    const router = this.#router;
    const purpose = purposeOf(opened);
    if (!purpose) return 'Waggle has no use for this event';
    if (!opened.installation) return 'it names no installation';
    const link = await readLink(router, opened.installation.id);
    if (!link) return 'its installation is linked to no tenant';
    const { tenant } = link;
    if (purpose === 'uninstall') {
      await unlink(router, link.id);
      return `the App was uninstalled, which has unlinked tenant "${tenant}"`;
    }
    if (purpose !== 'scan' && !opened.repository) return 'it names no repository';
    const entry = await readEntry(router, tenant);
    if (!entry) return `its tenant "${tenant}" has been removed`;

    // A run stays in the cell where it began until the move is over.
    const cells = new Set([entry.cell, purpose === 'button' ? (entry.move?.from ?? entry.cell) : entry.cell]);
    try {
      for (const cell of cells) await this.#handOver(cell, tenant, id);
      return undefined;
    } catch (error) {
      if (error instanceof ApiError && error.code === 'forbidden') return error.message;
      throw error;
    }
  }

  async #handOver(name: string, tenant: string, id: string): Promise<void> {
    const { bucket, clock, settings } = this.#router;
    const down = this.#down.get(name);
    if (clock.now() < (down?.until ?? 0)) throw new ApiError('unavailable', `cell ${name} is down`);
    const [cell, url] = await Promise.all([adminOf(this.#router, name), bucket.downloadUrl(deliveryKey(id))]);
    const signal = AbortSignal.timeout(CELL_TIMEOUT_MS);
    try {
      await cell.call(handOverDelivery, { tenant, url }, { signal });
      this.#down.delete(name);
    } catch (cause) {
      const error = signal.aborted ? new ApiError('unavailable', `cell ${name} does not answer`) : cause;
      if (error instanceof ApiError && error.code === 'unavailable') {
        // One failure may be a blip, and should cost the cell's other deliveries little. A hang has cost them dearly.
        const earlier = signal.aborted ? Infinity : (down?.failures ?? 0);
        const waitMs = backoffMs(earlier, { firstMs: 1000, longestMs: settings.cellDownMs });
        this.#down.set(name, { until: clock.now() + waitMs, failures: earlier + 1 });
      }
      throw error;
    }
  }
}
