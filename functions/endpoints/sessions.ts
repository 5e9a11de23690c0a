/** Signing in and out, at a cell or at the router. */
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { createCode, endSession, type Site, spendCode } from '../../cells/identity/sessions.ts';
import type { Cell } from '../../cells/platform/cell.ts';
import type { Random } from '../../cells/platform/runtime/host.ts';
import { readForward } from '../../cells/tenancy/forwards.ts';
import { findTenant } from '../../cells/tenancy/tenants.ts';
import { createSignInCode, getSite, signIn, signOut } from '../../protocol/admin/sessions.ts';
import { sessionCookie, WithCookie } from '../adapters/cookies.ts';
import { customEndpoint, type Endpoint, endpoint } from '../adapters/http.ts';
import { rateLimit, tenantMoveGuard } from '../adapters/middleware.ts';
import { originOf, tokenOf } from '../adapters/request.ts';

export async function answerSignIn(
  site: Site,
  random: Random,
  event: APIGatewayProxyEventV2,
): Promise<WithCookie> {
  const { cookie, ...session } = await spendCode(site, random, tokenOf(event));
  const lastsMs = session.expiresAt - site.clock.now();
  return new WithCookie(session, sessionCookie(session.key, cookie, lastsMs, originOf(event)));
}

export async function answerSignOut(site: Site, event: APIGatewayProxyEventV2): Promise<WithCookie> {
  const token = tokenOf(event);
  await endSession(site, token);
  return new WithCookie({}, sessionCookie(token, '', 0, originOf(event)));
}

async function newAddressOf(cell: Cell, name: string): Promise<string | undefined> {
  const tenant = await findTenant(cell, name);
  if (!tenant) return readForward(cell, name);
  return tenant.departure?.phase === 'frozen' ? undefined : tenant.departure?.url;
}

export const sessionEndpoints: Endpoint[] = [
  endpoint(createSignInCode, (_, { cell, caller }) => createCode(cell, cell.random, caller)),
  // A code moves with its tenant's settings. Guarded as one of them, it is spent in one cell only.
  customEndpoint(signIn, [rateLimit(signIn), tenantMoveGuard(createSignInCode)], ({ cell, event }) =>
    answerSignIn(cell, cell.random, event),
  ),
  customEndpoint(signOut, [rateLimit(signOut)], ({ cell, event }) => answerSignOut(cell, event)),
  endpoint(getSite, async ({ tenant }, { cell }) => ({
    cell: cell.config.name,
    tenantUrl: tenant && (await newAddressOf(cell, tenant)),
  })),
];
