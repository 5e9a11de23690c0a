/**
 * Writes to the items of a hosted repository that both cells of a move may want to change. The new cell keeps its own
 * version of an item, so a write in the old cell counts as done only if the hand-over will wait for it.
 */
import pLimit from 'p-limit';
import { ApiError } from '../../protocol/core/errors.ts';
import { MINUTE_MS, SECOND_MS } from '../../protocol/core/time.ts';
import { perCell } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import type { Key } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';
import { indexedOwner } from '../platform/store/ownership.ts';
import { awaitHandOver, gitStandingOf } from './git-whereabouts.ts';
import { isMoving } from './move-state.ts';
import { editTenant, findTenant, readTenant } from './tenants.ts';

function moved(): ApiError {
  const message = 'the repository is moving to another cell. Try again';
  return new ApiError('unavailable', message, { retryAfterMs: SECOND_MS });
}

/** A move begins to copy only when every cached answer says that the tenant is leaving. */
async function isAtRest(cell: Cell, name: string): Promise<boolean> {
  const tenant = await findTenant(cell, name);
  return gitStandingOf(tenant) === 'served' && !isMoving(tenant);
}

export async function servesRepositories(cell: Cell, tenant: string): Promise<boolean> {
  return (await isAtRest(cell, tenant)) || gitStandingOf(await readTenant(cell, tenant)) === 'served';
}

/** A move that has stalled must not hold a writer, or a service that is stopping, for ever. */
async function awaitServed(cell: Cell, name: string): Promise<void> {
  if (await isAtRest(cell, name)) return;
  const patience = AbortSignal.timeout(MINUTE_MS);
  const tenant = await awaitHandOver(cell, name, patience).catch((error: unknown) =>
    patience.aborted ? undefined : Promise.reject(error),
  );
  if (!tenant) throw moved();
}

/** A pause that began during the write would not wait for it. So that pause is ended, and the move tries again. */
async function confirm(cell: Cell, name: string): Promise<void> {
  if (await isAtRest(cell, name)) return;
  let tenant = await readTenant(cell, name);
  if (tenant?.gitDeparture?.phase === 'paused') {
    tenant = await editTenant(cell, name, (latest) => {
      if (latest.gitDeparture?.phase !== 'paused') return latest;
      const { id, since } = latest.gitDeparture;
      return { ...latest, gitDeparture: { id, since, phase: 'copying' } };
    });
  }
  if (gitStandingOf(tenant) !== 'served') throw moved();
}

/** Many writers of one item would use up each other's tries, so those of one instance take turns. */
const turnsOf = perCell(() => new Map<string, ReturnType<typeof pLimit>>());

/** As `Table.change`. It waits while the repositories are being handed over, and is refused once they have left. */
export async function changeGitItem<T, Next extends T | undefined>(
  cell: Cell,
  kind: Kind<T>,
  key: Key,
  decide: (value: T | undefined) => Next | Promise<Next>,
): Promise<Next> {
  const [tenant = '', turns, name] = [indexedOwner(kind, key.pk), turnsOf(cell), `${key.pk} ${key.sk}`];
  const turn = turns.get(name) ?? pLimit(1);
  turns.set(name, turn);
  return turn(async () => {
    try {
      await awaitServed(cell, tenant);
      const next = await cell.table.change(kind, key, decide);
      await confirm(cell, tenant);
      return next;
    } finally {
      if (turn.pendingCount === 0) turns.delete(name);
    }
  });
}
