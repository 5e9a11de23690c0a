/** Who holds a stream, and so a Lambda. A job has a few seats and its tenant some more, all in one item. */
import * as z from 'zod';
import { HEAD_SECONDS } from '../../../protocol/ci/logs.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { perCell } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { type Key, type Kind, soleKey } from '../../platform/store/item.ts';
import type { JobName } from '../jobs/store.ts';

const Seats = z.array(z.object({ id: z.string(), job: z.string(), until: Instant }));
type Seats = z.infer<typeof Seats>;

const SEATS: Kind<Seats> = { schema: Seats };

function seatsKey(tenant: string): Key {
  return soleKey('viewers', tenant);
}

function held(cell: Cell, seats: Seats = []): Seats {
  return seats.filter(({ until }) => until > cell.clock.now());
}

function fitsOneMore(cell: Cell, seats: Seats | undefined, job: string): boolean {
  const [all, { perJob, perTenant }] = [held(cell, seats), cell.settings.streams];
  return all.length < perTenant && all.filter((seat) => seat.job === job).length < perJob;
}

export async function hasRoom(cell: Cell, { tenant, id }: JobName): Promise<boolean> {
  return fitsOneMore(cell, await cell.table.get(SEATS, seatsKey(tenant)), id);
}

/** A crowd arrives together, for as long as a cached head says that there is room. It is refused without a read. */
const lastRefusal = perCell(() => ({ job: '', until: 0 }));

/** Returns what gives the seat back, or nothing if there is none. A crash holds it no longer than `until`. */
export async function takeSeat(
  cell: Cell,
  { tenant, id: job }: JobName,
  until: number,
): Promise<(() => Promise<unknown>) | undefined> {
  const refusal = lastRefusal(cell);
  if (refusal.job === job && cell.clock.now() < refusal.until) return undefined;

  const id = randomId(cell.random, 8);
  const isMine = (seat: Seats[number]) => seat.id === id;
  const seats = await cell.table.change(SEATS, seatsKey(tenant), (seats) =>
    seats?.some(isMine) || !fitsOneMore(cell, seats, job)
      ? seats
      : [...held(cell, seats), { id, job, until }],
  );
  if (!seats?.some(isMine)) {
    Object.assign(refusal, { job, until: cell.clock.now() + HEAD_SECONDS * 1000 });
    return undefined;
  }
  return () =>
    cell.table.change(SEATS, seatsKey(tenant), (seats) =>
      seats?.some(isMine) ? seats.filter((seat) => !isMine(seat)) : seats,
    );
}
