/** How many events a repository and a tenant may start in a window. The rest wait for a later one. */
import type { IntakeMessage } from '../../protocol/messages.ts';
import type { Cell } from '../cell.ts';
import { increment } from '../store/counter.ts';
import { soleKey } from '../store/item.ts';
import { getTenant } from '../tenants/tenants.ts';

const WINDOW_MS = 10_000;

export interface Overflow {
  reason: string;
  waitMs: number;
}

/** The repository is counted first, so that one in a loop does not use up its tenant's allowance. */
export async function overLimit(
  cell: Cell,
  { tenant, repository }: IntakeMessage,
): Promise<Overflow | undefined> {
  const limits: [name: string, limit: number][] = [
    [`repository ${repository.toLowerCase()}`, cell.settings.repositoryEventLimit],
    [`tenant ${tenant}`, (await getTenant(cell, tenant)).eventLimit],
  ];
  const now = cell.clock.now();
  const window = Math.floor(now / WINDOW_MS);
  for (const [name, limit] of limits) {
    const count = await increment(cell, soleKey('rate', tenant, name, window), now + 6 * WINDOW_MS);
    if (count > limit) {
      return {
        reason: `${name} is over its limit of ${limit} events in 10 s`,
        waitMs: waitFor(count, limit, now),
      };
    }
  }
  return undefined;
}

/** Until the window in which this event's turn comes, so that a flood is put off once and not every ten seconds. */
export function waitFor(count: number, limit: number, now: number): number {
  return Math.floor((count - 1) / limit) * WINDOW_MS - (now % WINDOW_MS);
}
