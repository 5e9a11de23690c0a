/**
 * An event starts in one cell alone. While both cells may start a tenant's events (the phase `tethered`), the old
 * cell's bucket decides which. It takes an event's id once: for the event itself, or for a marker that leaves the
 * event to the new cell.
 */

import pMap from 'p-map';
import type { EventAsk, MoveName, Verdict } from '../../../protocol/admin/moves.ts';
import { ASKS, CLEARANCES } from '../../ci/intake/clearance.ts';
import {
  cedeEvent,
  findEvent,
  queueEvent,
  readEvent,
  readReceipt,
  receiptKey,
  writeReceipt,
} from '../../ci/intake/events.ts';
import { nextRunNumber, RUN_COUNTER, runCounterKey } from '../../ci/intake/run-numbers.ts';
import { partKey } from '../../ci/intake/snapshots.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { raise } from '../../platform/counter.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Attributes } from '../../platform/store/item.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { offerObject } from './objects.ts';

/** Keeps a sync message small even if each has a snapshot of many parts. */
const ASKS_PER_MESSAGE = 50;
const PARTS_PER_MESSAGE = 500;

export async function openAsks(cell: Cell, name: MoveName): Promise<EventAsk[]> {
  let parts = 0;
  return (await ASKS.list(cell, name, ASKS_PER_MESSAGE)).filter(({ snapshot }) => {
    parts += snapshot?.parts ?? 0;
    return parts <= PARTS_PER_MESSAGE;
  });
}

/** In the old cell. There is no verdict yet on an event that it has accepted and not started. */
export async function judge(
  cell: Cell,
  tenant: string,
  url: string,
  { id, counters, snapshot }: EventAsk,
): Promise<Verdict[]> {
  const view = await readReceipt(cell, tenant, id);
  if (view?.state === 'processed') return [{ kind: 'started', id, view }];
  if (!(await cedeEvent(cell, tenant, id, url))) {
    if (!view) await requeue(cell, tenant, id);
    return [];
  }
  const numbers = await pMap(
    counters,
    async (counter) => [counter, await nextRunNumber(cell, tenant, counter)],
    FAN_OUT,
  );
  const parts = snapshot
    ? Array.from({ length: snapshot.parts }, (_, part) => partKey(tenant, snapshot.id, part))
    : [];
  const objects = await pMap(parts, (key) => offerObject(cell, 'runs', key), FAN_OUT);
  return [
    {
      kind: 'ceded',
      id,
      numbers: Object.fromEntries(numbers),
      objects: objects.filter((each) => each !== undefined),
    },
  ];
}

/** In the new cell. */
export async function applyVerdict(cell: Cell, name: MoveName, verdict: Verdict): Promise<void> {
  const { tenant } = name;
  if (verdict.kind === 'started') {
    await writeReceipt(cell, tenant, verdict.id, verdict.view);
  } else {
    const numbers = Object.entries(verdict.numbers);
    await pMap(
      numbers,
      ([counter, number]) => raise(cell, RUN_COUNTER, runCounterKey(tenant, counter), number),
      FAN_OUT,
    );
    // Read after the raise: in the next phase this cell may have counted to these numbers itself.
    if ((await readTenant(cell, tenant))?.arrival?.phase === 'tethered') {
      await CLEARANCES.put(cell, name, verdict.id, verdict.numbers);
    }
    await queueEvent(cell, tenant, await readEvent(cell, tenant, verdict.id));
  }
  await ASKS.remove(cell, name, verdict.id);
}

/** In the old cell: the receipts of these events, or one that has yet to start. */
export async function settledEvents(
  cell: Cell,
  tenant: string,
  ids: string[],
): Promise<{ receipts: Attributes[]; open?: string }> {
  const isOpen = async (id: string) => {
    const view = await readReceipt(cell, tenant, id);
    return view ? view.state !== 'processed' : requeue(cell, tenant, id);
  };
  const open = (await pMap(ids, isOpen, FAN_OUT)).indexOf(true);
  if (open >= 0) return { receipts: [], open: ids[open] };
  return { receipts: await cell.table.raw.getMany(ids.map((id) => receiptKey(tenant, id))) };
}

/**
 * For an event without a receipt, whose sender may have tried again in the other cell before it was queued
 * here. False if it was ceded, or has outlived its receipt.
 */
async function requeue(cell: Cell, tenant: string, id: string): Promise<boolean> {
  const event = await findEvent(cell, tenant, id);
  if (!event || 'cededTo' in event || event.receivedAt < cell.clock.now() - RETENTION_MS) return false;
  await queueEvent(cell, tenant, event);
  return true;
}
