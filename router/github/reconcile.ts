/**
 * GitHub sends a delivery once, but keeps a log of them for three days. Each minute the reconciler reads that
 * log back to where it last began, and fetches what the receiver did not acknowledge: it was down or
 * throttled, or the payload was too large for Lambda.
 */

import pMap from 'p-map';
import * as z from 'zod';
import { soleKey } from '../../cells/platform/store/item.ts';
import type { Administration, DeliveryAttempt } from '../../forge/github/administration.ts';
import { purposeOf } from '../../forge/github/events.ts';
import { Instant } from '../../protocol/core/names.ts';
import type { Router } from '../router.ts';
import { routerKind } from '../router.ts';
import { asApp } from './administration.ts';
import { findApp, type StoredApp } from './app.ts';
import { LOG_MS, recover } from './recover.ts';
import { shareApp } from './setup.ts';

/** GitHub logs an attempt some time after it began, and by its own clock. */
const OVERLAP_MS = 120_000;
/** A long walk goes on in the next minute. */
const WALK_MS = 30_000;

const Progress = z.object({
  /** Everything that GitHub had logged by then has been seen. */
  doneUntil: Instant,
  walk: z.object({ beganAt: Instant, cursor: z.string() }).optional(),
});
type Progress = z.infer<typeof Progress>;
const PROGRESS = routerKind({ schema: Progress });

const Recovered = z.object({ at: Instant });
const RECOVERED = routerKind({ schema: Recovered, expiresAt: ({ at }) => at + LOG_MS });

/** What fails here is tried again in a minute, so its message need not come back. */
export async function eachMinute(router: Router): Promise<void> {
  const app = await findApp(router);
  if (!app) return;
  const done = await Promise.allSettled([shareApp(router, app), reconcile(router, app)]);
  for (const { reason: error } of done.filter((result) => result.status === 'rejected'))
    router.log.error('reconciling failed', { error });
}

async function reconcile(router: Router, app: StoredApp): Promise<void> {
  const { clock, table } = router;
  const [github, key, startedAt] = [await asApp(router), soleKey(`reconciler-${app.id}`), clock.now()];
  let progress = await table.change(PROGRESS, key, (known) => known ?? { doneUntil: app.changedAt });
  router.metrics?.addMetric('ReconcilerLag', 'Milliseconds', startedAt - progress.doneUntil);
  do {
    progress = await readPage(router, github, progress);
    // Of two walkers, one may undo the other's step. That repeats work, and skips none.
    await table.put(PROGRESS, key, progress);
  } while (progress.walk && clock.now() - startedAt < WALK_MS);
}

async function readPage(
  router: Router,
  github: Administration,
  { doneUntil, walk }: Progress,
): Promise<Progress> {
  const beganAt = walk?.beganAt ?? router.clock.now();
  const page = await github.deliveries(walk?.cursor);
  // The next walk begins at the top.
  if (!page) return { doneUntil };
  const { deliveries, next } = page;
  const fresh = deliveries.filter(({ deliveredAt }) => deliveredAt >= doneUntil - OVERLAP_MS);
  const missed = fresh.filter((attempt) => isMissed(attempt) && purposeOf(attempt) !== 'echo');
  // A payload may take 25 MB.
  await pMap(missed.toReversed(), (attempt) => recoverOnce(router, attempt), { concurrency: 4 });
  const more = next !== undefined && fresh.length === deliveries.length;
  return more ? { doneUntil, walk: { beganAt, cursor: next } } : { doneUntil: beganAt };
}

function isMissed({ status }: DeliveryAttempt): boolean {
  return status < 200 || status >= 300;
}

async function recoverOnce(router: Router, attempt: DeliveryAttempt): Promise<void> {
  // GitHub's time, or a push that was missed would supersede the later ones in a concurrency group.
  const { guid: id, event, action, installation, deliveredAt: receivedAt } = attempt;
  const key = soleKey(`recovered-${id}`);
  if (await router.table.get(RECOVERED, key)) return;
  await recover(router, { id, event, action, installation, receivedAt, attempt: attempt.id });
  await router.table.put(RECOVERED, key, { at: receivedAt });
}
