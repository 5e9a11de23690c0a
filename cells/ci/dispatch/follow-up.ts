/** The work that follows a change of a job's state. All of it is safe to repeat, and the sweeper repeats it after a crash. */

import { splitJobId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { releaseMachine } from '../fleet/identity.ts';
import { retireTokens } from '../github-token/store.ts';
import type { Job } from '../jobs/job.ts';
import { scheduleCompaction } from '../logs/compaction-schedule.ts';
import { leaveNews, wakeScheduler } from '../scheduler/inbox.ts';
import { announceFreed } from '../scheduler/pools.ts';
import { releaseSlot, type Slot } from '../scheduler/slots.ts';
import { deleteTicket, putTickets, type Ticket } from '../scheduler/tickets.ts';
import { usageOf } from '../usage/meter.ts';

export async function followUp(cell: Cell, job: Job): Promise<void> {
  if (job.state === 'queued' && job.owing) {
    await Promise.all([freeLastSlot(cell, job), scheduleCompaction(cell, job), retireTokens(cell, job)]);
    await enqueue(cell, job.tenant, [job]);
  } else if (job.state === 'completed') {
    await Promise.all([
      freeLastSlot(cell, job),
      scheduleCompaction(cell, job),
      retireTokens(cell, job),
      job.endedIn === 'queue' && deleteTickets(cell, job),
    ]);
    // Last, since the run takes this to mean that all the rest is done.
    const { tenant, id, conclusion } = job;
    const [{ run }, used] = [splitJobId(id), usageOf(job.attempts)];
    await cell.queues.send('runs', [
      { message: { kind: 'job-ended', tenant, run, job: id, conclusion, used }, group: tenant },
    ]);
  }
}

export async function enqueue(cell: Cell, tenant: string, jobs: Job[]): Promise<void> {
  const tickets = jobs.filter(({ state }) => state === 'queued').flatMap(ticketsOf);
  await putTickets(cell, tickets);
  const pools = new Set(tickets.map(([pool]) => pool));
  await Promise.all([...pools].map((pool) => wakeScheduler(cell, pool, { kind: 'queued', about: tenant })));
}

export function ticketsOf({ tenant, id, epoch, priority, queuedAt, routes }: Job): [string, Ticket][] {
  return routes.map(({ pool, spill }) => [pool, { tenant, job: id, epoch, priority, queuedAt, spill }]);
}

async function deleteTickets(cell: Cell, job: Job): Promise<void> {
  await Promise.all(ticketsOf(job).map(([pool, ticket]) => deleteTicket(cell, pool, ticket)));
}

async function freeLastSlot(cell: Cell, { tenant, id, attempts }: Job): Promise<void> {
  const attempt = attempts.at(-1);
  if (!attempt) return;
  await releaseMachine(cell, attempt);
  // A runner that lives on needs no wake-up: it takes a standing offer, and its claim wakes the scheduler.
  await (attempt.machine ? wakeScheduler : leaveNews)(cell, attempt.pool, { kind: 'ended', about: tenant });
  await freeSlot(cell, tenant, { ...attempt, job: id });
}

export async function freeSlot(cell: Cell, tenant: string, slot: Slot): Promise<void> {
  const { wasFull } = await releaseSlot(cell, await getTenant(cell, tenant), slot);
  if (!wasFull) return;
  await announceFreed(cell, tenant);
}
