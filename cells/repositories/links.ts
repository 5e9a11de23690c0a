/** How a tenant reaches a repository. An admin links an installation to it: that is a setting, and moves with it. */

import * as z from 'zod';
import { Repository } from '../../protocol/core/names.ts';
import { cached } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import { soleKey } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';

/** Says which host has a repository, and by what access. What is not about one host only passes it on. */
const Link = z.object({ installation: z.int() });
export type Link = z.infer<typeof Link>;
export const LINK = {
  name: 'installation',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Link,
} satisfies Kind<Link>;

/** A repository on its host. Its name may change, and pass to another. */
export const Location = Link.extend({ repositoryId: z.int(), repository: Repository });
export type Location = z.infer<typeof Location>;

export const UNLINKED = 'its installation is no longer linked to this tenant';

const linkKey = (tenant: string, installation: number | string) => soleKey(LINK.name, tenant, installation);

export function putLink(cell: Cell, tenant: string, installation: number): Promise<void> {
  return cell.table.put(LINK, linkKey(tenant, installation), { installation });
}

export async function deleteLink(cell: Cell, tenant: string, installation: number): Promise<void> {
  await cell.table.raw.delete(linkKey(tenant, installation));
}

const knownLink = cached((cell, tenant: string, installation: string) =>
  cell.table.get(LINK, linkKey(tenant, installation)),
);

export async function isLinked(cell: Cell, tenant: string, { installation }: Link): Promise<boolean> {
  return (await knownLink(cell, tenant, String(installation))) !== undefined;
}
