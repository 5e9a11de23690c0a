/** What opens a mirror's source: a sealed credential, the tenant's installation of the GitHub App, or nothing. */
import { askingForge } from '../../../forge/answers.ts';
import { Repository } from '../../../protocol/core/names.ts';
import type { MirrorSource } from '../../../protocol/git/mirror-routes.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, seal } from '../../platform/crypto/keyring.ts';
import { forgeFor, gitHubOf, revokeToken } from '../forges.ts';
import { viewApp } from '../github-app.ts';
import type { MirrorAccess, RepositoryRecord } from '../hosted/catalog.ts';

/** So a credential opens for no other address. */
const contextOf = (tenant: string, url: string): string => `mirror ${tenant} ${url}`;

export async function accessFor(
  cell: Cell,
  member: Member,
  { url, credential }: MirrorSource,
): Promise<MirrorAccess | undefined> {
  const { tenant, role } = member;
  if (credential) {
    const text = `${credential.username}:${credential.password}`;
    return { credential: await seal(cell.keyring, text, contextOf(tenant, url)) };
  }
  // Anybody else could copy, and then read, a repository on which they have no role.
  return role === 'tenant-admin' ? askingForge(findInstallation(cell, tenant, url)) : undefined;
}

/** The repository's id is kept, since its name may pass to another. */
async function findInstallation(cell: Cell, tenant: string, url: string): Promise<MirrorAccess | undefined> {
  const { origin, pathname } = new URL(url);
  const name = Repository.safeParse(pathname.slice(1).replace(/\.git$/, '')).data;
  const app = await viewApp(cell);
  if (!name || !app || new URL(app.url).origin !== origin) return undefined;
  const installation = await (await gitHubOf(cell)).installationOf(name);
  if (installation === undefined) return undefined;
  const covered = await (await forgeFor(cell, tenant, { installation }))?.describeCovered(name);
  return covered && { installation, repositoryId: covered.id };
}

/** `USER:PASSWORD` for one sync, if there is one. `cleanup` revokes a token that was made for it. */
export async function credentialOf(
  cell: Cell,
  { tenant, mirrorAccess: access }: RepositoryRecord,
  url: string,
  cleanup: AsyncDisposableStack,
): Promise<string | undefined> {
  if (!access) return undefined;
  if ('credential' in access) return await open(cell.keyring, access.credential, contextOf(tenant, url));
  const forge = await forgeFor(cell, tenant, { installation: access.installation });
  // The cell may have been given an App on another GitHub since.
  if (!forge || new URL(forge.addresses.server).origin !== new URL(url).origin) return undefined;
  const { token } = await askingForge(forge.tokens(access.repositoryId).issue({ contents: 'read' }));
  // It lapses within an hour anyway.
  cleanup.defer(() => revokeToken(cell, token).catch(() => {}));
  return `x-access-token:${token}`;
}
