/** A delivery is stored once, and the message of each consumer points at it. */

import { GITHUB_EVENT_PREFIX } from '../../../protocol/ci/events.ts';
import { GitHubDelivery } from '../../../protocol/ci/github.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';

export const GITHUB_DELIVERIES: Prefix = {
  bucket: 'runs',
  name: 'github/',
  owner: 'tenant',
  move: 'blobs',
  sealed: 'nothing',
  expires: true,
};

const blobKey = (tenant: string, id: string) => `${pathOf(GITHUB_DELIVERIES, tenant)}${id}`;

export async function storeDelivery(cell: Cell, tenant: string, delivery: GitHubDelivery): Promise<void> {
  await cell.buckets.runs.create(blobKey(tenant, delivery.id), delivery);
}

/** Nothing once its tenant has been removed, or has moved on. */
export function findDelivery(cell: Cell, tenant: string, id: string): Promise<GitHubDelivery | undefined> {
  return cell.buckets.runs.find(blobKey(tenant, id), GitHubDelivery);
}

export function eventIdOf(delivery: string, event: string): string {
  return `${GITHUB_EVENT_PREFIX}${delivery}${event === 'pull_request_target' ? '_target' : ''}`;
}
