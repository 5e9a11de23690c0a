/** Has an installation's repositories scanned for schedules. */
import { SCAN } from '../../../protocol/ci/github-messages.ts';
import type { Cell } from '../../platform/cell.ts';
import { gitHubOf } from '../../repositories/forges.ts';

export async function scanInstallation(cell: Cell, tenant: string, installation: number): Promise<void> {
  const forge = (await gitHubOf(cell)).forge(installation);
  const names = (await forge.repositories()).map(({ name }) => name);
  await queueScans(cell, tenant, installation, names);
}

/** Spread out, so that an installation of thousands leaves its pushes some of its rate limit. */
export function queueScans(cell: Cell, tenant: string, installation: number, names: string[]): Promise<void> {
  return cell.queues.send(
    'triggers',
    names.map((repository, n) => ({
      message: { kind: SCAN, tenant, installation, repository, notBefore: cell.clock.now() + spread(n) },
      group: tenant,
    })),
  );
}

/** The first hundred at once, and then 360 an hour. */
function spread(n: number): number {
  return Math.max(0, n - 100) * 10_000;
}
