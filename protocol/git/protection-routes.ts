/** Setting, listing and removing the rules that protect a repository's branches and tags. */
import * as z from 'zod';
import { LIMITS } from '../core/limits.ts';
import { route } from '../core/route.ts';
import { Protection } from './protection.ts';
import { isRefName } from './ref-names.ts';
import { RepositoryPath } from './repository-routes.ts';

const Pattern = z
  .string()
  .max(255)
  .regex(/^refs\/(heads|tags)\/./, 'a pattern begins with refs/heads/ or refs/tags/')
  .refine(
    (pattern) => isRefName(pattern.replaceAll('*', 'x')),
    'a pattern is the name of a branch or a tag, with * for any part of a name and ** for any path',
  );

export const ProtectionOrder = z.object({
  pattern: Pattern,
  approvals: z.int().min(0).max(LIMITS.requiredApprovals).default(0),
  checks: z.array(z.string().trim().min(1).max(255)).max(LIMITS.requiredChecks).default([]),
  queue: z.boolean().default(false),
  codeOwners: z.boolean().default(false),
});

export const protect = route({
  summary:
    "Protect the branches or tags that match a pattern. It replaces that pattern's rule, unless replace is false",
  method: 'PUT',
  path: '/v1/repos/:owner/:repo/protections',
  access: 'repository-admin',
  about: 'hosted',
  audit: true,
  input: RepositoryPath.extend({ ...ProtectionOrder.shape, replace: z.boolean().default(true) }),
  reply: z.object({ protection: Protection, replaced: Protection.optional() }),
});

export const listProtections = route({
  summary: "The rules that protect a repository's branches and tags",
  method: 'GET',
  path: '/v1/repos/:owner/:repo/protections',
  access: 'read',
  about: 'hosted',
  input: RepositoryPath,
  reply: z.object({ protections: z.array(Protection) }),
});

export const unprotect = route({
  summary: "Remove a pattern's rule",
  method: 'DELETE',
  path: '/v1/repos/:owner/:repo/protections',
  access: 'repository-admin',
  about: 'hosted',
  audit: true,
  input: RepositoryPath.extend({ pattern: Pattern }),
  reply: Protection,
});
