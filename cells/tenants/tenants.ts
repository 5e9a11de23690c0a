import { TenantSettings } from '../../protocol/admin.ts';
import { ApiError } from '../../protocol/errors.ts';
import { TenantName } from '../../protocol/names.ts';
import type { Cell } from '../cell.ts';
import { cached } from '../store/cached.ts';
import type { Key, Kind } from '../store/item.ts';

export type Tenant = TenantSettings & { name: string };

const TENANT: Kind<Tenant> = { schema: TenantSettings.extend({ name: TenantName }) };
const PARTITION = 'tenants';
const PREFIX = 'tenant#';

function tenantKey(name: string): Key {
  return { pk: PARTITION, sk: PREFIX + name };
}

export async function putTenant(cell: Cell, tenant: Tenant): Promise<void> {
  await cell.table.put(TENANT, tenantKey(tenant.name), tenant);
}

// One query for all of them, or a busy cell's reads would grow with its tenants.
const knownTenants = cached(async (cell) => {
  const tenants = await cell.table.list(TENANT, PARTITION, PREFIX);
  return new Map(tenants.map((tenant) => [tenant.name, tenant]));
});
const newTenant = cached((cell, name: string) => cell.table.get(TENANT, tenantKey(name)));

export async function getTenant(cell: Cell, name: string): Promise<Tenant> {
  const tenant = (await knownTenants(cell)).get(name) ?? (await newTenant(cell, name));
  if (!tenant) throw new ApiError('not-found', `there is no tenant "${name}"`);
  return tenant;
}
