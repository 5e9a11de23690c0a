/**
 * A queued job has a ticket in each pool that may run it. A ticket stays until the job is claimed,
 * so a refused offer keeps its place. One that outlives its epoch is deleted when it is offered.
 */

import * as z from 'zod';
import { Instant, JobId, splitJobId, TenantName } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';

export const Ticket = z.object({
  tenant: TenantName,
  job: JobId,
  epoch: z.int(),
  priority: z.int().min(-9).max(9),
  queuedAt: Instant,
  spill: z.boolean(),
});
export type Ticket = z.infer<typeof Ticket>;

/** Past the longest that a job can stay queued. */
const LIFETIME_MS = 40 * DAY_MS;

export const TICKET = {
  name: 'tickets',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Ticket,
  expiresAt: (ticket) => ticket.queuedAt + LIFETIME_MS,
} satisfies Kind<Ticket>;

/** A partition for each tenant, so that one's burst throttles no other. The sort key is the queue's order. */
function ticketKey(pool: string, { tenant, job, epoch, priority, queuedAt, spill }: Ticket): Key {
  const { run, node, leg } = splitJobId(job);
  const digits = (value: number, width: number) => String(value).padStart(width, '0');
  const rank = `${spill ? 1 : 0}${digits(9 - priority, 2)}${digits(queuedAt, 14)}`;
  return { pk: partition(tenant), sk: [pool, rank, run, digits(node, 5) + digits(leg, 3), epoch].join('#') };
}

function partition(tenant: string): string {
  return `${TICKET.name}#${tenant}`;
}

export async function putTickets(cell: Cell, tickets: [pool: string, Ticket][]): Promise<void> {
  await cell.table.putMany(
    TICKET,
    tickets.map(([pool, ticket]) => [ticketKey(pool, ticket), ticket]),
  );
}

export async function deleteTicket(cell: Cell, pool: string, ticket: Ticket): Promise<void> {
  await cell.table.raw.delete(ticketKey(pool, ticket));
}

export function firstTickets(cell: Cell, pool: string, tenant: string, limit: number): Promise<Ticket[]> {
  return cell.table.list(TICKET, partition(tenant), `${pool}#`, limit);
}

/** Over all pools, up to `limit`. A job counts once for each pool that may run it. */
export async function countTickets(cell: Cell, tenant: string, limit: number): Promise<number> {
  const items = await cell.table.raw.partition(partition(tenant), limit);
  return items.length;
}
