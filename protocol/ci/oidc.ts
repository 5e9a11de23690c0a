import * as z from 'zod';
import { JsonObject, TenantName } from '../core/names.ts';
import { route } from '../core/route.ts';

export const getIdToken = route({
  summary: 'An OIDC token for a job with `id-token: write`, as `@actions/core` asks for it',
  method: 'GET',
  path: '/v1/job/id-token',
  access: 'job',
  input: z.object({ audience: z.string().min(1).max(1024).optional() }),
  reply: z.object({ value: z.string() }),
});

export const getDiscovery = route({
  summary: "A tenant's OpenID configuration",
  method: 'GET',
  path: '/oidc/:tenant/.well-known/openid-configuration',
  access: 'anyone',
  input: z.object({ tenant: TenantName }),
  reply: z.looseObject({ issuer: z.string(), jwks_uri: z.string() }),
});

export const getPublicKeys = route({
  summary: "The public keys of a tenant's OIDC tokens",
  method: 'GET',
  path: '/oidc/:tenant/.well-known/jwks',
  access: 'anyone',
  input: z.object({ tenant: TenantName }),
  reply: z.object({ keys: z.array(JsonObject) }),
});
