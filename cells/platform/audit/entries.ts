/** Which requests the audit log records, and what of them. Pure. */
import * as z from 'zod';
import { type JsonObject, TenantName } from '../../../protocol/core/names.ts';
import type { Access, Route } from '../../../protocol/core/route.ts';

const ADMINS: Access[] = ['admin', 'any-admin', 'tenant-admin', 'repository-admin'];

export function isAudited({ audit, method, access }: Route): boolean {
  return audit ?? (method !== 'GET' && ADMINS.includes(access));
}

/** Only fields known to hold no secret, so that a new route leaks nothing by default. */
const RECORDED = new Set([
  ...['id', 'name', 'tenant', 'pool', 'repository', 'environment', 'run', 'job', 'queue', 'key', 'scope'],
  ...[
    'grant',
    'expiresAt',
    'weight',
    'cap',
    'eventLimit',
    'labels',
    'suspended',
    'reason',
    'mode',
    'to',
    'from',
    'step',
  ],
  ...['providers', 'min', 'max', 'warmMinutes', 'reuse', 'containers', 'containerChanges', 'draining'],
  ...['approve', 'force', 'failedOnly', 'branches', 'tags', 'approval', 'maxBytes', 'idleDays'],
  ...['installation', 'workflow', 'ref', 'slug', 'replace'],
  ...['login', 'email', 'admin', 'team', 'role', 'repositories', 'readOnly', 'title'],
  ...[
    'issuer',
    'subject',
    'as',
    'method',
    'clientId',
    'enabled',
    'domains',
    'groups',
    'group',
    'organizations',
  ],
  ...['reviewers', 'reviewerTeams', 'preventSelfReview', 'waitSeconds'],
  ...['releases', 'defaultBranch', 'hook', 'delivery', 'events'],
  ...['owner', 'repo', 'public', 'archived', 'inherits', 'shared', 'write'],
  ...['pattern', 'approvals', 'checks', 'codeOwners'],
]);

export function detailsOf(input: object): JsonObject {
  return Object.fromEntries(Object.entries(input).filter(([field]) => RECORDED.has(field)));
}

const Made = z.object({ id: z.string(), fingerprint: z.string(), expiresAt: z.number() }).partial();

/** What tells apart the token, key, user or team that the action made or removed. */
export function madeBy(reply: unknown): JsonObject {
  return Made.safeParse(reply).data ?? {};
}

const Naming = z.object({ tenant: TenantName });

/** The tenant that a platform admin's request is about. */
export function tenantNamed({ path }: Route, details: JsonObject): string | undefined {
  const naming = path.startsWith('/v1/tenants/:name') ? { tenant: details.name } : (details.grant ?? details);
  return Naming.safeParse(naming).data?.tenant;
}
