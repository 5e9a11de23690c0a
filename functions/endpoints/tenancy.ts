/** The part of the API that is about tenants: their standing, tokens, audit log and usage. */
import { readAudit } from '../../cells/audit/log.ts';
import { tenantFor } from '../../cells/tenants/callers.ts';
import { loadOf } from '../../cells/tenants/load.ts';
import {
  beginRemoval,
  changeSettings,
  existing,
  getTenant,
  putTenant,
  readTenant,
  readTenants,
  setSuspended,
  viewOf,
} from '../../cells/tenants/tenants.ts';
import { createToken, listTokens, revokeToken } from '../../cells/tenants/token-admin.ts';
import { readUsage } from '../../cells/usage/store.ts';
import * as admin from '../../protocol/admin.ts';
import { ApiError } from '../../protocol/errors.ts';
import * as records from '../../protocol/records.ts';
import * as tenancy from '../../protocol/tenancy.ts';
import { type Endpoint, endpoint } from '../adapters/http.ts';

export const tenancyEndpoints: Endpoint[] = [
  endpoint(admin.putTenant, (tenant, { cell }) => putTenant(cell, tenant)),
  endpoint(tenancy.listTenants, async (_, { cell }) => ({ tenants: (await readTenants(cell)).map(viewOf) })),
  endpoint(tenancy.getTenant, async ({ name }, { cell }) =>
    viewOf(existing(name, await readTenant(cell, name))),
  ),
  endpoint(tenancy.changeTenant, async ({ name, ...given }, { cell }) =>
    viewOf(await changeSettings(cell, name, given)),
  ),
  endpoint(tenancy.suspendTenant, async ({ name, suspended, reason }, { cell }) =>
    viewOf(await setSuspended(cell, name, suspended, reason)),
  ),
  endpoint(tenancy.removeTenant, async ({ name }, { cell }) => viewOf(await beginRemoval(cell, name))),
  endpoint(tenancy.getLoad, (_, { cell }) => loadOf(cell)),

  endpoint(admin.createToken, (order, { cell, caller }) => createToken(cell, caller, order)),
  endpoint(tenancy.listTokens, async (scope, { cell, caller }) => ({
    tokens: await listTokens(cell, caller, scope),
  })),
  endpoint(tenancy.revokeToken, (token, { cell, caller }) => revokeToken(cell, caller, token)),
  endpoint(tenancy.whoAmI, async (_, { caller }) => caller),

  endpoint(records.listAudit, ({ tenant, ...page }, { cell, caller }) =>
    readAudit(cell, tenantFor(caller, tenant), page),
  ),
  endpoint(records.getUsage, async ({ tenant: named, ...query }, { cell, caller }) => {
    const tenant = tenantFor(caller, named);
    if (tenant === undefined) throw new ApiError('invalid', 'name a tenant');
    await getTenant(cell, tenant);
    return { tenant, ...(await readUsage(cell, tenant, query)) };
  }),
];
