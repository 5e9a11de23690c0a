/**
 * Finishes what a crash left, and keeps every deadline. Each minute is cut into ticks; a tick asks the
 * due index, and hands what it nominates to further invocations, which read each item before they act.
 */
import pMap from 'p-map';
import * as z from 'zod';
import type { TimerMessage } from '../../protocol/ci/messages.ts';
import { Instant } from '../../protocol/core/names.ts';
import { sweepBlob, sweepManifest } from '../ci/archives/sweep.ts';
import { sweepCheck } from '../ci/checks/store.ts';
import { sweepFleet, sweepMachine } from '../ci/dispatch/machine-upkeep.ts';
import { auditSlots, sweepJob } from '../ci/dispatch/upkeep.ts';
import { sweepTokens } from '../ci/github-token/store.ts';
import { sweepGroup } from '../ci/groups/store.ts';
import { sweepCompaction } from '../ci/logs/compaction-schedule.ts';
import { sweepRetention } from '../ci/logs/retention.ts';
import { sweepRun } from '../ci/runs/store.ts';
import { wakeScheduler } from '../ci/scheduler/inbox.ts';
import type { Cell } from '../platform/cell.ts';
import { copyItemAside } from '../platform/dead-letters.ts';
import { batches, FAN_OUT } from '../platform/runtime/batches.ts';
import { CorruptItem, DUE_SHARDS, type Key, type Kind, keyOf, soleKey } from '../platform/store/item.ts';
import { sweepRepository } from '../sources/schedules/default-branches.ts';
import { sweepDestination } from '../webhooks/destination.ts';
import { publishHooks } from '../webhooks/hooks.ts';
import { sweepTenant } from './removal.ts';

const KEYS_PER_MESSAGE = 25;
/** Several times what a full cell has due in one tick. */
const KEYS_PER_SHARD = 2500;

const Pulse = z.object({ tickedAt: Instant, graceUntil: Instant });
const PULSE: Kind<z.infer<typeof Pulse>> = { schema: Pulse };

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

/** If the sweeper could not write for a while, neither could runners renew: they get one more lease's time. */
async function pulse(cell: Cell, now: number): Promise<number> {
  const { graceUntil } = await cell.table.change(PULSE, soleKey('pulse'), (last) => {
    if (last && last.tickedAt >= now) return last;
    const outage = last !== undefined && now - last.tickedAt > outageMs(cell);
    return {
      tickedAt: now,
      graceUntil: outage ? cell.clock.now() + cell.settings.leaseMs : (last?.graceUntil ?? 0),
    };
  });
  return graceUntil;
}

function outageMs({ settings }: Cell): number {
  return Math.max(settings.leaseMs / 2, 4 * settings.sweepSeconds * 1000);
}

/** An item that fails stays due, and the next tick tries it again. It holds up no other. */
async function sweep(cell: Cell, key: Key, graceUntil: number): Promise<void> {
  try {
    await sweepItem(cell, key, graceUntil);
  } catch (error) {
    if (!(error instanceof CorruptItem) || keyOf(error.attributes).pk !== key.pk) {
      cell.log.error('sweep failed', { item: key.pk, error });
      return;
    }
    await copyItemAside(cell, error);
    await cell.table.settle(key);
  }
}

function sweepItem(cell: Cell, { pk, sk }: Key, graceUntil: number): Promise<void> {
  const [kind, owner = '', id = ''] = pk.split('#');
  switch (kind) {
    case 'job':
      return sweepJob(cell, { tenant: owner, id }, graceUntil);
    case 'run':
      return sweepRun(cell, owner, id);
    case 'check':
      return sweepCheck(cell, { tenant: owner, id });
    case 'github-token':
      return sweepTokens(cell, { tenant: owner, id });
    case 'group':
      return sweepGroup(cell, owner, id);
    case 'slots':
      return auditSlots(cell, owner, Number(sk));
    case 'fleet':
      return sweepFleet(cell, owner);
    case 'machine':
      return sweepMachine(cell, { pool: owner, id }, graceUntil);
    case 'ledger':
      return wakeScheduler(cell, owner);
    case 'hooks':
      return publishHooks(cell, owner);
    case 'lane':
      return sweepDestination(cell, { tenant: owner, lane: id });
    case 'repository':
      return sweepRepository(cell, owner, id);
    case 'manifest':
      return sweepManifest(cell, owner, id);
    case 'blob':
      return sweepBlob(cell, owner, id);
    case 'log':
      return sweepCompaction(cell, owner, id);
    case 'log-retention':
      return sweepRetention(cell, owner);
    case 'tenants':
      return sweepTenant(cell, sk.slice(sk.indexOf('#') + 1));
    default:
      throw new Error(`nothing sweeps items of the kind "${kind}"`);
  }
}
