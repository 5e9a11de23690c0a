/** Who is calling the git service, and whether they may do what they ask. Every way in comes through here. */

import type { Automation } from '../../protocol/ci/automation.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { TenantName } from '../../protocol/core/names.ts';
import type { Pusher } from '../../protocol/git/refs.ts';
import { fullNameOf, type RepositoryRole, whyReadOnly } from '../../protocol/git/repositories.ts';
import { type Member, machineLogin, pusherOf } from '../identity/callers.ts';
import { findKeyOwner } from '../identity/members.ts';
import type { Cell } from '../platform/cell.ts';
import { findDeployKey } from '../repositories/deploy-keys.ts';
import { findHosted, type RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { noRepository } from '../repositories/hosted/change.ts';
import { requireRole, roleOn } from '../repositories/rights.ts';
import { scopeOf } from '../repositories/scope.ts';
import { isGone, whyHeld } from '../tenancy/standing.ts';
import { findTenant } from '../tenancy/tenants.ts';
import { identifyAutomation, roleOfAutomation } from './git-automation.ts';
import { authenticate } from './identify.ts';

export type GitCredential =
  | { kind: 'none' }
  | { kind: 'token'; token: string }
  /** The caller has proved that it holds the key. The fingerprint is OpenSSH's: `SHA256:…`. */
  | { kind: 'ssh-key'; tenant: string; fingerprint: string };

export interface GitCaller {
  member: Member;
  pusher: Pusher;
  /** A job, or one of the cell's functions. As a member it reaches no repository. */
  automation?: Automation;
}

/** `scope` is the entry of a job's `permissions` that the request falls under. */
export interface GitNeed {
  role: Exclude<RepositoryRole, 'none'>;
  scope:
    | 'metadata'
    | 'contents'
    | 'statuses'
    | 'checks'
    | 'actions'
    | 'pull-requests'
    | 'issues'
    | 'administration';
  /** It changes something that a person who may only read can change, such as a conversation. A job must hold `write`. */
  changes?: boolean;
}

export interface GitAccess {
  repository: RepositoryRecord;
  role: RepositoryRole;
  /** Absent for somebody who reads a public repository without a credential. */
  caller?: GitCaller;
}

/** Nothing for a caller who shows no credential. A bad one is refused. */
export async function identifyGitCaller(
  cell: Cell,
  credential: GitCredential,
): Promise<GitCaller | undefined> {
  if (credential.kind === 'none') return undefined;
  if (credential.kind === 'ssh-key') return identifyKey(cell, credential.tenant, credential.fingerprint);
  const automation = await identifyAutomation(cell, credential.token);
  if (automation) {
    const { tenant, pusher } = automation;
    return { member: { tenant, role: 'read', repositories: [], actor: pusher.login }, pusher, automation };
  }
  const { member } = await authenticate(cell, credential.token);
  if (!member) throw new ApiError('forbidden', "Git needs a person's token or a tenant's");
  return { member, pusher: pusherOf(member) };
}

async function identifyKey(cell: Cell, tenant: string, fingerprint: string): Promise<GitCaller> {
  const unknown = new ApiError('unauthenticated', 'this cell does not know that key');
  if (isGone(await findTenant(cell, tenant))) throw unknown;
  const member = await findKeyOwner(cell, tenant, fingerprint);
  if (member) return { member, pusher: pusherOf(member) };
  const deployed = await findDeployKey(cell, tenant, fingerprint);
  if (!deployed) throw unknown;
  const { id, title, write } = deployed.key;
  return {
    member: {
      tenant,
      role: write ? 'write' : 'read',
      repositories: [scopeOf(deployed.repository)],
      actor: `deploy-key:${id}`,
    },
    pusher: { kind: 'deploy-key', id, login: machineLogin(title || id, 'deploy-key') },
  };
}

/** A repository that the caller may not read is refused exactly as one that does not exist. */
export async function authorizeGit(
  cell: Cell,
  caller: GitCaller | undefined,
  fullName: string,
  asked: GitNeed,
): Promise<GitAccess> {
  const need: GitNeed = asked.changes && caller?.automation ? { ...asked, role: 'write' } : asked;
  // Git begins each push without its credential, and that needs no read of the table.
  if (!caller && (need.role !== 'read' || need.changes)) throw needsToken();
  const [owner = ''] = fullName.toLowerCase().split('/');
  const tenant = TenantName.safeParse(owner).success ? await findTenant(cell, owner) : undefined;
  const repository = isGone(tenant) ? undefined : await findHosted(cell, owner, fullName);
  const held =
    repository && caller?.member.tenant === repository.tenant
      ? await (caller.automation
          ? roleOfAutomation(cell, caller.automation, repository, { ...need, name: fullName })
          : roleOn(cell, caller.member, repository))
      : 'none';
  const role = held === 'none' && repository?.public ? 'read' : held;
  if (!caller && role === 'none') throw needsToken();
  if (!tenant || !repository) throw noRepository(fullName);
  // Nothing is changed with a token that only reads, or by one that reaches the repository only because it is public.
  const isMember = held !== 'none' && caller?.member.role !== 'read';
  requireRole(
    role,
    need.changes && !isMember ? 'write' : need.role,
    fullNameOf(repository),
    noRepository(fullName),
  );
  if (need.role === 'write' || need.changes) {
    const why = whyReadOnly(repository) ?? whyHeld(tenant);
    if (why) throw new ApiError('forbidden', `${why}, and so read-only`);
  }
  return { repository, role, caller };
}

function needsToken(): ApiError {
  return new ApiError('unauthenticated', 'this needs a token');
}
