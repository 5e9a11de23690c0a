import pMap from 'p-map';
import type { Load } from '../../protocol/admin/tenancy.ts';
import { sum } from '../../protocol/core/numbers.ts';
import { isStandIn, listSlots } from '../ci/scheduler/slots.ts';
import type { Cell } from '../platform/cell.ts';
import { FAN_OUT } from '../platform/runtime/batches.ts';
import { readTenants } from '../tenancy/tenants.ts';

/** Counts slots, one query for each tenant: the schedulers' own counts are estimates. */
export async function loadOf(cell: Cell): Promise<Load> {
  const tenants = await pMap(
    (await readTenants(cell)).filter(({ standing }) => standing.state !== 'removing'),
    async ({ name, cap }) => ({
      name,
      cap,
      running: (await listSlots(cell, name)).filter((slot) => !isStandIn(slot)).length,
    }),
    FAN_OUT,
  );
  return { cell: cell.config.name, running: sum(tenants, ({ running }) => running), tenants };
}
