/**
 * Which tenant an installation belongs to. Anybody may install a public App, so only a platform admin makes
 * a link. The tenant's cell keeps its own record of it, without which it neither takes events nor mints tokens.
 */

import * as z from 'zod';
import type { Key } from '../../cells/platform/store/item.ts';
import { askingForge } from '../../forge/answers.ts';
import type { Installation } from '../../forge/github/administration.ts';
import { grantInstallation, type InstallationView, revokeInstallation } from '../../protocol/ci/github.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { TenantName } from '../../protocol/core/names.ts';
import { adminOf } from '../cells.ts';
import { existing, readEntry } from '../directory.ts';
import type { Router } from '../router.ts';
import { routerKind } from '../router.ts';
import { asApp } from './administration.ts';

const Link = z.object({ id: z.int(), account: z.string(), tenant: TenantName });
type Link = z.infer<typeof Link>;
const LINK = routerKind({ schema: Link });
const PARTITION = 'installations';
const PREFIX = 'installation#';

const linkKey = (id: number): Key => ({ pk: PARTITION, sk: PREFIX + id });

export function readLink(router: Router, id: number): Promise<Link | undefined> {
  return router.table.get(LINK, linkKey(id));
}

export function readLinks(router: Router): Promise<Link[]> {
  return router.table.list(LINK, PARTITION, PREFIX);
}

function viewOf({ id, account, suspended }: Installation, tenant: string | undefined): InstallationView {
  return { id, account, state: suspended ? 'suspended' : 'active', tenant };
}

/** GitHub says where the App is, so a missed delivery cannot make this list wrong. */
export async function viewInstallations(router: Router): Promise<InstallationView[]> {
  const github = await asApp(router);
  const [installations, links] = await Promise.all([askingForge(github.installations()), readLinks(router)]);
  const tenants = new Map(links.map(({ id, tenant }) => [id, tenant]));
  const installed = new Set(installations.map(({ id }) => id));
  return [
    ...installations.map((installation) => viewOf(installation, tenants.get(installation.id))),
    ...links.flatMap((link): InstallationView[] =>
      installed.has(link.id) ? [] : [{ ...link, state: 'uninstalled' }],
    ),
  ];
}

/** The link comes first, so that of two admins who name different tenants, one is refused. */
export async function link(router: Router, id: number, tenant: string): Promise<InstallationView> {
  const { cell } = existing(tenant, await readEntry(router, tenant));
  const installation = await askingForge((await asApp(router)).installation(id));
  if (!installation) throw new ApiError('not-found', `the App has no installation ${id}`);
  const { account } = installation;
  const linked = await router.table.change(LINK, linkKey(id), (known) => known ?? { id, account, tenant });
  if (linked.tenant !== tenant) {
    throw new ApiError('conflict', `${account} is linked to tenant "${linked.tenant}". Unlink it first`);
  }
  await (await adminOf(router, cell)).call(grantInstallation, { installation: id, tenant });
  return viewOf(installation, tenant);
}

/** The link goes last, so that a repeat still knows whose cell to tell. */
export async function unlink(router: Router, id: number): Promise<void> {
  const { tenant } = (await readLink(router, id)) ?? {};
  if (!tenant) return;
  const entry = await readEntry(router, tenant);
  // In a move, the old cell's runs go on there, and would still get tokens.
  for (const cell of new Set(entry && [entry.cell, entry.move?.from ?? entry.cell]))
    await (await adminOf(router, cell)).call(revokeInstallation, { installation: id, tenant });
  await router.table.raw.delete(linkKey(id));
}
