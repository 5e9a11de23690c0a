/** Takes the messages that cells have parked during a move to where their tenants live now. */
import { forgetParked, listParked, resumeParked } from '../protocol/admin/moves.ts';
import { addressesOf, adminOf } from './cells.ts';
import { readEntry } from './directory.ts';
import type { Router } from './router.ts';

/** Then the next minute's message takes over. */
const ROUND_MS = 50_000;

/** A cell that fails holds up no other's. */
export async function collectParked(router: Router): Promise<void> {
  const collect = ({ name: cell }: { name: string }) =>
    collectFrom(router, cell).catch((error: unknown) =>
      router.log.warn('parked messages not collected', { cell, error }),
    );
  await Promise.all((await addressesOf(router)).map(collect));
}

async function collectFrom(router: Router, cell: string): Promise<void> {
  const from = await adminOf(router, cell);
  const stopAt = router.clock.now() + ROUND_MS;
  for (let after: string | undefined; router.clock.now() < stopAt; ) {
    const { lot } = await from.call(listParked, { after });
    if (!lot) return;
    const { tenant, messages, stubs } = lot;
    try {
      const entry = await readEntry(router, tenant);
      if (entry?.move) {
        after = tenant;
        continue;
      }
      // Those of a tenant that has been removed go nowhere.
      if (entry) await (await adminOf(router, entry.cell)).call(resumeParked, { tenant, messages });
      await from.call(forgetParked, { tenant, stubs });
    } catch (error) {
      router.log.warn('parked messages not delivered', { cell, tenant, error });
      after = tenant;
    }
  }
}
