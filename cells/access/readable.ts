import { includesRole } from '../../protocol/git/repositories.ts';
import type { Cell } from '../platform/cell.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { roleOn } from '../repositories/rights.ts';
import type { GitCaller } from './git-access.ts';

/** Of the repositories of the caller's tenant, those whose code they may read. A job may read its own, and public ones. */
export async function readableAmong(
  cell: Cell,
  { member, automation }: GitCaller,
  repositories: RepositoryRecord[],
): Promise<RepositoryRecord[]> {
  const readable: RepositoryRecord[] = [];
  for (const repository of repositories) {
    const isOwn = automation?.repositoryId === repository.id;
    const role = isOwn ? (automation.permissions.contents ?? 'none') : await roleOn(cell, member, repository);
    if (repository.public || includesRole(role, 'read')) readable.push(repository);
  }
  return readable;
}
