import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { valueIfSound } from '../../platform/dead-letters.ts';
import { putOff } from '../../platform/due.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { decode, encode, type Key, keyOf, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { ABSENT } from '../../platform/store/table.ts';
import type { Transfer } from '../../platform/transfer.ts';
import { findTenant } from '../../tenancy/tenants.ts';
import { withHooks } from './announce.ts';
import { nextDeadline } from './progress.ts';
import { isAtRest, isSuspended, Run, withSuspended } from './run.ts';
import { facetsOf } from './summary.ts';
import { countRun, sampleWeightOf } from './unfinished.ts';

export const RUN = {
  name: 'run',
  owner: 'tenant',
  move: { pass: 'runs', as: 'custom' },
  sealed: 'nothing',
  schema: Run,
  packed: true,
  dueAt: nextDeadline,
  expiresAt: ({ endedAt }) => endedAt && endedAt + RETENTION_MS,
  listing: (run) => ({
    as: `${new Date(run.createdAt).toISOString()}#${run.id}`,
    facets: JSON.stringify(facetsOf(run)),
  }),
} satisfies Kind<Run>;

const runKey = (tenant: string, id: string) => soleKey(RUN.name, tenant, id);

export function readRun(cell: Cell, tenant: string, id: string): Promise<Run | undefined> {
  return cell.table.get(RUN, runKey(tenant, id));
}

/** In the order of the keys. One that is gone or damaged is left out, so that it hides no other. */
export async function readRuns(cell: Cell, keys: Key[]): Promise<Run[]> {
  const items = new Map((await cell.table.raw.getMany(keys)).map((item) => [keyOf(item).pk, item]));
  return keys.flatMap(({ pk }) => {
    const item = items.get(pk);
    return (item && valueIfSound(cell, RUN, item)) ?? [];
  });
}

export function changeRun(
  cell: Cell,
  tenant: string,
  id: string,
  decide: (run: Run) => Run | Promise<Run>,
): Promise<Run | undefined> {
  return cell.table.change(RUN, runKey(tenant, id), (run) => run && decide(run));
}

/** A run follows once it has left the due index, or has been suspended. It is no longer so in the new cell. */
export const RUN_TRANSFER: Transfer = {
  // One with a job queued or running stays behind, since the copy would run that job a second time.
  isExportable(item) {
    if (!item.dueAt) return true;
    const run = decode(RUN, item).value;
    return run.endedAt !== undefined || isAtRest(run);
  },
  async pack({ random }, item) {
    if (!item.dueAt) return { items: [item] };
    const run = decode(RUN, item).value;
    if (!isSuspended(run)) return { waiting: `run ${run.id} has not ended` };
    return { items: [encode(RUN, keyOf(item), withSuspended(run, false), randomId(random, 12))] };
  },
};

/** Does nothing to a run that exists. */
export async function createRun(cell: Cell, run: Run): Promise<void> {
  const audience = withHooks(run.audience, await findTenant(cell, run.tenant));
  const fresh = withWakeUpDue(cell, { ...run, audience, sampleWeight: sampleWeightOf(cell, run) });
  const created = await cell.table.change(
    RUN,
    runKey(run.tenant, run.id),
    (stored) => stored ?? fresh,
    ABSENT,
  );
  await countRun(cell, created);
  await wake(cell, run.tenant, run.id);
}

/** For a change made outside the orchestrator: if the wake-up is lost, the sweeper sends another. */
export function withWakeUpDue({ clock, settings }: Cell, run: Run): Run {
  return { ...run, lookBy: run.lookBy ?? clock.now() + settings.followUpMs };
}

export function wake(cell: Cell, tenant: string, run: string): Promise<void> {
  return cell.queues.send('runs', [{ message: { kind: 'stirred', tenant, run }, group: tenant }]);
}

/** Puts the run's date off before it wakes the orchestrator, so that one that is behind is not buried in wake-ups. */
export async function sweepRun(cell: Cell, tenant: string, id: string): Promise<void> {
  if (await putOff(cell, RUN, runKey(tenant, id))) await wake(cell, tenant, id);
}
