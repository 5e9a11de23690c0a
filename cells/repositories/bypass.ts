import { ApiError } from '../../protocol/core/errors.ts';
import type { JsonObject } from '../../protocol/core/names.ts';
import { fullNameOf, type HostedRepository, type RepositoryRole } from '../../protocol/git/repositories.ts';
import type { Member } from '../identity/callers.ts';
import { beginAction, recorded } from '../platform/audit/log.ts';
import type { Cell } from '../platform/cell.ts';

interface Access {
  repository: HostedRepository;
  role: RepositoryRole;
  caller?: { member: Member };
}

/** For a caller who has asked to bypass protection. Only an admin's `act` is called, once the audit log has it. */
export async function bypassing<T>(
  cell: Cell,
  { repository, role, caller }: Access,
  details: JsonObject,
  act: () => Promise<T>,
): Promise<T> {
  const name = fullNameOf(repository);
  if (!caller || role !== 'admin')
    throw new ApiError('forbidden', `only an admin of ${name} may bypass its protection`);
  const record = await beginAction(cell, caller.member, 'bypass protection', {
    repository: name,
    ...details,
  });
  return recorded(record, act);
}
