/**
 * A moving tenant's runs are listed in two parts: those since the move began by the new cell, and then the old
 * cell's. The second part's cursors say so, and the new cell answers them with `elsewhere`.
 */

import type { RunSummary } from '../../../protocol/ci/runs.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { movedTo } from '../../tenancy/forwards.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';

interface Page {
  runs: RunSummary[];
  next?: string;
}

/** When the move began, and the place in the old cell's list. */
const EARLIER = /^earlier\.(\d{1,15})\.(.+)?$/;
const earlier = (since: number, place = '') => `earlier.${since}.${place}`;

/** `list` gives a page of what this cell has. */
export async function listAcrossCells(
  cell: Cell,
  { tenant, actor }: Member,
  after: string | undefined,
  list: (after: string | undefined) => Promise<Page>,
): Promise<Page> {
  // A job's token is good in its own cell alone.
  if (actor.startsWith('job:')) return list(after);
  const { departure, arrival } = (await currentTenant(cell, tenant)) ?? {};
  const [, began, place] = EARLIER.exec(after ?? '') ?? [];

  if (began !== undefined) {
    if (arrival) {
      throw new ApiError('elsewhere', `the earlier runs are at ${arrival.url}`, { url: arrival.url });
    }
    const [since, { runs, next }] = [Number(began), await list(place)];
    return {
      // Without a departure, the move has ended since the first part, and this cell has both.
      runs: departure ? runs : runs.filter(({ createdAt }) => createdAt < since),
      next: next && earlier(since, next),
    };
  }
  if (departure?.phase === 'left') throw movedTo(tenant, departure.url);

  const page = await list(after);
  if (!arrival) return page;
  // Any that are older are copies, which the old cell still lists.
  const runs = page.runs.filter(({ createdAt }) => createdAt >= arrival.since);
  return { runs, next: (runs.length === page.runs.length && page.next) || earlier(arrival.since) };
}
