/** Where a tenant's segments lie in the git bucket. */
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';

export const SEARCH_SEGMENTS: Prefix = {
  bucket: 'git',
  name: 'search/',
  owner: 'tenant',
  // The new cell may have another engine. It makes its own index.
  move: 'never',
  sealed: 'nothing',
  expires: false,
};

export function segmentKey(tenant: string, name: string): string {
  return pathOf(SEARCH_SEGMENTS, tenant) + name;
}

export function newSegmentName({ random }: Cell): string {
  return randomId(random, 20);
}
