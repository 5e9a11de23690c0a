import { ApiError } from '../../../protocol/core/errors.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import type { RepositoryChange } from '../../../protocol/git/repository-routes.ts';
import type { Cell } from '../../platform/cell.ts';
import { claimName, HOSTED, type RepositoryRecord, recordKey } from './catalog.ts';

export function noRepository(fullName: string): ApiError {
  return new ApiError('not-found', `there is no repository ${fullName}, or you have no role on it`);
}

/** The settings that are not given stay as they are. */
export function changeHosted(
  cell: Cell,
  repository: RepositoryRecord,
  change: RepositoryChange,
): Promise<RepositoryRecord> {
  return cell.table.change(HOSTED, recordKey(repository.tenant, repository.id), async (stored) => {
    if (!stored || stored.removedAt !== undefined) throw noRepository(fullNameOf(repository));
    const changed = {
      ...stored,
      name: change.name ?? stored.name,
      description: change.description ?? stored.description,
      defaultBranch: change.defaultBranch ?? stored.defaultBranch,
      searchBranches: change.searchBranches ?? stored.searchBranches,
      public: change.public ?? stored.public,
      shared: change.shared ?? stored.shared,
      archived: change.archived ?? stored.archived,
      updatedAt: cell.clock.now(),
    };
    if (changed.name.toLowerCase() === stored.name.toLowerCase()) return changed;
    const renamed = { ...changed, names: stored.names + 1 };
    await claimName(cell, renamed);
    return renamed;
  });
}

/** The record stays until the repository's data has been deleted. */
export async function removeHosted(cell: Cell, { tenant, id }: RepositoryRecord): Promise<void> {
  await cell.table.change(HOSTED, recordKey(tenant, id), (stored) =>
    stored && stored.removedAt === undefined ? { ...stored, removedAt: cell.clock.now() } : stored,
  );
}
