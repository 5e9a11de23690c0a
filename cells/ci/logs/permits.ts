/**
 * A permit lets its bearer read one job's logs for five to ten minutes. All who ask within the same five get
 * the same one, so it can be part of a cache's key, and a cache that is asked without it has nothing to give.
 */

import { createHmac, timingSafeEqual } from 'node:crypto';
import { ApiError } from '../../../protocol/core/errors.ts';
import { JobId, TenantName } from '../../../protocol/core/names.ts';
import { immutable } from '../../platform/cached.ts';
import { limitCalls } from '../../platform/call-rate.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, Sealed, seal } from '../../platform/crypto/keyring.ts';
import { randomId, sha256 } from '../../platform/runtime/ids.ts';
import { soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { isGone } from '../../tenancy/standing.ts';
import { findTenant } from '../../tenancy/tenants.ts';

const WINDOW_MS = 5 * 60_000;

export interface Permit {
  tenant: string;
  id: string;
  expiresAt: number;
}

export const PERMIT_KEY = {
  name: 'log-key',
  owner: 'tenant',
  move: 'never',
  sealed: (key) => [key],
  dueAt: 'never',
  schema: Sealed,
} satisfies Kind<Sealed>;

const signingKey = immutable(async (cell, tenant: string, ifMissing: 'create' | 'refuse') => {
  const key = soleKey(PERMIT_KEY.name, tenant);
  const sealed = await cell.table.change(PERMIT_KEY, key, (stored) => {
    return (
      stored ?? (ifMissing === 'create' ? seal(cell.keyring, randomId(cell.random, 52), key.pk) : refuse())
    );
  });
  return { secret: await open(cell.keyring, sealed, key.pk) };
});

function spell({ tenant, id, expiresAt }: Permit, secret: string): string {
  const claims = [tenant, id, expiresAt].join('_');
  return `${claims}_${createHmac('sha256', secret).update(claims).digest('hex')}`;
}

export async function issuePermit(
  cell: Cell,
  tenant: string,
  id: string,
): Promise<{ permit: string; validMs: number }> {
  const [{ secret }, now] = [await signingKey(cell, tenant, 'create'), cell.clock.now()];
  const expiresAt = (Math.floor(now / WINDOW_MS) + 2) * WINDOW_MS;
  return { permit: spell({ tenant, id, expiresAt }, secret), validMs: expiresAt - now };
}

/** It also counts the call against the permit's rate. */
export async function checkPermit(cell: Cell, text: string): Promise<Permit> {
  await limitCalls(cell, 'permit', sha256(text).toString('hex'));
  const [tenant = '', id = '', expiry] = text.split('_');
  const permit = { tenant, id, expiresAt: Number(expiry) };
  const plausible =
    TenantName.safeParse(tenant).success &&
    JobId.safeParse(id).success &&
    permit.expiresAt > cell.clock.now();
  if (!plausible || isGone(await findTenant(cell, tenant))) refuse();
  const { secret } = await signingKey(cell, tenant, 'refuse');
  const [given, genuine] = [Buffer.from(text), Buffer.from(spell(permit, secret))];
  if (given.length !== genuine.length || !timingSafeEqual(given, genuine)) refuse();
  return permit;
}

function refuse(): never {
  throw new ApiError('unauthenticated', 'that permit has run out, or is not one of this cell');
}
