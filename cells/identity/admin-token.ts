import { timingSafeEqual } from 'node:crypto';
import type { AdminToken } from '../platform/config/config.ts';
import type { Clock } from '../platform/runtime/host.ts';
import { sha256 } from '../platform/runtime/ids.ts';
import { readSecret } from '../platform/store/secrets-manager.ts';

/** A cell, or the router. */
export interface Administered {
  config: { adminToken?: AdminToken };
  clock: Clock;
}

/** The admin's token needs no table, so that an operator can act while the table is sick. */
export async function isAdminToken(place: Administered, token: string): Promise<boolean> {
  // Every other token has this prefix, and refusing one should not depend on Secrets Manager.
  if (!token || token.startsWith('wgl_')) return false;
  const expected = await adminTokenHash(place);
  return expected !== undefined && timingSafeEqual(sha256(token), expected);
}

export async function adminTokenHash({ config, clock }: Administered): Promise<Buffer | undefined> {
  const { adminToken } = config;
  if (!adminToken) return undefined;
  return 'secret' in adminToken
    ? sha256(await readSecret(adminToken.secret, clock))
    : Buffer.from(adminToken.sha256, 'hex');
}
