/** Whether a bearer token is good now. A change reaches every function within `cacheMs`. */
import { ApiError } from '../../protocol/errors.ts';
import type { Identity } from '../../protocol/tenancy.ts';
import type { Cell } from '../cell.ts';
import { findPool } from '../scheduler/pools.ts';
import { isAdminToken } from './admin-token.ts';
import { isGone } from './standing.ts';
import { findTenant } from './tenants.ts';
import { findToken } from './tokens.ts';

export async function identify(cell: Cell, token: string): Promise<Identity> {
  const known = await findToken(cell, token);
  if (!known) return (await isAdminToken(cell, token)) ? { role: 'admin' } : refuseUnknown(token);

  const { owner, view } = known;
  const on = (at: number) => new Date(at).toISOString();
  if (view.revokedAt !== undefined) refuse(`that token was revoked at ${on(view.revokedAt)}`);
  if (view.expiresAt !== undefined && view.expiresAt <= cell.clock.now()) {
    refuse(`that token expired at ${on(view.expiresAt)}`);
  }
  const tenant = 'tenant' in owner ? owner.tenant : undefined;
  if (tenant !== undefined && isGone(await findTenant(cell, tenant)))
    refuse(`tenant "${tenant}" has been removed`);
  if (view.grant.role === 'runner') {
    // Or one tenant's machines would be handed the next one's jobs and secrets.
    const pool = await findPool(cell, view.grant.pool);
    if (!pool || (tenant !== undefined && pool.tenant !== tenant)) {
      refuse(`pool "${view.grant.pool}" has changed hands since that token was made`);
    }
  }
  return view;
}

export function refuseUnknown(token: string): never {
  refuse(token ? 'this cell does not know that token' : 'send a token, as "Authorization: Bearer TOKEN"');
}

function refuse(why: string): never {
  throw new ApiError('unauthenticated', why);
}
