/** The git service's callers that are no members of a tenant: jobs, and the cell's own functions. */

import { type Automation, inspectAutomationToken } from '../../protocol/ci/automation.ts';
import { hostedIdOf } from '../../protocol/ci/links.ts';
import { Client } from '../../protocol/client/client.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { JOB_LOGIN } from '../../protocol/git/refs.ts';
import { includesRole, type RepositoryRole } from '../../protocol/git/repositories.ts';
import { readCredential } from '../ci/jobs/credentials.ts';
import { identifyJob, type JobIdentity } from '../ci/jobs/identity.ts';
import type { Cell } from '../platform/cell.ts';
import { hostedWithId, type RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { findReadToken, tenantOfReadToken } from '../repositories/hosted/read-tokens.ts';
import { mayUse } from '../repositories/sharing.ts';
import { moveOf } from '../tenancy/move-state.ts';
import { currentTenant } from '../tenancy/whereabouts.ts';
import { refuseUnknown } from './identify.ts';

const READING = { metadata: 'read', contents: 'read' } as const;

/** Nothing if it is another kind of token. One that has ended is refused. */
export async function identifyAutomation(cell: Cell, token: string): Promise<Automation | undefined> {
  const tenant =
    (readCredential('actions', token) ?? readCredential('job', token))?.tenant ?? tenantOfReadToken(token);
  if (!tenant) return undefined;
  try {
    return await inspectToken(cell, token);
  } catch (error) {
    // A run ends in the cell where it began, while its repository moves on.
    const isUnknown = error instanceof ApiError && error.code === 'unauthenticated';
    const move = isUnknown ? moveOf(await currentTenant(cell, tenant)) : undefined;
    if (!move) throw error;
    return new Client({ url: move.url, stays: true }).call(inspectAutomationToken, { token });
  }
}

/** By what this cell alone knows. */
export async function inspectToken(cell: Cell, token: string): Promise<Automation> {
  const ofSteps = readCredential('actions', token);
  if (ofSteps) return automationOf(await identifyJob(cell, ofSteps));
  const ofRunner = readCredential('job', token);
  if (ofRunner) {
    const job = await identifyJob(cell, ofRunner);
    // Anybody who can read a repository can propose a change to it, and so have its run print what it fetches.
    const uses = job.definition.restricted ? undefined : repositoriesNamedBy(job);
    return { ...automationOf(job), permissions: READING, uses };
  }
  const { tenant, id } = (await findReadToken(cell, token)) ?? refuseUnknown(token);
  return {
    tenant,
    repositoryId: id,
    permissions: { ...READING, 'pull-requests': 'read' },
    pusher: { kind: 'token', id: 'cell', login: 'waggle' },
  };
}

/** Only the link says where a run came from. An upload can name any repository. */
function automationOf({ tenant, id, definition, plan }: JobIdentity): Automation {
  const pusher = { kind: 'job', id, login: JOB_LOGIN } as const;
  return { tenant, pusher, repositoryId: hostedIdOf(definition.forge), permissions: plan.permissions };
}

/** The text is enough: whoever could write a name in a comment could write it under `uses`. */
function repositoriesNamedBy({ tenant, definition }: JobIdentity): string[] {
  const text = Object.values(definition.files).join('\n').toLowerCase();
  const names = text.matchAll(/uses["']?\s*:\s*["']?([\w.-]+\/[\w.-]+)/g);
  return [...new Set(Array.from(names, ([, name = '']) => name))].filter((name) =>
    name.startsWith(`${tenant}/`),
  );
}

interface Request {
  /** As the caller spelled it, which may be a former name. */
  name: string;
  role: RepositoryRole;
  /** The entry of `permissions` that it falls under. */
  scope: string;
}

/** Every issue here is a pull request, so the routes of issues take either scope, as GitHub's do. */
function levelUnder(permissions: Automation['permissions'], scope: string): RepositoryRole {
  const own = permissions[scope] ?? 'none';
  const other = (scope === 'issues' && permissions['pull-requests']) || 'none';
  return includesRole(own, other) ? own : other;
}

export async function roleOfAutomation(
  cell: Cell,
  { tenant, repositoryId, permissions, uses }: Automation,
  repository: RepositoryRecord,
  { name, role, scope }: Request,
): Promise<RepositoryRole> {
  if (repository.tenant !== tenant || repositoryId === undefined) return 'none';
  const held = levelUnder(permissions, scope);
  if (repository.id === repositoryId) {
    if (includesRole(held, role) || (role === 'read' && repository.public)) return held;
    const isGrantable = role !== 'admin' && scope !== 'metadata' && scope in permissions;
    throw new ApiError(
      'forbidden',
      isGrantable
        ? `the job needs "${scope}: ${role}" under "permissions" for this`
        : "a job's token cannot do this",
    );
  }
  const user = uses && (await hostedWithId(cell, tenant, repositoryId));
  const isNamed = uses?.includes(name.toLowerCase()) ?? false;
  return user && (await mayUse(cell, user, repository, { isNamed })) ? held : 'none';
}
