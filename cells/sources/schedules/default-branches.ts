/**
 * What a cell knows of a repository's default branch: when its workflows are to run, and on which events. Most
 * comments, labels and ended runs interest no workflow, and this spares asking its host about each.
 */

import pMap from 'p-map';
import * as z from 'zod';
import { GITHUB_EVENT_PREFIX } from '../../../protocol/ci/events.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { admitEvent } from '../../ci/intake/events.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { isLinked, Location } from '../../repositories/links.ts';
import { livesHere } from '../../tenancy/move-state.ts';
import { isGone } from '../../tenancy/standing.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';
import { afterFiring, firstDue, rescheduled, type Schedule, Timer } from './ticks.ts';

/** `at` is when its delivery came. */
const LastPush = z.object({ ref: z.string(), before: z.string(), after: z.string(), at: Instant });
export type LastPush = z.infer<typeof LastPush>;

const DefaultBranch = z.object({
  place: Location,
  ref: z.string(),
  /** An empty repository has none. */
  sha: z.string().optional(),
  /** When the scan began, so that of two scans the later wins. */
  surveyedAt: Instant,
  push: LastPush.optional(),
  events: z.array(z.string()),
  timers: z.array(Timer),
});
export type DefaultBranch = z.infer<typeof DefaultBranch>;

export const REPOSITORY = {
  name: 'repository',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  schema: DefaultBranch,
  packed: true,
  dueAt: ({ timers }) => (timers.length > 0 ? Math.min(...timers.map(({ nextAt }) => nextAt)) : undefined),
} satisfies Kind<DefaultBranch>;

const repositoryKey = (tenant: string, id: number | string) => soleKey(REPOSITORY.name, tenant, id);

export function readDefaultBranch(
  cell: Cell,
  tenant: string,
  repositoryId: number,
): Promise<DefaultBranch | undefined> {
  return cell.table.get(REPOSITORY, repositoryKey(tenant, repositoryId));
}

export function writeDefaultBranch(
  cell: Cell,
  tenant: string,
  { schedules, ...branch }: Omit<DefaultBranch, 'timers'> & { schedules: Schedule[] },
): Promise<DefaultBranch> {
  return cell.table.change(REPOSITORY, repositoryKey(tenant, branch.place.repositoryId), (known) =>
    known && known.surveyedAt > branch.surveyedAt
      ? known
      : { ...branch, timers: rescheduled(known?.timers ?? [], schedules, cell.clock.now()) },
  );
}

export async function forgetRepository(cell: Cell, tenant: string, repositoryId: number): Promise<void> {
  await cell.table.raw.delete(repositoryKey(tenant, repositoryId));
}

/** An event's id derives from its tick. So two sweepers, or both cells of a move, start one run between them. */
export async function sweepRepository(cell: Cell, tenant: string, id: string): Promise<void> {
  const [key, now] = [repositoryKey(tenant, id), cell.clock.now()];
  const [stored, owner] = await Promise.all([cell.table.read(REPOSITORY, key), currentTenant(cell, tenant)]);
  const due = firstDue(stored?.value.timers ?? [], now);
  if (!stored || due.length === 0) return;
  if (!owner || isGone(owner) || !livesHere(owner)) {
    return cell.table.postpone(REPOSITORY, key, stored.revision, now + cell.settings.followUpMs);
  }
  const { place } = stored.value;
  if (!(await isLinked(cell, tenant, place))) return forgetRepository(cell, tenant, place.repositoryId);

  const eventOf = ({ file, cron, nextAt }: Timer) =>
    GITHUB_EVENT_PREFIX + derivedId(26, place.repositoryId, file, cron, nextAt);
  const fire = (timer: Timer) => {
    const cause = { kind: 'tick' as const, place, file: timer.file, cron: timer.cron };
    return admitEvent(cell, tenant, { id: eventOf(timer), receivedAt: now, cause });
  };
  await pMap(due, fire, FAN_OUT);
  const fired = new Set(due.map(eventOf));
  const advanced = (timer: Timer) => (fired.has(eventOf(timer)) ? afterFiring(timer, now) : timer);
  await cell.table.change(
    REPOSITORY,
    key,
    (known) => known && { ...known, timers: known.timers.flatMap(advanced) },
    stored,
  );
}
