/** What a member may do to the catalog of hosted repositories. Both the cell's API and `/api/v3` come through here. */

import pMap from 'p-map';
import * as z from 'zod';
import { askingForge } from '../../forge/answers.ts';
import { ForgeRefused } from '../../forge/errors.ts';
import { whereIs } from '../../forge/github/addresses.ts';
import { SCAN } from '../../protocol/ci/github-messages.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { MINUTE_MS } from '../../protocol/core/time.ts';
import { repositoryObject } from '../../protocol/git/github-objects.ts';
import { fullNameOf, includesRole, type RepositoryRole } from '../../protocol/git/repositories.ts';
import {
  type NewRepository,
  type RepositoryChange,
  RepositoryObject,
  type RepositoryPath,
} from '../../protocol/git/repository-routes.ts';
import type { Member } from '../identity/callers.ts';
import { grantToUser, highestGranted } from '../identity/grants.ts';
import type { Cell } from '../platform/cell.ts';
import { FAN_OUT } from '../platform/runtime/batches.ts';
import { randomId } from '../platform/runtime/ids.ts';
import { noteRevocation } from '../tenancy/revocations.ts';
import { findLink, hostedApiOf } from './forges.ts';
import { gitAddressesOf } from './hosted/addresses.ts';
import {
  claimantOf,
  findHosted,
  listHosted,
  type RepositoryRecord,
  type StoredSource,
} from './hosted/catalog.ts';
import { changeHosted, noRepository, removeHosted } from './hosted/change.ts';
import { createHosted, hostedIdOf } from './hosted/create.ts';
import { hostedLocation } from './links.ts';
import { isInUse } from './repository-limit.ts';
import { requireRole, roleOn } from './rights.ts';
import { scopeOf } from './scope.ts';

/** How the REST API answers a question about the refs of a repository that has none. */
const EMPTY_REPOSITORY = 409;

export interface Held {
  repository: RepositoryRecord;
  role: RepositoryRole;
}

export function viewOf(cell: Cell, { repository, role }: Held): RepositoryObject {
  return RepositoryObject.parse(repositoryObject(gitAddressesOf(cell, repository.tenant), repository, role));
}

/** One that the member may not read is refused as one that does not exist. */
export async function locateHosted(
  cell: Cell,
  member: Member,
  { owner, repo }: RepositoryPath,
  needed: RepositoryRole,
): Promise<Held> {
  const repository = await findHosted(cell, member.tenant, `${owner}/${repo}`);
  const missing = noRepository(`${owner}/${repo}`);
  if (!repository) throw missing;
  const role = await roleOn(cell, member, repository);
  requireRole(role, needed, fullNameOf(repository), missing);
  return { repository, role };
}

export async function createRepository(
  cell: Cell,
  member: Member,
  order: NewRepository & StoredSource,
): Promise<Held> {
  gitAddressesOf(cell, member.tenant);
  await requireCreator(cell, member);
  if (order.public) requireTenantAdmin(member, 'make a repository public');
  if (order.inherits) requireTenantAdmin(member, "give a repository another's secrets and rights");
  // Another member's request id must not lead to their repository.
  const requestId = `${member.actor} ${order.requestId ?? randomId(cell.random, 26)}`;
  const id = hostedIdOf(member.tenant, requestId);
  await refuseKnownName(cell, member, order.name, id);
  const repository = await createHosted(cell, member.tenant, order, requestId);
  const { user } = member;
  // A request that is repeated much later must not bring back a role that has been taken away.
  if (user && !user.admin && cell.clock.now() < repository.createdAt + MINUTE_MS) {
    await grantToUser(cell, member.tenant, user.id, [scopeOf(repository)], 'admin');
    return { repository, role: 'admin' };
  }
  return { repository, role: await roleOn(cell, member, repository) };
}

/** A repository's workflows run on the tenant's machines, with the tenant's secrets. Creating one must not be a way to those. */
async function requireCreator(cell: Cell, member: Member): Promise<void> {
  if (member.repositories)
    throw new ApiError('forbidden', 'a token that is narrowed to some repositories cannot create another');
  if (member.user && !includesRole(await highestGranted(cell, member), 'write')) {
    throw new ApiError(
      'forbidden',
      "only somebody who has been granted write on a repository can create another. Ask a tenant's admin to create it, or for a role",
    );
  }
}

/** By name. `after` is the last name of the page before. */
export async function listRepositories(
  cell: Cell,
  member: Member,
  { limit, after = '' }: { limit: number; after?: string },
): Promise<{ found: Held[]; next?: string }> {
  const keyOf = ({ name }: RepositoryRecord) => name.toLowerCase();
  const later = (await listHosted(cell, member.tenant))
    .filter((repository) => keyOf(repository) > after)
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const held = await pMap(
    later,
    async (repository) => ({ repository, role: await roleOn(cell, member, repository) }),
    FAN_OUT,
  );
  const readable = held.filter(({ role }) => role !== 'none');
  const found = readable.slice(0, limit);
  const last = found.at(-1);
  return { found, next: last && readable.length > limit ? keyOf(last.repository) : undefined };
}

export async function changeRepository(
  cell: Cell,
  member: Member,
  { owner, repo, ...change }: RepositoryPath & RepositoryChange,
): Promise<Held> {
  const { repository, role } = await locateHosted(cell, member, { owner, repo }, 'admin');
  if (change.public && !repository.public) requireTenantAdmin(member, 'make a repository public');
  if (change.name !== undefined) await refuseKnownName(cell, member, change.name, repository.id);
  if (change.defaultBranch !== undefined) await requireBranch(cell, repository, change.defaultBranch);
  const changed = await changeHosted(cell, repository, change);
  if (change.public === false) await noteRevocation(cell, member.tenant);
  // Its schedules depend on both.
  if (change.defaultBranch !== undefined || change.archived !== undefined) await rescan(cell, changed);
  if (change.defaultBranch !== undefined || change.searchBranches) await tellSearch(cell, changed);
  return { repository: changed, role };
}

export async function removeRepository(cell: Cell, member: Member, path: RepositoryPath): Promise<void> {
  const { repository } = await locateHosted(cell, member, path, 'admin');
  if (repository.name.toLowerCase() !== path.repo.toLowerCase()) {
    throw new ApiError(
      'conflict',
      `${path.owner}/${path.repo} is now named ${fullNameOf(repository)}. Use that name to remove it`,
    );
  }
  await removeHosted(cell, repository);
  await noteRevocation(cell, member.tenant);
  await tellSearch(cell, repository);
}

/** Has its workflows' schedules read again. */
export function rescan({ queues }: Cell, repository: RepositoryRecord): Promise<void> {
  const { tenant } = repository;
  const message = { kind: SCAN, tenant, ...hostedLocation(repository) } as const;
  return queues.send('triggers', [{ message, group: tenant }]);
}

export function tellSearch({ queues }: Cell, { tenant, id: repositoryId }: RepositoryRecord): Promise<void> {
  return queues.send('search', [
    { message: { kind: 'repository-changed', tenant, repositoryId }, group: tenant },
  ]);
}

/**
 * Workflows, clones and admins go on using a name that was another repository's, here or on GitHub. Whoever took it
 * would have their code run, and be sent pushes and secrets.
 */
async function refuseKnownName(cell: Cell, member: Member, name: string, id: number): Promise<void> {
  const { tenant, role } = member;
  if (role === 'tenant-admin') return;
  const fullName = fullNameOf({ tenant, name });
  const claimant = await claimantOf(cell, tenant, name);
  if (claimant === id) return;
  if (
    claimant !== undefined ||
    (await isInUse(cell, tenant, fullName)) ||
    (await findLink(cell, tenant, fullName))
  ) {
    throw new ApiError(
      'conflict',
      `${fullName} is or was the name of another repository. Only a tenant's admin may use it again`,
    );
  }
}

/** Or clones would check nothing out, and schedules would stop. An empty repository may name the branch that is to come. */
async function requireBranch(cell: Cell, repository: RepositoryRecord, branch: string): Promise<void> {
  if (branch === repository.defaultBranch) return;
  const name = fullNameOf(repository);
  if (repository.mirrorOf)
    throw new ApiError('conflict', `${name} is a mirror, and has its source's default branch`);
  const order = { ...whereIs(name), ref: `heads/${branch}` };
  const lookup = (await hostedApiOf(cell, repository))
    .call('GET /repos/{owner}/{repo}/git/ref/{ref}', order, z.object({}))
    .catch((error: unknown) => {
      const status = error instanceof ForgeRefused ? error.status : undefined;
      if (status === 404) throw new ApiError('invalid', `${name} has no branch "${branch}". Push it first`);
      if (status !== EMPTY_REPOSITORY) throw error;
    });
  await askingForge(lookup);
}

function requireTenantAdmin({ role }: Member, action: string): void {
  if (role !== 'tenant-admin') throw new ApiError('forbidden', `only a tenant's admin may ${action}`);
}
