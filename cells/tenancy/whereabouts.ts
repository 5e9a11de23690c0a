import type { MoveName } from '../../protocol/admin/moves.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Cell } from '../platform/cell.ts';
import { type Arrival, type Departure, moveOf } from './move-state.ts';
import { editTenant, findTenant, readTenant, type Tenant } from './tenants.ts';

/** It costs no read until the cell has heard of a move, and from then on one each time. */
export async function currentTenant(cell: Cell, name: string): Promise<Tenant | undefined> {
  const known = await findTenant(cell, name);
  return moveOf(known) ? readTenant(cell, name) : known;
}

export type Leaving = Tenant & { departure: Departure };
export type Arriving = Tenant & { arrival: Arrival };

export function leaving(tenant: Tenant | undefined, name: MoveName): Leaving {
  if (tenant?.departure?.id !== name.move) throw notThisMove(name);
  return { ...tenant, departure: tenant.departure };
}

export function arriving(tenant: Tenant | undefined, name: MoveName): Arriving {
  if (tenant?.arrival?.id !== name.move) throw notThisMove(name);
  return { ...tenant, arrival: tenant.arrival };
}

/** `drained` once it is the runs that are over, and not only the events. It is never taken back. */
export function noteQuiet(cell: Cell, name: MoveName, { drained = false } = {}): Promise<Tenant> {
  return editTenant(cell, name.tenant, (tenant) => {
    const { departure } = leaving(tenant, name);
    return {
      ...tenant,
      departure: { ...departure, quietAt: cell.clock.now(), drained: drained || departure.drained },
    };
  });
}

export function notThisMove({ tenant, move }: MoveName): ApiError {
  return new ApiError('conflict', `tenant "${tenant}" is not at that point of move ${move} in this cell`);
}
