/** The steps of a move in the cell that the tenant leaves. */

import type { MoveName } from '../../../protocol/admin/moves.ts';
import type { TenantView } from '../../../protocol/admin/tenancy.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { keyPairOf } from '../../ci/oidc/keys.ts';
import type { Pool } from '../../ci/scheduler/routing.ts';
import type { Cell } from '../../platform/cell.ts';
import { putForward } from '../../tenancy/forwards.ts';
import { refuseRemoved } from '../../tenancy/standing.ts';
import { beginRemoval, editTenant, readTenant, viewOf } from '../../tenancy/tenants.ts';
import { leaving, notThisMove } from '../../tenancy/whereabouts.ts';
import { ownPools, sharedPoolsInUse } from './pools.ts';

export async function freezeTenant(
  cell: Cell,
  name: MoveName,
  url: string,
): Promise<{ view: TenantView; pools: Pool[]; shared: Pool[] }> {
  // Made now if need be, or each cell might make its own.
  await keyPairOf(cell, name.tenant);
  const tenant = await editTenant(cell, name.tenant, (tenant) => {
    refuseRemoved(tenant);
    if (tenant.departure?.id === name.move) return tenant;
    if (tenant.departure || tenant.arrival)
      throw new ApiError('conflict', `tenant "${tenant.name}" is in another move`);
    if (name.move <= (tenant.lastMove ?? 0)) throw notThisMove(name);
    return { ...tenant, departure: { id: name.move, url, phase: 'frozen', since: cell.clock.now() } };
  });
  const [pools, shared] = await Promise.all([
    ownPools(cell, name.tenant),
    sharedPoolsInUse(cell, name.tenant),
  ]);
  return { view: viewOf(tenant), pools, shared };
}

export async function advanceDeparture(
  cell: Cell,
  name: MoveName,
  step: 'switch' | 'conclude' | 'undo',
): Promise<void> {
  switch (step) {
    case 'switch':
      return leave(cell, name);
    case 'conclude':
      return conclude(cell, name);
    case 'undo':
      return thaw(cell, name);
  }
}

async function leave(cell: Cell, name: MoveName): Promise<void> {
  await editTenant(cell, name.tenant, (tenant) => {
    const { departure } = leaving(tenant, name);
    return departure.phase === 'frozen'
      ? { ...tenant, departure: { ...departure, phase: 'left', since: cell.clock.now() } }
      : tenant;
  });
}

async function conclude(cell: Cell, name: MoveName): Promise<void> {
  const departure = (await readTenant(cell, name.tenant))?.departure;
  // An earlier try has done it all, and the tenant's data is gone.
  if (departure?.id !== name.move) return;
  if (departure.phase === 'frozen') throw notThisMove(name);
  await putForward(cell, name.tenant, departure.url);
  await editTenant(cell, name.tenant, (tenant) => ({
    ...tenant,
    departure: { ...leaving(tenant, name).departure, phase: 'gone' },
  }));
  await beginRemoval(cell, name.tenant);
}

/** It is recorded even where the freeze never came, since that may yet. */
async function thaw(cell: Cell, name: MoveName): Promise<void> {
  if (!(await readTenant(cell, name.tenant))) return;
  await editTenant(cell, name.tenant, (tenant) => {
    if (name.move <= (tenant.lastMove ?? 0) || tenant.arrival) return tenant;
    const { departure } = tenant;
    if (departure && departure.id !== name.move) return tenant;
    if (departure && departure.phase !== 'frozen') throw notThisMove(name);
    return { ...tenant, departure: undefined, lastMove: name.move };
  });
}
