/** Which cell a tenant should live in. Pure. */

import type { CellView } from '../protocol/admin/router.ts';
import { ApiError } from '../protocol/core/errors.ts';

/** Why the cell cannot take the tenant, if it cannot. */
function objection(cell: CellView, tenant: string): string | undefined {
  const { name, mode, dedicatedTo, capacity, tenants, running, problem } = cell;
  if (dedicatedTo && !dedicatedTo.includes(tenant))
    return `${name} is dedicated to ${dedicatedTo.join(', ')}`;
  if (mode !== 'open') return `${name} is ${mode}`;
  if (running === undefined) return `${name} does not answer (${problem})`;
  if (tenants >= capacity.tenants) return `${name} has all the ${capacity.tenants} tenants that it may`;
  return running >= capacity.jobs
    ? `${name} is running all the ${capacity.jobs} jobs that it may`
    : undefined;
}

/** Tenants count beside jobs, or a batch of new ones, which run nothing yet, would all go to one cell. */
function fullness({ capacity, tenants, running = 0 }: CellView): number {
  return running / capacity.jobs + tenants / capacity.tenants;
}

/** A tenant that has cells dedicated to it goes to no other, unless an operator names one. */
export function chooseCell(cells: CellView[], tenant: string, { named, leaving }: Wishes = {}): string {
  const own = cells.filter(({ dedicatedTo }) => dedicatedTo?.includes(tenant));
  const wanted = named ? cells.filter(({ name }) => name === named) : own.length > 0 ? own : cells;
  const candidates = wanted.filter(({ name }) => name !== leaving);
  const [emptiest] = candidates
    .filter((cell) => !objection(cell, tenant))
    .sort((a, b) => fullness(a) - fullness(b));
  if (emptiest) return emptiest.name;
  const reasons = candidates.map((cell) => objection(cell, tenant)).join('; ');
  throw new ApiError(
    'conflict',
    `no cell can take tenant "${tenant}": ${reasons || 'there is no other for it'}`,
  );
}

interface Wishes {
  named?: string;
  leaving?: string;
}
