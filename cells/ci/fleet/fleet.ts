/** What a pool's autoscaler remembers from one evaluation to the next. It outlasts its pool, until the last machine has gone. */

import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { Breaker } from './breaker.ts';
import { History } from './policy/history.ts';
import { Cohort, ROSTER } from './roster.ts';

export const Fleet = z.object({
  history: History.optional(),
  /** The ledger's count of claims, when the history was made. */
  started: z.int().optional(),
  /** Absent until a machine has booted. */
  bootMs: z.number().optional(),
  /** Never too low: every order raises it at once, and only a count of the roster lowers it. */
  machines: z.int(),
  countedAt: Instant,
  /** Orders that may not be in the roster yet. */
  ordering: z.array(Cohort),
  breakers: z.record(z.string(), Breaker),
  queued: z.int(),
  warm: z.int(),
  auditedAt: Instant,
  /** When it last had a machine or a provider. */
  neededAt: Instant,
  dueAt: Instant,
});
export type Fleet = z.infer<typeof Fleet>;

export const FLEET = {
  ...ROSTER,
  schema: Fleet,
  packed: true,
  dueAt: (fleet) => fleet.dueAt,
} satisfies Kind<Fleet>;

const fleetKey = (pool: string) => soleKey(FLEET.name, pool);

function emptyFleet(now: number): Fleet {
  const times = { countedAt: 0, auditedAt: now, neededAt: now, dueAt: now };
  return { machines: 0, ordering: [], breakers: {}, queued: 0, warm: 0, ...times };
}

/** Makes it if need be, and has the pool evaluated with the sweeper's next tick. */
export async function wakeAutoscaler(cell: Cell, pool: string): Promise<void> {
  const now = cell.clock.now();
  await cell.table.change(FLEET, fleetKey(pool), (fleet) => ({
    ...(fleet ?? emptyFleet(now)),
    neededAt: now,
    dueAt: now,
  }));
}

export function readFleet(cell: Cell, pool: string): Promise<Stored<Fleet> | undefined> {
  return cell.table.read(FLEET, fleetKey(pool));
}

/** True only if this very write landed: of two evaluations at once, one gets to order. */
export function replaceFleet(cell: Cell, pool: string, fleet: Fleet, over: Stored<Fleet>): Promise<boolean> {
  return cell.table.swap(FLEET, fleetKey(pool), fleet, over);
}

export async function changeFleet(cell: Cell, pool: string, decide: (fleet: Fleet) => Fleet): Promise<void> {
  await cell.table.change(FLEET, fleetKey(pool), (fleet) => fleet && decide(fleet));
}

export async function deleteFleet(cell: Cell, pool: string, { revision }: Stored<Fleet>): Promise<void> {
  await cell.table.deleteRevision(fleetKey(pool), revision);
}
