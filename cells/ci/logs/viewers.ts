/** Who is watching a job's log. Each open stream holds a Lambda, so they are limited for each job and each tenant. */

import * as z from 'zod';
import { HEAD_SECONDS } from '../../../protocol/ci/logs.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { perCell } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { Job } from '../jobs/job.ts';
import { watch } from '../jobs/lifecycle.ts';
import { changeJob, type JobName } from '../jobs/store.ts';

const Viewers = z.array(z.object({ id: z.string(), job: z.string(), until: Instant }));
type Viewers = z.infer<typeof Viewers>;

export const VIEWERS = {
  name: 'viewers',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Viewers,
} satisfies Kind<Viewers>;

function viewersKey(tenant: string): Key {
  return soleKey(VIEWERS.name, tenant);
}

function held(cell: Cell, viewers: Viewers = []): Viewers {
  return viewers.filter(({ until }) => until > cell.clock.now());
}

function fitsOneMore(cell: Cell, viewers: Viewers | undefined, job: string): boolean {
  const [all, { perJob, perTenant }] = [held(cell, viewers), cell.settings.streams];
  return all.length < perTenant && all.filter((viewer) => viewer.job === job).length < perJob;
}

export async function hasRoom(cell: Cell, { tenant, id }: JobName): Promise<boolean> {
  return fitsOneMore(cell, await cell.table.get(VIEWERS, viewersKey(tenant)), id);
}

/** A crowd arrives together, for as long as a cached head says that there is room. It is refused without a read. */
const lastRefusal = perCell(() => ({ job: '', until: 0 }));

/** Returns a function that frees the viewer's place, or nothing at the limit. After a crash, the place is free at `until`. */
export async function admitViewer(
  cell: Cell,
  { tenant, id: job }: JobName,
  until: number,
): Promise<(() => Promise<unknown>) | undefined> {
  const refusal = lastRefusal(cell);
  if (refusal.job === job && cell.clock.now() < refusal.until) return undefined;

  const id = randomId(cell.random, 8);
  const isMine = (viewer: Viewers[number]) => viewer.id === id;
  const viewers = await cell.table.change(VIEWERS, viewersKey(tenant), (viewers) =>
    viewers?.some(isMine) || !fitsOneMore(cell, viewers, job)
      ? viewers
      : [...held(cell, viewers), { id, job, until }],
  );
  if (!viewers?.some(isMine)) {
    Object.assign(refusal, { job, until: cell.clock.now() + HEAD_SECONDS * 1000 });
    return undefined;
  }
  return () =>
    cell.table.change(VIEWERS, viewersKey(tenant), (viewers) =>
      viewers?.some(isMine) ? viewers.filter((viewer) => !isMine(viewer)) : viewers,
    );
}

/** So that the runner flushes at once, from its claim or its next heartbeat on. It writes twice a minute. */
export async function noteViewer(cell: Cell, job: Job | undefined): Promise<void> {
  const now = cell.clock.now();
  if (job && watch(job, now) !== job) await changeJob(cell, job, (job) => job && watch(job, now));
}
