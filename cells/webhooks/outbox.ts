/** A ticket for each pending delivery, in its lane and in the order in which they are due. */
import type * as z from 'zod';
import type { LaneMessage } from '../../protocol/ci/announcements.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { CorruptItem, type Key, type Kind, keyOf } from '../platform/store/item.ts';
import { Delivery } from './delivery.ts';

const Ticket = Delivery.pick({
  tenant: true,
  lane: true,
  hook: true,
  id: true,
  turn: true,
  nextAt: true,
  staleAt: true,
});
export type Ticket = z.infer<typeof Ticket>;

/** Its lane throws a stale one away. This is for a lane that never gets that far. */
const KEPT_STALE_MS = DAY_MS;

const TICKET: Kind<Ticket> = { schema: Ticket, expiresAt: ({ staleAt }) => staleAt + KEPT_STALE_MS };

function ticketKey({ tenant, lane, nextAt, id, turn }: Ticket): Key {
  return {
    pk: `outbox#${tenant}`,
    sk: [lane, String(Math.ceil(nextAt)).padStart(15, '0'), id, turn].join('#'),
  };
}

export function putTickets(cell: Cell, deliveries: Delivery[]): Promise<void> {
  return cell.table.putMany(
    TICKET,
    deliveries.map((delivery) => [ticketKey(delivery), Ticket.parse(delivery)]),
  );
}

export async function deleteTicket(cell: Cell, ticket: Ticket): Promise<void> {
  await cell.table.raw.delete(ticketKey(ticket));
}

/** One that cannot be read is set aside, or it would stop its lane for good. */
export async function firstTickets(cell: Cell, name: LaneMessage, limit: number): Promise<Ticket[]> {
  try {
    return await cell.table.list(TICKET, `outbox#${name.tenant}`, `${name.lane}#`, limit);
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    await copyItemAside(cell, error);
    await cell.table.raw.delete(keyOf(error.attributes));
    return firstTickets(cell, name, limit);
  }
}
