import type { Explanation } from '../../../protocol/ci/runs.ts';
import type { Cell } from '../../platform/cell.ts';
import { whyHeld } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { explainFleet } from '../fleet/views.ts';
import type { QueuedJob } from '../jobs/job.ts';
import { readLedger } from '../scheduler/ledger.ts';
import { readPool, readPools } from '../scheduler/pools.ts';
import { homeOf, serves } from '../scheduler/routing.ts';
import { isStandIn, listSlots } from '../scheduler/slots.ts';
import { firstTickets } from '../scheduler/tickets.ts';

const COUNTED = 1000;
const FROM_A_FORK = 'It comes from a fork, so it runs only on a single-use runner.';

/** Why a queued job has no runner yet. It tells nothing of other tenants but their number. */
export async function explainQueued(cell: Cell, job: QueuedJob): Promise<Explanation> {
  const tenant = await getTenant(cell, job.tenant);
  const held = whyHeld(tenant);
  if (held) return { cause: 'suspended', message: `It cannot start while ${held}.` };
  const name = job.routes.find(({ spill }) => !spill)?.pool;
  const pool = name && (await readPool(cell, name));
  if (!pool) return { cause: 'no-pool', message: await whyUnrouted(cell, job) };

  const place = await explainPlace(cell, job, pool.name, tenant.cap);
  if (place.cause === 'cap') return place;
  const { cause, message } = await explainFleet(cell, pool, place);
  return { cause, message: job.fork ? `${message} ${FROM_A_FORK}` : message };
}

async function whyUnrouted(cell: Cell, job: QueuedJob): Promise<string> {
  const labels = `the labels [${job.labels.join(', ')}]`;
  const alike = (await readPools(cell)).filter((pool) => serves(pool, { ...job, fork: undefined }));
  const able = alike.filter((pool) => serves(pool, job));
  if (able.some(({ draining }) => !draining))
    return `A pool now has ${labels}, and it is about to be sent there.`;
  if (able[0]) return `Pool "${able[0].name}" is draining, and no other has runners with ${labels}.`;
  if (alike[0]) return `${FROM_A_FORK} Pool "${alike[0].name}" has ${labels}, but reuses its runners.`;
  return `No pool has runners with ${labels}.`;
}

async function explainPlace(cell: Cell, job: QueuedJob, queue: string, cap: number): Promise<Explanation> {
  const pool = homeOf(queue);
  const [slots, { value: ledger }, tickets] = await Promise.all([
    listSlots(cell, job.tenant),
    readLedger(cell, queue),
    firstTickets(cell, queue, job.tenant, COUNTED),
  ]);
  if (slots.length >= cap) {
    const away = slots.filter(isStandIn).length;
    const moving = away > 0 ? ` It is moving, and ${away} of that is the other cell's.` : '';
    return {
      cause: 'cap',
      message: `The tenant is running ${slots.length - away} jobs, and its cap is ${cap}.${moving}`,
    };
  }
  if (ledger.offers.some(({ ticket }) => ticket.tenant === job.tenant && ticket.job === job.id)) {
    return { cause: 'offered', message: `It is on offer in pool "${pool}", where no runner is free.` };
  }
  const ahead = tickets.findIndex((ticket) => ticket.job === job.id);
  const place =
    ahead >= 0
      ? `number ${ahead + 1}`
      : `behind ${tickets.length}${tickets.length === COUNTED ? ' or more' : ''}`;
  const rivals = ledger.lanes.filter(({ tenant, waiting }) => waiting && tenant !== job.tenant).length;
  const shared =
    rivals > 0 ? `, which it shares with ${rivals} more waiting tenant${rivals > 1 ? 's' : ''}` : '';
  return { cause: 'queue', message: `It is ${place} in its tenant's queue for pool "${pool}"${shared}.` };
}
