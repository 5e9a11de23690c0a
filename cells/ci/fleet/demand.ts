/** How many of a queue's jobs a free machine could claim now. A job that waits for a group has no ticket yet. */
import pMap from 'p-map';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { room } from '../scheduler/accounting.ts';
import { findLedger, isBacklogged } from '../scheduler/ledger.ts';
import { loadSettings } from '../scheduler/pass.ts';
import { firstTickets } from '../scheduler/tickets.ts';

export interface Demand {
  queued: number;
  /** Claims, ever. */
  started: number;
}

/** No more than `most` of one tenant's tickets are read. */
export async function demandOn(cell: Cell, queue: string, most: number): Promise<Demand> {
  const ledger = await findLedger(cell, queue);
  if (!ledger) return { queued: 0, started: 0 };
  const lanes = ledger.lanes.filter((lane) => isBacklogged(ledger, lane));
  const settingsOf = await loadSettings(
    cell,
    lanes.map(({ tenant }) => tenant),
  );
  // A job with a closer pool is that pool's to launch for, until it has had time to.
  const spilledBy = cell.clock.now() - cell.settings.bootTimeoutMs;
  const counts = await pMap(
    lanes,
    async (lane) => {
      const limit = Math.min(room(lane, settingsOf(lane.tenant).cap), most);
      const tickets = limit > 0 ? await firstTickets(cell, queue, lane.tenant, limit) : [];
      return tickets.filter(({ spill, queuedAt }) => !spill || queuedAt <= spilledBy).length;
    },
    FAN_OUT,
  );
  return { queued: sum(counts, (count) => count), started: ledger.started };
}
