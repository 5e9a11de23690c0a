/** Shares a launch out among a pool's providers, in their order, and carries it out. */

import pMap from 'p-map';
import { isSpot } from '../../../protocol/ci/pools.ts';
import type { Provision } from '../../../protocol/ci/provisions.ts';
import { messageOf } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { batches, FAN_OUT } from '../../platform/runtime/batches.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { type Instance, NoCapacity, ProviderFault, Throttled } from '../../platform/runtime/provider.ts';
import { momentOf } from '../jobs/store.ts';
import type { Pool } from '../scheduler/routing.ts';
import { allowance, type Breakers, type Failure, sourceOf } from './breaker.ts';
import { takeLaunches } from './launch-rate.ts';
import { launched, retireIfSpare, unansweredAt } from './machine.ts';
import { changeMachine, createMachine } from './machines.ts';
import { type Plan, provisionsOf } from './plan.ts';
import { COHORT_SIZE, type Cohort, enrol, membersOf, newCohortId } from './roster.ts';

/** What fits well into a function's time. The next evaluation orders more. */
export const MOST_AT_ONCE = 500;
const ORDERING_MS = 15_000;

export interface Order {
  cohort: Cohort;
  provision: Provision;
}

export interface Outcome {
  source: string;
  ordered: number;
  started: number;
  /** Absent if it was only throttled. */
  failure?: Failure;
}

/** What a provider's breaker or its rate does not allow goes to the next. `passedOver` has sources that just fell short. */
export async function allot(
  cell: Cell,
  pool: Pool,
  wanted: Plan['launch'],
  breakers: Breakers,
  passedOver: ReadonlySet<string>,
): Promise<Order[]> {
  const at = cell.clock.now();
  const orders: Order[] = [];
  for (const retry of [true, false]) {
    let left = Math.min(retry ? wanted.retries : wanted.others, MOST_AT_ONCE);
    for (const provision of provisionsOf(pool, retry)) {
      const source = sourceOf(provision);
      const allowed = passedOver.has(source) ? 0 : Math.min(left, allowance(breakers[source], at));
      const limits = cell.providers[provision.provider]?.limits;
      const count =
        allowed > 0 && limits ? await takeLaunches(cell, provision.provider, limits, allowed) : allowed;
      for (let placed = 0; placed < count; placed += COHORT_SIZE) {
        const size = Math.min(COHORT_SIZE, count - placed);
        orders.push({ provision, cohort: { id: newCohortId(cell), size, at, source, retry } });
      }
      left -= count;
    }
  }
  return orders;
}

/** Each machine has its item before it is ordered, so whatever a crash leaves is retired in time. */
export async function place(cell: Cell, pool: string, { cohort, provision }: Order): Promise<Outcome> {
  const { at, source, retry, size: ordered } = cohort;
  const provider = cell.providers[provision.provider];
  if (!provider) {
    cell.metrics?.addMetric('MachinesLaunched', 'Count', 0);
    cell.metrics?.addMetric('LaunchFailures', 'Count', 1);
    return {
      source,
      ordered,
      started: 0,
      failure: { kind: 'fault', detail: 'this cell has no such provider' },
    };
  }
  const launch = { provider: provision.provider, at, retry, spot: isSpot(provision) };
  const dueAt = unansweredAt(momentOf(cell));
  const minted = await pMap(
    membersOf(cohort),
    async (id) => ({ id, token: await createMachine(cell, { pool, id, launch, dueAt }) }),
    FAN_OUT,
  );
  await enrol(cell, pool, cohort);

  const errors: unknown[] = [];
  let started = 0;
  await pMap(
    batches(minted, provider.limits.perOrder),
    async (machines, number) => {
      let instances: Instance[] = [];
      if (errors.length === 0 && cell.clock.now() - at < ORDERING_MS) {
        const clientToken = derivedId(32, cell.config.name, pool, cohort.id, number);
        try {
          instances = await provider.launch({ clientToken, pool, provision, machines });
        } catch (error) {
          errors.push(error);
        }
      }
      started += instances.length;
      await record(cell, pool, machines, instances);
    },
    FAN_OUT,
  );

  const error = errors.find((error) => !(error instanceof Throttled));
  cell.metrics?.addMetric('MachinesLaunched', 'Count', started);
  if (error) {
    cell.log.warn('launch failed', { pool, provider: provision.provider, error });
    cell.metrics?.addMetric('LaunchFailures', 'Count', 1);
  }
  return { source, ordered, started, failure: error ? failureOf(error) : undefined };
}

/** One that started although its provider did not say so is refused when it asks for work, and found by its tag. */
async function record(
  cell: Cell,
  pool: string,
  ordered: { id: string }[],
  instances: Instance[],
): Promise<void> {
  const refs = new Map(instances.map(({ id, ref }) => [id, ref]));
  await pMap(
    ordered,
    ({ id }) => {
      const ref = refs.get(id);
      return changeMachine(
        cell,
        { pool, id },
        ref ? (machine, at) => launched(machine, ref, at) : retireIfSpare,
      );
    },
    FAN_OUT,
  );
}

function failureOf(error: unknown): Failure {
  const detail = messageOf(error).slice(0, 300);
  if (error instanceof NoCapacity) return { kind: 'no-capacity', detail };
  return { kind: error instanceof ProviderFault ? 'fault' : 'error', detail };
}
