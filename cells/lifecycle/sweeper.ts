/**
 * Finishes what a crash left, and keeps every deadline. Each minute is cut into ticks; a tick asks the
 * due index, and hands what it nominates to further invocations, which read each item before they act.
 */

import pMap from 'p-map';
import type { TimerMessage } from '../../protocol/ci/messages.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { batches, FAN_OUT } from '../platform/runtime/batches.ts';
import { CorruptItem, DUE_SHARDS, type Key, keyOf } from '../platform/store/item.ts';
import { kindOf } from './kinds.ts';
import { outageMs, pulse } from './pulse.ts';

const KEYS_PER_MESSAGE = 25;
/** Several times what a full cell has due in one tick. */
const KEYS_PER_SHARD = 2500;

export async function handleTimer(cell: Cell, message: TimerMessage): Promise<void> {
  // A later tick nominates the same items, so working off old messages would only put the sweeper further behind.
  if (message.kind !== 'minute' && cell.clock.now() - message.at > outageMs(cell)) return;
  switch (message.kind) {
    case 'minute':
      return sendTicks(cell);
    case 'tick':
      return tick(cell);
    case 'due':
      await pMap(message.keys, (key) => sweep(cell, key, message.graceUntil), FAN_OUT);
  }
}

function sendTicks({ clock, queues, settings }: Cell): Promise<void> {
  const delays = Array.from(
    { length: Math.ceil(60 / settings.sweepSeconds) },
    (_, n) => n * settings.sweepSeconds,
  );
  return queues.send(
    'timers',
    delays.map((delaySeconds) => ({
      message: { kind: 'tick', at: clock.now() + delaySeconds * 1000 },
      delaySeconds,
    })),
  );
}

async function tick(cell: Cell): Promise<void> {
  const at = cell.clock.now();
  const graceUntil = await pulse(cell, at);
  const shards = Array.from({ length: DUE_SHARDS }, (_, shard) => cell.table.due(shard, at, KEYS_PER_SHARD));
  const lots = batches((await Promise.all(shards)).flat(), KEYS_PER_MESSAGE);
  await cell.queues.send(
    'timers',
    lots.map((keys) => ({ message: { kind: 'due', at, graceUntil, keys } })),
  );
}

/** An item that fails stays due, and the next tick tries it again. It holds up no other. */
async function sweep(cell: Cell, key: Key, graceUntil: number): Promise<void> {
  try {
    const [, owner = '', id = ''] = key.pk.split('#');
    const { whenDue } = kindOf(key);
    if (!whenDue) throw new Error('items of its kind are never due');
    await whenDue(cell, owner, id, { sk: key.sk, graceUntil });
  } catch (error) {
    if (!(error instanceof CorruptItem) || keyOf(error.attributes).pk !== key.pk) {
      cell.log.error('sweep failed', { item: key.pk, error });
      return;
    }
    await copyItemAside(cell, error);
    await cell.table.settle(kindOf(key), key);
  }
}
