import { ApiError } from '../../../protocol/core/errors.ts';
import { fullNameOf, type HostedRepository } from '../../../protocol/git/repositories.ts';
import type { Cell } from '../../platform/cell.ts';
import { sha256 } from '../../platform/runtime/ids.ts';
import {
  claimName,
  HOSTED,
  listHosted,
  type RepositoryRecord,
  recordKey,
  type StoredSource,
} from './catalog.ts';

type Order = Pick<HostedRepository, 'name'> &
  Partial<Pick<HostedRepository, 'description' | 'defaultBranch' | 'public' | 'inherits'>> &
  StoredSource;

/** GitHub's ids are below this, and schedules know a repository by its id alone. */
const FIRST_ID = 2 ** 48;

export const isHostedId = (id: number): boolean => id >= FIRST_ID;

export function hostedIdOf(tenant: string, requestId: string): number {
  return FIRST_ID + sha256(`${tenant} ${requestId}`).readUIntBE(0, 6);
}

/** The same `requestId` gives the same repository, so that a request can be repeated. */
export async function createHosted(
  cell: Cell,
  tenant: string,
  order: Order,
  requestId: string,
): Promise<RepositoryRecord> {
  const id = hostedIdOf(tenant, requestId);
  return cell.table.change(HOSTED, recordKey(tenant, id), async (stored) => {
    if (stored) return stored;
    const most = cell.settings.tenantRepositories;
    const others = await listHosted(cell, tenant);
    if (others.length >= most) {
      throw new ApiError('too-large', `tenant "${tenant}" is at its limit of ${most} hosted repositories`);
    }
    const now = cell.clock.now();
    const { name, description = '', defaultBranch = 'main', inherits } = order;
    const heir = inherits && others.find((other) => other.inherits?.toLowerCase() === inherits.toLowerCase());
    if (heir) throw new ApiError('conflict', `${fullNameOf(heir)} inherits from ${inherits} already`);
    const record = {
      id,
      tenant,
      name,
      description,
      defaultBranch,
      inherits,
      mirrorOf: order.mirrorOf,
      mirrorAccess: order.mirrorAccess,
      public: order.public ?? false,
      archived: false,
      createdAt: now,
      updatedAt: now,
      names: 1,
    };
    await claimName(cell, record);
    return record;
  });
}
