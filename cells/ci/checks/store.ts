/** What the cell knows of one check run: how far GitHub has been told, and whether somebody is telling it now. */

import * as z from 'zod';
import { BrokenFile } from '../../../protocol/ci/checks.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { findTenant } from '../../tenancy/tenants.ts';

/** Longer than a run can wait or be re-run. Once it is gone, a stray hint would post the check again. */
export const KEPT_MS = 70 * DAY_MS;

const Posting = z.object({
  /** The last that GitHub is known to have, or 0. */
  stage: z.int(),
  id: z.int().optional(),
  /** A write may have landed unseen: look before the next one. */
  unsure: z.boolean(),
  /** `held` is a call under way, and `waiting` one that has been put off. */
  turn: z.object({ state: z.enum(['held', 'waiting']), until: Instant }).optional(),
  failing: z.object({ since: Instant, times: z.int() }).optional(),
  /** The secondary rate limits that it has met since its last write. */
  limits: z.int().optional(),
  broken: BrokenFile.optional(),
  /** A move copies it while the old cell may still be at work. */
  cell: z.string(),
  createdAt: Instant,
});
export type Posting = z.infer<typeof Posting>;

export const POSTING = {
  name: 'check',
  owner: 'tenant',
  move: { pass: 'history', as: 'copy' },
  sealed: 'nothing',
  schema: Posting,
  dueAt: ({ turn }) => turn?.until,
  expiresAt: ({ createdAt }) => createdAt + KEPT_MS,
} satisfies Kind<Posting>;

export interface CheckId {
  tenant: string;
  /** Its `external_id`: a job's id, a run's, or `broken-…`. */
  id: string;
}

/** What a message says of a check, besides that it may be behind. */
export interface Hint {
  broken?: BrokenFile;
  again?: boolean;
}

const keyOf = ({ tenant, id }: CheckId) => soleKey(POSTING.name, tenant, id);

export function readPosting(cell: Cell, check: CheckId): Promise<Stored<Posting> | undefined> {
  return cell.table.read(POSTING, keyOf(check));
}

/** Says whether it was written, which it is only if nobody has changed what was `seen`. */
export function replacePosting(
  cell: Cell,
  check: CheckId,
  seen: Stored<Posting> | undefined,
  next: Posting,
): Promise<boolean> {
  return cell.table.swap(POSTING, keyOf(check), next, seen);
}

/** Does nothing if the turn that was `held` has run out and another has begun. */
export async function endTurn(cell: Cell, check: CheckId, held: Posting, next: Posting): Promise<void> {
  await cell.table.change(POSTING, keyOf(check), (current) =>
    current?.turn?.state === 'held' && current.turn.until === held.turn?.until ? next : current,
  );
}

export function remind(cell: Cell, check: CheckId & Hint, delaySeconds?: number) {
  return cell.queues.send('checks', [
    { message: { ...check, kind: 'check' }, group: check.tenant, delaySeconds },
  ]);
}

export async function sweepCheck(cell: Cell, check: CheckId): Promise<void> {
  const posting = await putOff(cell, POSTING, keyOf(check));
  if (!posting) return;
  const othersYet = posting.cell !== cell.config.name && (await findTenant(cell, check.tenant))?.arrival;
  if (!othersYet) await remind(cell, check);
}

/** Fails a check on the commit for a workflow file that cannot be run. It makes one for each event and file. */
export function reportBroken(
  cell: Cell,
  { tenant, event, ...found }: Omit<BrokenFile, 'foundAt'> & { tenant: string; event: string },
): Promise<void> {
  const id = `broken-${derivedId(16, event, found.file)}`;
  return remind(cell, { tenant, id, broken: { ...found, foundAt: cell.clock.now() } });
}
