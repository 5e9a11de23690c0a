/** How many events a repository and a tenant may start in a window. The rest wait for a later one. */
import type { IntakeMessage } from '../../protocol/messages.ts';
import type { Cell } from '../cell.ts';
import { countUse } from '../store/rate-window.ts';
import { getTenant } from '../tenants/tenants.ts';

interface Overflow {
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
  for (const [name, limit] of limits) {
    const waitMs = await countUse(cell, { tenant, name, limit }, now);
    if (waitMs !== undefined)
      return { reason: `${name} is over its limit of ${limit} events in 10 s`, waitMs };
  }
  return undefined;
}
