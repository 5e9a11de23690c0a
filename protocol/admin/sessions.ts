/** How a browser signs in. A token buys a code, and the code buys a session, once. */
import * as z from 'zod';
import { Instant, TenantName } from '../core/names.ts';
import { Nothing, route } from '../core/route.ts';

export const Viewer = z.discriminatedUnion('role', [
  z.object({ role: z.literal('admin') }),
  z.object({ role: z.enum(['tenant-admin', 'write', 'read']), tenant: TenantName }),
]);
export type Viewer = z.infer<typeof Viewer>;

export const SessionView = z.object({
  /** The page's half of the session, to be sent as a bearer token. It is worth nothing without the cookie. */
  key: z.string(),
  viewer: Viewer,
  expiresAt: Instant,
});
export type SessionView = z.infer<typeof SessionView>;

export const createSignInCode = route({
  summary: "Get a code that signs one browser in with this token's role",
  method: 'POST',
  path: '/v1/sign-in-codes',
  access: 'person',
  audit: true,
  input: z.strictObject({}),
  reply: z.object({ code: z.string(), expiresAt: Instant }),
});

export const signIn = route({
  summary: 'Spend a sign-in code, sent as the bearer token, on a session and its cookie',
  method: 'POST',
  path: '/v1/session',
  access: 'anyone',
  input: z.strictObject({}),
  reply: SessionView,
});

export const signOut = route({
  summary: "End the caller's session, if it has one",
  method: 'DELETE',
  path: '/v1/session',
  access: 'anyone',
  input: z.strictObject({}),
  reply: Nothing,
});

export const getSite = route({
  summary: 'What answers here, and where a tenant is if it is known to be elsewhere',
  method: 'GET',
  path: '/v1/site',
  access: 'anyone',
  input: z.strictObject({ tenant: TenantName.optional() }),
  reply: z.object({
    /** Absent at a router. */
    cell: z.string().optional(),
    tenantUrl: z.string().optional(),
  }),
});
