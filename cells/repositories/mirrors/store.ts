/** A mirror's schedule is an item of its own, since it changes with every sync. Its source is in the repository's record. */
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { RepositoryRecord } from '../hosted/catalog.ts';
import { dueAtOf, requested, Schedule } from './schedule.ts';

export const MIRROR = {
  name: 'mirror',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: dueAtOf,
  schema: Schedule,
} satisfies Kind<Schedule>;

export type Mirror = Pick<RepositoryRecord, 'tenant' | 'id'>;

export const scheduleKey = ({ tenant, id }: Mirror): Key => soleKey(MIRROR.name, tenant, id);

/** Does nothing once the repository is no mirror. */
export function changeSchedule(
  cell: Cell,
  mirror: Mirror,
  decide: (schedule: Schedule, now: number) => Schedule,
): Promise<Schedule | undefined> {
  return cell.table.change(
    MIRROR,
    scheduleKey(mirror),
    (schedule) => schedule && decide(schedule, cell.clock.now()),
  );
}

export async function deleteSchedule(cell: Cell, mirror: Mirror): Promise<void> {
  await cell.table.raw.delete(scheduleKey(mirror));
}

export async function requestSync(cell: Cell, mirror: Mirror): Promise<void> {
  await cell.table.change(MIRROR, scheduleKey(mirror), (schedule) => requested(schedule, cell.clock.now()));
  await wake(cell, mirror);
}

/** Called by the sweeper. */
export async function sweepMirror(cell: Cell, mirror: Mirror): Promise<void> {
  const { followUpMs, git } = cell.settings;
  // One that stays due is archived, or its tenant is suspended or moving.
  const waitMs = ({ requestedAt }: Schedule) => (requestedAt === undefined ? git.mirrorMs : followUpMs);
  if (await putOff(cell, MIRROR, scheduleKey(mirror), waitMs)) await wake(cell, mirror);
}

function wake({ queues }: Cell, { tenant, id: repositoryId }: Mirror): Promise<void> {
  return queues.send('mirrors', [{ message: { kind: 'mirror-due', tenant, repositoryId }, group: tenant }]);
}
