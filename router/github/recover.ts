/** Fetches a missed delivery from GitHub's log. One that cannot be fetched waits on the queue, and holds up no other. */
import { RateLimited } from '../../forge/errors.ts';
import type { MissedDelivery } from '../../protocol/ci/github-messages.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import type { Router } from '../router.ts';
import { asApp } from './administration.ts';
import { noteIgnored } from './ignored.ts';
import { keep } from './receive.ts';
import { delayFor } from './relay.ts';

/** How long GitHub keeps a delivery. */
export const LOG_MS = 3 * DAY_MS;

export async function recover(router: Router, missed: MissedDelivery, tries = 0): Promise<void> {
  const { id, event, action, installation, receivedAt } = missed;
  const giveUp = (why: string) =>
    noteIgnored(router, { id, event, action, installation, receivedAt, reason: `it was missed, and ${why}` });
  try {
    const body = await (await asApp(router)).payloadOf(missed.attempt);
    if (body === undefined) return await giveUp('GitHub no longer has its payload');
    await keep(router, { id, event, receivedAt, body });
    router.metrics?.addMetric('RecoveredDeliveries', 'Count', 1);
  } catch (error) {
    // A limit stops the walk, which goes on later at its own pace. On the queue, all would come back at once.
    if (error instanceof RateLimited && tries === 0) throw error;
    const waitedMs = router.clock.now() - receivedAt;
    if (waitedMs > LOG_MS) return giveUp(`could not be fetched: ${String(error).slice(0, 500)}`);
    router.log.warn('missed delivery not fetched', { delivery: id, tries, error });
    await router.relay({ ...missed, kind: 'missed', tries: tries + 1 }, delayFor(tries, waitedMs));
  }
}
