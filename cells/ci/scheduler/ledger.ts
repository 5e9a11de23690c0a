/** What a pool's scheduler remembers from one pass to the next. Only a pass writes it. */

import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { perCell } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { type Key, type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { ABSENT } from '../../platform/store/table.ts';
import { Offer } from './ready-queue.ts';
import { Waits } from './waits.ts';

/** One tenant's place in the pool's round robin. */
export const Lane = z.object({
  tenant: z.string(),
  /** It may have tickets that are not on offer. */
  waiting: z.boolean(),
  /** Its jobs on this pool's runners and on others'. Estimates: the slots enforce the cap. */
  running: z.int(),
  elsewhere: z.int(),
  countedAt: Instant,
  /** The runner time that it may still use in this round, in milliseconds. */
  deficit: z.number(),
  /** About how many of its jobs ended in the last second. */
  turnover: z.number(),
  activeAt: Instant,
});
export type Lane = z.infer<typeof Lane>;

export const OpenOffer = Offer.extend({ sentAt: Instant });
export type OpenOffer = z.infer<typeof OpenOffer>;

export const Ledger = z.object({
  /** How many batches of news it has folded. */
  folded: z.int(),
  at: Instant,
  /** The round robin's order: a lane goes to the back when one of its jobs starts. */
  lanes: z.array(Lane),
  offers: z.array(OpenOffer),
  /** About how many offers runners took in the last moment. */
  demand: z.number(),
  /** Claims, ever. */
  started: z.int(),
  waits: Waits,
  /** When the autoscaler was last asked to evaluate the pool. It may be yet to come. */
  lookAt: Instant.optional(),
  /** When a pass is made even without a wake-up. */
  dueAt: Instant,
});
export type Ledger = z.infer<typeof Ledger>;

export const LEDGER = {
  name: 'ledger',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  schema: Ledger,
  packed: true,
  dueAt: (ledger) => ledger.dueAt,
} satisfies Kind<Ledger>;

export const ledgerKey = (pool: string): Key => soleKey(LEDGER.name, pool);

export function emptyLedger(now: number): Ledger {
  return { folded: 0, at: now, lanes: [], offers: [], demand: 0, started: 0, waits: [], dueAt: now };
}

/** The tenant has a job on offer, or may have others queued. */
export function isBacklogged({ offers }: Ledger, lane: Lane): boolean {
  return lane.waiting || offers.some(({ ticket }) => ticket.tenant === lane.tenant);
}

export async function createLedger(cell: Cell, pool: string): Promise<void> {
  await cell.table.change(
    LEDGER,
    ledgerKey(pool),
    (ledger) => ledger ?? emptyLedger(cell.clock.now()),
    ABSENT,
  );
}

export function findLedger(cell: Cell, pool: string): Promise<Ledger | undefined> {
  return cell.table.get(LEDGER, ledgerKey(pool));
}

export async function readLedger(cell: Cell, pool: string): Promise<Stored<Ledger>> {
  const stored = await cell.table.read(LEDGER, ledgerKey(pool));
  if (!stored) throw new Corrupt(`the ledger of pool "${pool}"`);
  return stored;
}

const lastWritten = perCell(() => new LRUCache<string, Stored<Ledger>>({ max: 100 }));

/** Saves the read if this function wrote the ledger that has `folded` so many batches. Only one such is ever stored. */
export async function recallLedger(
  cell: Cell,
  pool: string,
  folded: number | undefined,
): Promise<Stored<Ledger>> {
  const known = lastWritten(cell).get(pool);
  return known && known.value.folded === folded ? known : readLedger(cell, pool);
}

export async function replaceLedger(
  cell: Cell,
  pool: string,
  value: Ledger,
  over: Stored<Ledger>,
): Promise<boolean> {
  const revision = await cell.table.replace(LEDGER, ledgerKey(pool), value, over.revision);
  if (revision) lastWritten(cell).set(pool, { value, revision });
  return revision !== undefined;
}
