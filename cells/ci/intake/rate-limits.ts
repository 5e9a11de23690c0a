/** The limits that make an accepted event wait: its tenant's unfinished runs, and the events started in a window. */
import type { IntakeMessage } from '../../../protocol/ci/messages.ts';
import type { Cell } from '../../platform/cell.ts';
import { countUse } from '../../platform/rate-window.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { whyNoMoreRuns } from '../runs/unfinished.ts';

interface Overflow {
  reason: string;
  waitMs: number;
}

/** The repository is counted before its tenant, so that one in a loop does not use up the tenant's allowance. */
export async function overLimit(
  cell: Cell,
  { tenant, repository }: IntakeMessage,
  waitingSince: number | undefined,
): Promise<Overflow | undefined> {
  const now = cell.clock.now();
  const reason = await whyNoMoreRuns(cell, tenant);
  // Runs can wait for days, so an event that has waited long is looked at less often.
  if (reason) return { reason, waitMs: Math.max(cell.settings.cacheMs, (now - (waitingSince ?? now)) / 4) };

  const limits: [name: string, limit: number][] = [
    [`repository ${repository.toLowerCase()}`, cell.settings.repositoryEventLimit],
    [`tenant ${tenant}`, (await getTenant(cell, tenant)).eventLimit],
  ];
  for (const [name, limit] of limits) {
    const waitMs = await countUse(cell, { tenant, name, limit }, now);
    if (waitMs !== undefined)
      return { reason: `${name} is over its limit of ${limit} events in 10 s`, waitMs };
  }
  return undefined;
}
