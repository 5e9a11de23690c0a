/** The steps of a move in the cell that the tenant comes to. */

import type { MoveName, TenantOnOffer } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { refuseLackingProviders } from '../../ci/fleet/pool-admin.ts';
import { putPool } from '../../ci/fleet/pool-setup.ts';
import { resumeGroups } from '../../ci/groups/store.ts';
import { readPool } from '../../ci/scheduler/pools.ts';
import { endLoans, reserveSlots } from '../../ci/scheduler/shared-cap.ts';
import { listShards } from '../../ci/scheduler/slots.ts';
import type { Cell } from '../../platform/cell.ts';
import { wakePulls } from '../../pulls/core/arrival.ts';
import { wakeIndexer } from '../../search/state/store.ts';
import { deleteForward } from '../../tenancy/forwards.ts';
import { Arrival } from '../../tenancy/move-state.ts';
import { refuseRemoved } from '../../tenancy/standing.ts';
import { admitTenant, beginRemoval, editTenant, readTenant, type Tenant } from '../../tenancy/tenants.ts';
import { arriving, notThisMove } from '../../tenancy/whereabouts.ts';
import { requireSharedPools } from './pools.ts';
import { newTransitKeys } from './transit.ts';

interface Announcement extends MoveName, TenantOnOffer {
  from: string;
  ahead?: true;
}

export async function expectTenant(
  cell: Cell,
  { from, view, pools, shared, hasRepositories, ahead, ...name }: Announcement,
): Promise<string> {
  if (view.name !== name.tenant || pools.some(({ tenant }) => tenant !== name.tenant)) {
    throw new ApiError('invalid', `the settings and pools must be those of tenant "${name.tenant}"`);
  }
  if (hasRepositories && !cell.config.git) {
    throw new ApiError(
      'conflict',
      `tenant "${name.tenant}" has repositories, and the config of the new cell has no "git"`,
    );
  }
  for (const pool of pools) {
    refuseLackingProviders(cell, pool);
    const rival = await readPool(cell, pool.name);
    if (rival && rival.tenant !== name.tenant)
      throw new ApiError('conflict', `the new cell has another pool called "${pool.name}"`);
  }
  await requireSharedPools(cell, name.tenant, shared);

  const arrival: Arrival = {
    id: name.move,
    url: from,
    phase: 'expected',
    since: Math.floor(cell.clock.now()),
    ahead,
    ...(await newTransitKeys(cell, name.tenant)),
  };
  const tenant = await admitTenant(cell, { ...view, arrival });
  if (tenant.arrival?.id !== name.move) {
    // What a late call of a move that was undone has left.
    if (tenant.arrival?.phase === 'expected' && tenant.arrival.id < name.move)
      await beginRemoval(cell, name.tenant);
    throw new ApiError(
      'conflict',
      `the new cell still has a tenant "${name.tenant}", or is deleting its data`,
    );
  }
  refuseRemoved(tenant);
  if (tenant.arrival.phase === 'expected' && !ahead) {
    const frozen = tenant.arrival.ahead ? await adoptFrozen(cell, name, view, arrival.since) : tenant;
    await reserveSlots(cell, frozen, name.move);
    for (const pool of pools) await putPool(cell, pool);
  }
  return tenant.arrival.publicKey;
}

/** The tenant's cap and standing may have changed while its repositories were copied. */
function adoptFrozen(
  cell: Cell,
  name: MoveName,
  view: TenantOnOffer['view'],
  since: number,
): Promise<Tenant> {
  return editTenant(cell, name.tenant, (tenant) => {
    refuseRemoved(tenant);
    const { arrival } = arriving(tenant, name);
    return arrival.ahead ? { ...view, arrival: { ...arrival, since, ahead: undefined } } : tenant;
  });
}

export async function advanceArrival(
  cell: Cell,
  name: MoveName,
  step: 'switch' | 'untether' | 'conclude' | 'undo',
): Promise<void> {
  switch (step) {
    case 'switch':
      await enter(cell, name, 'tethered');
      if (cell.config.git) await Promise.all([wakeIndexer(cell, name.tenant), wakePulls(cell, name.tenant)]);
      return deleteForward(cell, name.tenant);
    case 'untether':
      return enter(cell, name, 'untethered');
    case 'conclude':
      return conclude(cell, name);
    case 'undo': {
      const arrival = (await readTenant(cell, name.tenant))?.arrival;
      if (arrival?.id === name.move && arrival.phase === 'expected') await beginRemoval(cell, name.tenant);
    }
  }
}

async function enter(cell: Cell, name: MoveName, phase: Arrival['phase']): Promise<void> {
  const order = Arrival.shape.phase.options;
  await editTenant(cell, name.tenant, (tenant) => {
    refuseRemoved(tenant);
    const { arrival } = arriving(tenant, name);
    return order.indexOf(arrival.phase) < order.indexOf(phase)
      ? { ...tenant, arrival: { ...arrival, phase } }
      : tenant;
  });
}

async function conclude(cell: Cell, name: MoveName): Promise<void> {
  const tenant = await editTenant(cell, name.tenant, (tenant) => {
    if (name.move <= (tenant.lastMove ?? 0)) return tenant;
    if (arriving(tenant, name).arrival.phase !== 'untethered') throw notThisMove(name);
    return { ...tenant, arrival: undefined, lastMove: name.move };
  });
  await endLoans(cell, name.tenant, await listShards(cell, name.tenant));
  await resumeGroups(cell, tenant, name.move);
}
