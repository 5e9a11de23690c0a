/** A cell's side of an import. The tenant is expected, as in a move, until all of its pages have been stored. */
import type * as z from 'zod';
import type { beginImport } from '../../../protocol/admin/exports.ts';
import type { MoveName } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { putPool } from '../../ci/fleet/pool-setup.ts';
import { resumeGroups } from '../../ci/groups/store.ts';
import { readPool } from '../../ci/scheduler/pools.ts';
import type { Cell } from '../../platform/cell.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { wakePulls } from '../../pulls/core/arrival.ts';
import { wakeIndexer } from '../../search/state/store.ts';
import { deleteForward } from '../../tenancy/forwards.ts';
import type { Arrival } from '../../tenancy/move-state.ts';
import { refuseRemoved } from '../../tenancy/standing.ts';
import { admitTenant, editTenant } from '../../tenancy/tenants.ts';
import { arriving, notThisMove } from '../../tenancy/whereabouts.ts';
import { newTransitKeys } from '../moves/transit.ts';
import { undeclaredAmong } from './declarations.ts';

type Request = z.infer<typeof beginImport.input>;

export async function startImport(cell: Cell, request: Request): Promise<z.infer<typeof beginImport.reply>> {
  const { tenant: name, move, exported, issuerUrl } = request;
  await refuseUnfit(cell, request);
  const arrival: Arrival = {
    id: move,
    url: '',
    phase: 'expected',
    since: Math.floor(cell.clock.now()),
    imported: true,
    ...(await newTransitKeys(cell, name)),
  };
  const tenant = await admitTenant(cell, { ...exported.view, issuerUrl, arrival });
  refuseRemoved(tenant);
  if (!tenant.arrival?.imported || tenant.arrival.id !== move) {
    const other = tenant.arrival?.imported ? 'the unfinished import of another export of' : 'a';
    throw new ApiError(
      'conflict',
      `the name is taken: cell ${cell.config.name} has ${other} tenant "${name}"`,
    );
  }

  const available = Object.keys({ ...cell.config.providers, ...cell.providers });
  const notes: string[] = [];
  for (const pool of exported.pools) {
    const fits = pool.providers.every(({ provider }) => available.includes(provider));
    await putPool(cell, fits ? pool : { ...pool, providers: [] });
    if (!fits) notes.push(`pool "${pool.name}" launches no machines, since the cell lacks its provider`);
  }
  return { cell: cell.config.name, publicKey: tenant.arrival.publicKey, notes };
}

async function refuseUnfit(cell: Cell, { tenant, exported, declarations, cell: named }: Request) {
  const { view, pools, format, hasRepositories } = exported;
  const here = `cell ${cell.config.name}`;
  if (named !== undefined && named !== cell.config.name)
    throw new ApiError('invalid', `the server is ${here}, and not ${named} or a router`);
  if (view.name !== tenant || pools.some((pool) => pool.tenant !== tenant))
    throw new ApiError('invalid', `the settings and pools must be those of tenant "${tenant}"`);

  const unknown = format > FORMAT ? [`format ${format}`] : undeclaredAmong(declarations);
  if (unknown.length > 0) {
    throw new ApiError(
      'conflict',
      `the export is from a newer release than that of ${here}, which does not know ${unknown.join(', ')}. Upgrade the cell first`,
    );
  }
  if (hasRepositories && !cell.config.git)
    throw new ApiError(
      'conflict',
      `tenant "${tenant}" has repositories, and the config of ${here} has no "git"`,
    );
  for (const pool of pools) {
    const rival = await readPool(cell, pool.name);
    if (rival && rival.tenant !== tenant)
      throw new ApiError('conflict', `${here} has another pool called "${pool.name}"`);
  }
}

export async function endImport(cell: Cell, name: MoveName): Promise<void> {
  const tenant = await editTenant(cell, name.tenant, (tenant) => {
    refuseRemoved(tenant);
    if (tenant.lastMove === name.move) return tenant;
    if (!arriving(tenant, name).arrival.imported) throw notThisMove(name);
    return { ...tenant, arrival: undefined, lastMove: name.move };
  });
  await Promise.all([deleteForward(cell, name.tenant), resumeGroups(cell, tenant, name.move)]);
  if (!cell.config.git) return;
  // A worker that still took the tenant for an expected one would drop these messages.
  await cell.clock.sleep(cell.settings.cacheMs);
  await Promise.all([wakeIndexer(cell, name.tenant), wakePulls(cell, name.tenant)]);
}
