/** A tenant must not move to where its jobs would find no runner, such as a cell that was added a moment ago. */

import { dayOf } from '../../../protocol/ci/records.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import { hasLabels } from '../../../workflow/plan/labels.ts';
import { readPools } from '../../ci/scheduler/pools.ts';
import type { Pool } from '../../ci/scheduler/routing.ts';
import { readUsage } from '../../ci/usage/store.ts';
import type { Cell } from '../../platform/cell.ts';

const DAYS = 7;
const RUNS_A_DAY = 1000;

export async function ownPools(cell: Cell, tenant: string): Promise<Pool[]> {
  return (await readPools(cell)).filter((pool) => pool.tenant === tenant);
}

/** In the old cell: the shared pools that have lately run the tenant's jobs. */
export async function sharedPoolsInUse(cell: Cell, tenant: string): Promise<Pool[]> {
  const days = Array.from({ length: DAYS }, (_, ago) => dayOf(cell.clock.now() - ago * DAY_MS));
  const pages = await Promise.all(
    days.map((day) => readUsage(cell, tenant, { from: day, to: day, limit: RUNS_A_DAY })),
  );
  const used = new Set(pages.flatMap(({ usage }) => usage.map(({ pool }) => pool)));
  return (await readPools(cell)).filter((pool) => pool.tenant === undefined && used.has(pool.name));
}

/** In the new cell. One label in common will do, since usage does not say which the jobs asked for. */
export async function requireSharedPools(cell: Cell, tenant: string, used: Pool[]): Promise<void> {
  const shared = (await readPools(cell)).filter((pool) => pool.tenant === undefined && !pool.draining);
  const serves = (pool: Pool, other: Pool) => other.labels.some((label) => hasLabels(pool.labels, [label]));
  const lacking = used.find((pool) => !shared.some((own) => serves(own, pool) || serves(pool, own)));
  if (!lacking) return;
  throw new ApiError(
    'conflict',
    `tenant "${tenant}" runs jobs in pool "${lacking.name}", and the new cell has no shared pool ` +
      `with any of its labels (${lacking.labels.join(', ')}). Add one there first`,
  );
}
