/**
 * A destination is one host, as one tenant's hooks reach it. One invocation holds it at a time, which limits the
 * requests in flight across all instances. Tenants share no destination, so that they share no limit and no breaker.
 * Items and messages store it under the name `lane`.
 */

import * as z from 'zod';
import type { DestinationMessage } from '../../protocol/ci/announcements.ts';
import { Instant } from '../../protocol/core/names.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { putOff } from '../platform/due.ts';
import { derivedId } from '../platform/runtime/ids.ts';
import { CorruptItem, soleKey } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';
import { Breaker, CLOSED } from './breaker.ts';

const Destination = z.object({
  breaker: Breaker,
  /** It starts no request that could outlast `until`. */
  holder: z.object({ id: z.string(), until: Instant }).optional(),
  /** When its first outbox entry is due, of those that the holder may not have seen. */
  workAt: Instant.optional(),
  /** Somebody has asked for a redelivery, which does not wait for the next probe. */
  urged: z.boolean().optional(),
});
type Destination = z.infer<typeof Destination>;

export const DESTINATION = {
  name: 'lane',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  schema: Destination,
  dueAt,
} satisfies Kind<Destination>;

const destinationKey = ({ tenant, lane: id }: DestinationMessage) => soleKey(DESTINATION.name, tenant, id);

/** The port counts, since one address often has several services. */
export function destinationOf(url: string): string {
  const { hostname, port } = new URL(url);
  return derivedId(12, hostname.replace(/\.$/, ''), port);
}

function dueAt({ breaker, holder, workAt, urged }: Destination): number | undefined {
  if (holder) return holder.until;
  return workAt !== undefined && breaker.state === 'open' && !urged
    ? Math.max(workAt, breaker.probeAt)
    : workAt;
}

function isDue(destination: Destination, now: number): boolean {
  return (dueAt(destination) ?? Infinity) <= now;
}

/** A destination holds nothing that its entries cannot replace, so one that cannot be read starts afresh. */
async function changeDestination(
  cell: Cell,
  name: DestinationMessage,
  decide: (destination: Destination) => Destination,
): Promise<Destination> {
  const blank: Destination = { breaker: CLOSED };
  try {
    const changed = await cell.table.change(DESTINATION, destinationKey(name), (destination = blank) => {
      const next = decide(destination);
      return next === blank ? undefined : next;
    });
    return changed ?? blank;
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    await copyItemAside(cell, error);
    await cell.table.replace(
      DESTINATION,
      destinationKey(name),
      { ...blank, workAt: 0 },
      error.attributes.revision?.S,
    );
    return changeDestination(cell, name, decide);
  }
}

export async function readBreaker(cell: Cell, name: DestinationMessage): Promise<Breaker> {
  return (await changeDestination(cell, name, (destination) => destination)).breaker;
}

function wake(cell: Cell, { tenant, lane }: DestinationMessage): Promise<void> {
  return cell.queues.send('deliveries', [{ message: { tenant, lane }, group: tenant }]);
}

/** Call it once its outbox entries are stored. Of many callers the first writes and sends, and the sweeper covers for that one. */
export async function notifyDestination(cell: Cell, name: DestinationMessage, urged = false): Promise<void> {
  const now = cell.clock.now();
  let first = false;
  const destination = await changeDestination(cell, name, (destination) => {
    first = (destination.workAt ?? Infinity) > now || (urged && !destination.urged);
    return first ? { ...destination, workAt: now, urged: urged || destination.urged } : destination;
  });
  if (first && isDue(destination, now)) await wake(cell, name);
}

/** The breaker to work under, if the destination is now the holder's. `workAt` is cleared before the entries are read, so none is missed. */
export async function takeDestination(
  cell: Cell,
  name: DestinationMessage,
  holder: NonNullable<Destination['holder']>,
): Promise<Breaker | undefined> {
  const now = cell.clock.now();
  const destination = await changeDestination(cell, name, (destination) => {
    if (!isDue(destination, now)) return destination;
    const { breaker, urged } = destination;
    return { holder, breaker: urged && breaker.state === 'open' ? { ...breaker, probeAt: now } : breaker };
  });
  return destination.holder?.id === holder.id ? destination.breaker : undefined;
}

/** `nextAt` is when the first entry that is left is due. If that is later than now, the sweeper sees to it. */
export async function releaseDestination(
  cell: Cell,
  name: DestinationMessage,
  holder: string,
  { breaker, nextAt }: { breaker: Breaker; nextAt: number | undefined },
): Promise<void> {
  const destination = await changeDestination(cell, name, (destination) => {
    if (destination.holder?.id !== holder) return destination;
    const times = [destination.workAt, nextAt].filter((at) => at !== undefined);
    return { breaker, urged: destination.urged, workAt: times.length > 0 ? Math.min(...times) : undefined };
  });
  if (isDue(destination, cell.clock.now())) await wake(cell, name);
}

export async function sweepDestination(cell: Cell, name: DestinationMessage): Promise<void> {
  if (await putOff(cell, DESTINATION, destinationKey(name))) await wake(cell, name);
}
