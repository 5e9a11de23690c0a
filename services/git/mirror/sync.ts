/** One sync of a mirror, if it is due, under a lease that keeps other instances from fetching the same. */

import { randomId } from '../../../cells/platform/runtime/ids.ts';
import { hostedWithId } from '../../../cells/repositories/hosted/catalog.ts';
import {
  begun,
  ended,
  LEASE_MS,
  type Outcome,
  renewed,
} from '../../../cells/repositories/mirrors/schedule.ts';
import { changeSchedule, deleteSchedule, type Mirror } from '../../../cells/repositories/mirrors/store.ts';
import { gitStandingOf } from '../../../cells/tenancy/git-whereabouts.ts';
import { isActive } from '../../../cells/tenancy/standing.ts';
import { readTenant } from '../../../cells/tenancy/tenants.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { HOUR_MS } from '../../../protocol/core/time.ts';
import { oneLine } from '../wire/pkt-line.ts';
import { fetchMirror, type SyncContext } from './fetch.ts';
import { SourceFailed } from './fetch-protocol.ts';

export async function syncIfDue(context: SyncContext, mirror: Mirror): Promise<void> {
  const { cell } = context;
  const tenant = await readTenant(cell, mirror.tenant);
  if (!isActive(tenant) || gitStandingOf(tenant) !== 'served') return;
  const repository = await hostedWithId(cell, mirror.tenant, mirror.id);
  if (!repository?.mirrorOf) return await deleteSchedule(cell, mirror);
  if (repository.archived) return;

  const id = randomId(cell.random, 26);
  const schedule = await changeSchedule(cell, mirror, (stored, now) => begun(stored, id, now));
  if (schedule?.lease?.id !== id) return;
  // If the lease lapses, another instance fetches too, and the later push is refused.
  const renew = () => changeSchedule(cell, mirror, (stored, now) => renewed(stored, id, now)).catch(() => {});
  using _renewal = setInterval(renew, LEASE_MS / 4);
  const outcome = await attempt(context, mirror, id);
  await changeSchedule(cell, mirror, (stored, now) =>
    ended(stored, id, outcome, now, cell.settings.git.mirrorMs),
  );
}

async function attempt(context: SyncContext, mirror: Mirror, id: string): Promise<Outcome> {
  const { cell, signal: stopping } = context;
  const deadline = AbortSignal.timeout(HOUR_MS);
  try {
    await fetchMirror({ ...context, signal: AbortSignal.any([stopping, deadline]) }, mirror, id);
    return { kind: 'synced' };
  } catch (error) {
    if (stopping.aborted) return { kind: 'interrupted' };
    if (deadline.aborted) return { kind: 'failed', message: 'the sync took longer than an hour' };
    if (error instanceof SourceFailed || error instanceof ApiError)
      return { kind: 'failed', message: oneLine(error.message) };
    cell.log.error('a mirror was not synced', { ...mirror, error });
    return { kind: 'failed', message: "the cell failed, and its operator's log says why" };
  }
}
