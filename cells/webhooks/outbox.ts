/** An entry for each pending delivery, by destination and in the order in which they are due. */

import type * as z from 'zod';
import type { DestinationMessage } from '../../protocol/ci/announcements.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { CorruptItem, type Key, keyOf } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';
import { Delivery } from './delivery.ts';

const QueuedDelivery = Delivery.pick({
  tenant: true,
  lane: true,
  hook: true,
  id: true,
  turn: true,
  nextAt: true,
  staleAt: true,
});
export type QueuedDelivery = z.infer<typeof QueuedDelivery>;

/** The sender deletes a stale entry. This is for those that it never reaches. */
const KEPT_STALE_MS = DAY_MS;

export const QUEUED = {
  name: 'outbox',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: QueuedDelivery,
  expiresAt: ({ staleAt }) => staleAt + KEPT_STALE_MS,
} satisfies Kind<QueuedDelivery>;

function queuedKey({ tenant, lane, nextAt, id, turn }: QueuedDelivery): Key {
  return {
    pk: `${QUEUED.name}#${tenant}`,
    sk: [lane, String(Math.ceil(nextAt)).padStart(15, '0'), id, turn].join('#'),
  };
}

export function putQueued(cell: Cell, deliveries: Delivery[]): Promise<void> {
  return cell.table.putMany(
    QUEUED,
    deliveries.map((delivery) => [queuedKey(delivery), QueuedDelivery.parse(delivery)]),
  );
}

export async function deleteQueued(cell: Cell, entry: QueuedDelivery): Promise<void> {
  await cell.table.raw.delete(queuedKey(entry));
}

/** One that cannot be read is set aside, or it would block its destination for good. */
export async function firstQueued(
  cell: Cell,
  name: DestinationMessage,
  limit: number,
): Promise<QueuedDelivery[]> {
  try {
    return await cell.table.list(QUEUED, `${QUEUED.name}#${name.tenant}`, `${name.lane}#`, limit);
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    await copyItemAside(cell, error);
    await cell.table.raw.delete(keyOf(error.attributes));
    return firstQueued(cell, name, limit);
  }
}
