/** Browsers' sessions. A tenant's are in its cell; the platform admin's are wherever it signed in. */

import type { SessionView } from '../../protocol/admin/sessions.ts';
import type { Identity } from '../../protocol/admin/tenancy.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { idOf, isPass, SECRET_LENGTH, spellPass, tenantNamedBy } from '../../protocol/core/tokens.ts';
import { cached } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import type { Random } from '../platform/runtime/host.ts';
import { randomId, sha256 } from '../platform/runtime/ids.ts';
import type { Key } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';
import type { Table } from '../platform/store/table.ts';
import { type Administered, adminTokenHash } from './admin-token.ts';
import { begun, CODE_MS, opens, Session } from './session.ts';
import { type KnownToken, tokenWithId } from './tokens.ts';

/** A cell, or the router. */
export interface Site extends Administered {
  config: Administered['config'] & { table: string };
  table: Table;
}

export const SESSION = {
  name: 'sessions',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Session,
  expiresAt: ({ expiresAt }) => expiresAt,
} satisfies Kind<Session>;
export const OPERATOR_SESSION = {
  ...SESSION,
  name: 'operator-sessions',
  owner: 'cell',
  move: 'never',
} as const;

const kindOf = (pass: string) => (tenantNamedBy(pass) ? SESSION : OPERATOR_SESSION);

const hex = (text: string): string => sha256(text).toString('hex');

/** A move copies sessions along with codes. The copy must open nothing, since no sign-out would reach it. */
function hashAt({ config }: Site, token: string): string {
  return hex(`${config.table} ${token}`);
}

function keyOf(pass: string): Key {
  const tenant = tenantNamedBy(pass);
  return { pk: tenant ? `${SESSION.name}#${tenant}` : OPERATOR_SESSION.name, sk: idOf(pass) ?? '-' };
}

/** It changes when the admin's token is rotated, which so ends that token's sessions. */
async function adminFingerprint(site: Site): Promise<string> {
  return hex(`session of ${(await adminTokenHash(site))?.toString('hex')}`);
}

export async function createCode(
  site: Site,
  random: Random,
  identity: Identity,
): Promise<{ code: string; expiresAt: number }> {
  const origin = await originOf(site, identity);
  const tenant = 'tenant' in origin.viewer ? origin.viewer.tenant : undefined;
  const code = spellPass('code', tenant, randomId(random, 12), randomId(random, SECRET_LENGTH));
  const expiresAt = Math.min(site.clock.now() + CODE_MS, origin.parentExpiresAt ?? Infinity);
  await site.table.put(kindOf(code), keyOf(code), { state: 'code', sha256: hex(code), ...origin, expiresAt });
  return { code, expiresAt };
}

async function originOf(
  site: Site,
  identity: Identity,
): Promise<Pick<Session, 'viewer' | 'parent' | 'parentExpiresAt'>> {
  if (!('id' in identity)) return { viewer: { role: 'admin' }, parent: await adminFingerprint(site) };
  if (identity.grant.role === 'runner') throw new ApiError('forbidden', "a runner's token signs nobody in");
  return { viewer: identity.grant, parent: identity.id, parentExpiresAt: identity.expiresAt };
}

/** One conditional write turns the code into the session, so of two who race with it, one wins. */
export async function spendCode(
  site: Site,
  random: Random,
  code: string,
): Promise<SessionView & { cookie: string }> {
  const key = spellPass('session', tenantNamedBy(code), idOf(code) ?? '', randomId(random, SECRET_LENGTH));
  const cookie = randomId(random, SECRET_LENGTH);
  const [whole, now] = [hashAt(site, key + cookie), site.clock.now()];
  const session = isPass('code', code)
    ? await site.table.change(kindOf(code), keyOf(code), (stored) =>
        opens(stored, 'code', hex(code), now) ? begun(stored, whole, now) : stored,
      )
    : undefined;
  if (!opens(session, 'session', whole, now)) {
    throw new ApiError('unauthenticated', 'that sign-in link has been used or has expired');
  }
  return { key, cookie, viewer: session.viewer, expiresAt: session.expiresAt };
}

export async function endSession(site: Site, token: string): Promise<void> {
  if (!isPass('session', token)) return;
  await site.table.change(kindOf(token), keyOf(token), (stored) =>
    opens(stored, 'session', hashAt(site, token), site.clock.now())
      ? { ...stored, state: 'ended' as const }
      : stored,
  );
}

/** A code is not remembered, since it is about to change. */
const readSession = cached(async (cell, pk: string, sk: string) => {
  const session = await cell.table.get(SESSION, { pk, sk });
  return session?.state === 'code' ? undefined : session;
});

/** The token that a tenant's session acts as, and whose revocation so ends it. */
export async function findSessionToken(cell: Cell, token: string): Promise<KnownToken | undefined> {
  const tenant = tenantNamedBy(token);
  if (!tenant) return undefined;
  const { pk, sk } = keyOf(token);
  const session = await readSession(cell, pk, sk);
  if (!opens(session, 'session', hashAt(cell, token), cell.clock.now())) return undefined;
  const parent = await tokenWithId(cell, { tenant }, session.parent);
  // With the session's expiry, it can make no token that outlasts it.
  return parent && { ...parent, view: { ...parent.view, expiresAt: session.expiresAt } };
}

export async function isOperatorSession(site: Site, token: string): Promise<boolean> {
  if (!isPass('session', token) || tenantNamedBy(token)) return false;
  const session = await site.table.get(SESSION, keyOf(token));
  return (
    opens(session, 'session', hashAt(site, token), site.clock.now()) &&
    session.parent === (await adminFingerprint(site))
  );
}
