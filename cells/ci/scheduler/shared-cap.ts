/** A moving tenant's cap: the reads and writes around `loans.ts`. The old cell has every slot at first. */
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { SlotNews } from '../../../protocol/admin/moves.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { readTenant, type Tenant } from '../../tenancy/tenants.ts';
import { afterSync, MOST_ASKED, needOf, type Share, withPromisesKept } from './loans.ts';
import { announceFreed } from './pools.ts';
import { capacitiesOf, endLoan, type Loan, listShards, type Shard, writeLoan } from './slots.ts';
import { countTickets } from './tickets.ts';

/** The old cell stores its own only with its first change, so the turn that it begins with is over already. */
function newLoan(move: number, away: number): Loan {
  return { move, revision: 0, away, given: 0, taken: 0, takenAt: 0 };
}

/** With those that have no item. */
async function shardsOf(cell: Cell, tenant: Tenant): Promise<{ shard: Shard; capacity: number }[]> {
  const stored = new Map((await listShards(cell, tenant.name)).map((shard) => [shard.number, shard]));
  return capacitiesOf(tenant).map((capacity, number) => ({
    shard: stored.get(number) ?? { number, jobs: [], standIns: 0 },
    capacity,
  }));
}

/** In the new cell, before it has any job. */
export async function reserveSlots(cell: Cell, tenant: Tenant, move: number): Promise<void> {
  const open = (await shardsOf(cell, tenant)).filter(({ shard }) => (shard.loan?.move ?? 0) < move);
  const written = await pMap(
    open,
    ({ shard, capacity }) => writeLoan(cell, tenant.name, shard, capacity, newLoan(move, capacity)),
    FAN_OUT,
  );
  if (written.includes(undefined)) await reserveSlots(cell, tenant, move);
}

/** Acts on the other cell's news, if its sync message has any, and returns this cell's. */
export async function exchangeSlots(
  cell: Cell,
  tenant: Tenant,
  move: number,
  theirs: SlotNews | undefined,
): Promise<SlotNews | undefined> {
  const [shards, waiting] = await Promise.all([
    shardsOf(cell, tenant),
    countTickets(cell, tenant.name, MOST_ASKED),
  ]);
  const isOldCell = !tenant.arrival;
  // The move has ended since the tenant was read.
  if (shards.some(({ shard: { loan } }) => (isOldCell ? (loan?.move ?? 0) > move : loan?.move !== move))) {
    return undefined;
  }

  const shareOf = ({ jobs, standIns, loan }: Shard, capacity: number): Share => ({
    capacity,
    jobs: jobs.length,
    standIns,
    loan: loan?.move === move ? loan : newLoan(move, 0),
  });
  const shares = shards.map(({ shard, capacity }) => shareOf(shard, capacity));
  const running = sum(shares, ({ jobs }) => jobs);
  const need = needOf(running, waiting);
  const now = cell.clock.now();
  const wanted = theirs
    ? afterSync(shares, {
        given: theirs.given,
        needs: { cap: tenant.cap, own: need, theirs: theirs.need, isOldCell },
        sentAt: theirs.sentAt ?? now,
        now,
      })
    : shares.map(withPromisesKept);

  /** The total of gifts that is known to be stored. A write that loses to that of another sync message is left to the next. */
  const store = async (shard: Shard, from: Share, to = from): Promise<number> => {
    const written =
      !isDeepStrictEqual(from, to) && (await writeLoan(cell, tenant.name, shard, to.standIns, to.loan));
    if (!written) return from.loan.given;
    const stored = shareOf(written, from.capacity);
    return store(written, stored, withPromisesKept(stored));
  };
  const given = await pMap(
    shards,
    ({ shard, capacity }, n) => store(shard, shareOf(shard, capacity), wanted[n]),
    FAN_OUT,
  );
  if (wanted.some(({ standIns }, n) => standIns < (shares[n]?.standIns ?? 0))) {
    await announceFreed(cell, tenant.name);
  }
  return { need, given, sentAt: now };
}

/** Gives the cell back the slots of moves that are over. The audit does it too, since a late call may lend again. */
export async function endLoans(cell: Cell, tenant: string, shards: Shard[]): Promise<void> {
  if (!shards.some(({ loan }) => loan)) return;
  const { lastMove = 0 } = (await readTenant(cell, tenant)) ?? {};
  const over = shards.filter(({ loan }) => loan && loan.move <= lastMove);
  await pMap(over, (shard) => endLoan(cell, tenant, shard), FAN_OUT);
  if (over.length > 0) await announceFreed(cell, tenant);
}
