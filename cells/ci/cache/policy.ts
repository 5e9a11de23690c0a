import { CachePolicy, DEFAULT_CACHE_POLICY } from '../../../protocol/ci/cache.ts';
import type { Cell } from '../../platform/cell.ts';
import { type Key, type Kind, soleKey } from '../../platform/store/item.ts';
import { admitRepository } from '../../repositories/repository-limit.ts';

const POLICY: Kind<CachePolicy> = { schema: CachePolicy };

function policyKey(tenant: string, repository: string): Key {
  return soleKey('cache-policy', tenant, repository.toLowerCase());
}

export async function getPolicy(cell: Cell, tenant: string, repository: string): Promise<CachePolicy> {
  return (await cell.table.get(POLICY, policyKey(tenant, repository))) ?? DEFAULT_CACHE_POLICY;
}

export async function changePolicy(
  cell: Cell,
  tenant: string,
  repository: string,
  changes: Partial<CachePolicy>,
): Promise<CachePolicy> {
  const key = policyKey(tenant, repository);
  await admitRepository(cell, tenant, repository, [key]);
  return cell.table.change(POLICY, key, (policy = DEFAULT_CACHE_POLICY) => ({
    ...policy,
    ...changes,
  }));
}
