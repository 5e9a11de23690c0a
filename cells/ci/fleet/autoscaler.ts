/**
 * Evaluates a pool: reads its state, asks `plan.ts` what to launch and retire, and does that. The scheduler asks for
 * an evaluation at most once a second, and the sweeper with each tick. Two at once are safe, since orders are written
 * to the fleet's item before they are placed, and only over the revision that they were planned on.
 */
import pMap from 'p-map';
import { isSpot } from '../../../protocol/ci/pools.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Moment } from '../jobs/lifecycle.ts';
import { momentOf } from '../jobs/store.ts';
import { readPool } from '../scheduler/pools.ts';
import { type Pool, retryQueueOf } from '../scheduler/routing.ts';
import { onTrial, struck, without } from './breaker.ts';
import { demandOn } from './demand.ts';
import { changeFleet, type Fleet, readFleet, replaceFleet, wakeAutoscaler } from './fleet.ts';
import { allot, MOST_AT_ONCE, type Order, type Outcome, place } from './launch.ts';
import { returnLaunches } from './launch-rate.ts';
import { retireIfSpare } from './machine.ts';
import { changeMachine } from './machines.ts';
import { needsCount, type PoolState, plan } from './plan.ts';
import { reap } from './reaper.ts';
import { closeCohorts, isUsedUp, readAlive, readSpare } from './roster.ts';

/** Enough for each of a pool's providers to fall short, and for a rival to get in the way. */
const ROUNDS = 7;

export async function autoscale(cell: Cell, name: string): Promise<void> {
  const pool = await readPool(cell, name);
  const passedOver = new Set<string>();
  for (let rounds = 0; rounds < ROUNDS; rounds++) if (await evaluate(cell, name, pool, passedOver)) return;
}

/** False if it should be done again at once. */
async function evaluate(
  cell: Cell,
  name: string,
  pool: Pool | undefined,
  passedOver: Set<string>,
): Promise<boolean> {
  await reap(cell, name);
  const stored = await readFleet(cell, name);
  if (!stored) {
    if (pool?.providers.length) await wakeAutoscaler(cell, name);
    return !pool?.providers.length;
  }
  const state = await observe(cell, name, pool, stored.value);
  const { fleet, launch, retire, audit } = plan(state, momentOf(cell));
  const orders = pool ? await allot(cell, pool, launch, fleet.breakers, passedOver) : [];
  if (!(await replaceFleet(cell, name, withOrders(fleet, orders, momentOf(cell)), stored))) {
    for (const { provision, cohort } of orders) await returnLaunches(cell, provision.provider, cohort.size);
    return false;
  }

  await closeCohorts(cell, name, state.spare.filter(isUsedUp));
  const outcomes = await pMap(orders, (order) => place(cell, name, order), { concurrency: 2 });
  if (orders.length > 0)
    await changeFleet(cell, name, (fleet) => settled(fleet, orders, outcomes, momentOf(cell)));
  await pMap(retire, (id) => changeMachine(cell, { pool: name, id }, retireIfSpare), FAN_OUT);
  if (retire.length > 0) await reap(cell, name);
  if (audit) await cell.queues.send('fleet', [{ message: { kind: 'audit', pool: name } }]);

  const short = outcomes.filter(({ ordered, started }) => started < ordered);
  for (const { source } of short) passedOver.add(source);
  return short.length === 0;
}

/** A claim deletes its ticket before it marks the roster. Read the other way round, it would be launched for again. */
async function observe(cell: Cell, name: string, pool: Pool | undefined, fleet: Fleet): Promise<PoolState> {
  const [spare, alive] = await Promise.all([
    readSpare(cell, name),
    needsCount(fleet, cell.clock.now()) ? readAlive(cell, name) : undefined,
  ]);
  const most = sum(spare, ({ booting, idle }) => booting.length + idle.length) + 2 * MOST_AT_ONCE;
  const [demand, retries] = await Promise.all([
    demandOn(cell, name, most),
    pool?.providers.some(isSpot) ? demandOn(cell, retryQueueOf(name), most) : undefined,
  ]);
  return { pool, fleet, spare, alive, demand, retries: retries?.queued ?? 0 };
}

function withOrders(fleet: Fleet, orders: Order[], at: Moment): Fleet {
  const cohorts = orders.map(({ cohort }) => cohort);
  const breakers = Object.entries(fleet.breakers).map(([source, breaker]) => [
    source,
    cohorts.some((cohort) => cohort.source === source) ? onTrial(breaker, at) : breaker,
  ]);
  return {
    ...fleet,
    machines: fleet.machines + sum(cohorts, ({ size }) => size),
    ordering: [...fleet.ordering, ...cohorts],
    breakers: Object.fromEntries(breakers),
  };
}

function settled(fleet: Fleet, orders: Order[], outcomes: Outcome[], at: Moment): Fleet {
  const ordering = fleet.ordering.filter(({ id }) => !orders.some(({ cohort }) => cohort.id === id));
  if (ordering.length === fleet.ordering.length) return fleet;
  const delivered = new Set(outcomes.flatMap(({ source, started }) => (started > 0 ? source : [])));
  // Only a machine that asks for work shows that boots have mended.
  const breakers = without(fleet.breakers, ({ kind }, source) => delivered.has(source) && kind !== 'boot');
  for (const { source, failure } of outcomes) {
    if (failure && !delivered.has(source)) breakers[source] = struck(fleet.breakers[source], failure, at);
  }
  // What was not launched has left room, which the next provider may need.
  const short = outcomes.some(({ ordered, started }) => started < ordered);
  return { ...fleet, ordering, breakers, countedAt: short ? 0 : fleet.countedAt };
}
