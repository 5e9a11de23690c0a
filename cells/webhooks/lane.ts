/**
 * A lane is one tenant's way to one host. One invocation holds it at a time, which is what limits the
 * requests in flight across all instances. Tenants share no lane, so that they share no limit and no breaker.
 */
import * as z from 'zod';
import type { LaneMessage } from '../../protocol/ci/announcements.ts';
import { Instant } from '../../protocol/core/names.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { putOff } from '../platform/due.ts';
import { derivedId } from '../platform/runtime/ids.ts';
import { CorruptItem, type Kind, soleKey } from '../platform/store/item.ts';
import { Breaker, CLOSED } from './breaker.ts';

const Lane = z.object({
  breaker: Breaker,
  /** It starts no request that could outlast `until`. */
  holder: z.object({ id: z.string(), until: Instant }).optional(),
  /** When its first ticket is due, of those that the holder may not have seen. */
  workAt: Instant.optional(),
  /** Somebody has asked for a redelivery, which does not wait for the next probe. */
  urged: z.boolean().optional(),
});
type Lane = z.infer<typeof Lane>;

const LANE: Kind<Lane> = { schema: Lane, dueAt };

const laneKey = ({ tenant, lane }: LaneMessage) => soleKey('lane', tenant, lane);

/** The port counts, since one address often has several services. */
export function laneOf(url: string): string {
  const { hostname, port } = new URL(url);
  return derivedId(12, hostname.replace(/\.$/, ''), port);
}

function dueAt({ breaker, holder, workAt, urged }: Lane): number | undefined {
  if (holder) return holder.until;
  return workAt !== undefined && breaker.state === 'open' && !urged
    ? Math.max(workAt, breaker.probeAt)
    : workAt;
}

function isDue(lane: Lane, now: number): boolean {
  return (dueAt(lane) ?? Infinity) <= now;
}

/** A lane holds nothing that its tickets cannot replace, so one that cannot be read starts afresh. */
async function changeLane(cell: Cell, name: LaneMessage, decide: (lane: Lane) => Lane): Promise<Lane> {
  const blank: Lane = { breaker: CLOSED };
  try {
    const changed = await cell.table.change(LANE, laneKey(name), (lane = blank) => {
      const next = decide(lane);
      return next === blank ? undefined : next;
    });
    return changed ?? blank;
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    await copyItemAside(cell, error);
    await cell.table.replace(LANE, laneKey(name), { ...blank, workAt: 0 }, error.attributes.revision?.S);
    return changeLane(cell, name, decide);
  }
}

export async function readBreaker(cell: Cell, name: LaneMessage): Promise<Breaker> {
  return (await changeLane(cell, name, (lane) => lane)).breaker;
}

function wake(cell: Cell, { tenant, lane }: LaneMessage): Promise<void> {
  return cell.queues.send('deliveries', [{ message: { tenant, lane }, group: tenant }]);
}

/** For when its tickets are in place. Of many callers the first writes and sends, and the sweeper covers for that one. */
export async function stirLane(cell: Cell, name: LaneMessage, urged = false): Promise<void> {
  const now = cell.clock.now();
  let first = false;
  const lane = await changeLane(cell, name, (lane) => {
    first = (lane.workAt ?? Infinity) > now || (urged && !lane.urged);
    return first ? { ...lane, workAt: now, urged: urged || lane.urged } : lane;
  });
  if (first && isDue(lane, now)) await wake(cell, name);
}

/** The breaker to work under, if the lane is now the holder's. News is cleared before the tickets are read, so none is missed. */
export async function takeLane(
  cell: Cell,
  name: LaneMessage,
  holder: NonNullable<Lane['holder']>,
): Promise<Breaker | undefined> {
  const now = cell.clock.now();
  const lane = await changeLane(cell, name, (lane) => {
    if (!isDue(lane, now)) return lane;
    const { breaker, urged } = lane;
    return { holder, breaker: urged && breaker.state === 'open' ? { ...breaker, probeAt: now } : breaker };
  });
  return lane.holder?.id === holder.id ? lane.breaker : undefined;
}

/** `nextAt` is when the first ticket that is left is due. If that is later than now, the sweeper sees to it. */
export async function releaseLane(
  cell: Cell,
  name: LaneMessage,
  holder: string,
  { breaker, nextAt }: { breaker: Breaker; nextAt: number | undefined },
): Promise<void> {
  const lane = await changeLane(cell, name, (lane) => {
    if (lane.holder?.id !== holder) return lane;
    const times = [lane.workAt, nextAt].filter((at) => at !== undefined);
    return { breaker, urged: lane.urged, workAt: times.length > 0 ? Math.min(...times) : undefined };
  });
  if (isDue(lane, cell.clock.now())) await wake(cell, name);
}

export async function sweepLane(cell: Cell, name: LaneMessage): Promise<void> {
  if (await putOff(cell, LANE, laneKey(name))) await wake(cell, name);
}
