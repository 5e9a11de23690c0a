/** A pool's machines and providers, for its admin and for a job that waits. */
import pMap from 'p-map';
import { isSpot, type PoolView, reusesRunners, type UsablePool } from '../../../protocol/ci/pools.ts';
import type { Provision } from '../../../protocol/ci/provisions.ts';
import type { Explanation } from '../../../protocol/ci/runs.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { readPools } from '../scheduler/pools.ts';
import { admits, homeOf, type Pool } from '../scheduler/routing.ts';
import { type Breaker, CAUSES, isTripped, sourceOf } from './breaker.ts';
import { type Fleet, readFleet } from './fleet.ts';
import { provisionsOf } from './plan.ts';
import { readAlive, readSpare } from './roster.ts';

export async function viewPools(cell: Cell): Promise<PoolView[]> {
  return pMap(await readPools(cell), (pool) => viewPool(cell, pool), FAN_OUT);
}

export async function viewUsablePools(cell: Cell, tenant: string): Promise<UsablePool[]> {
  return (await readPools(cell))
    .filter((pool) => admits(pool, tenant))
    .map((pool) => ({
      name: pool.name,
      labels: pool.labels,
      shared: pool.tenant === undefined,
      reuse: reusesRunners(pool),
      draining: pool.draining,
    }));
}

export async function viewPool(cell: Cell, pool: Pool): Promise<PoolView> {
  const fleet = (await readFleet(cell, pool.name))?.value;
  const provisions = [...provisionsOf(pool, false), ...provisionsOf(pool, true)];
  return {
    ...pool,
    reuse: reusesRunners(pool),
    declared: pool.declared === true,
    machines: fleet ? await countMachines(cell, pool.name) : { booting: 0, idle: 0, busy: 0 },
    queued: fleet?.queued ?? 0,
    warm: fleet?.warm ?? 0,
    breakers: tripped(provisions, fleet).map(([{ provider }, { kind, detail, until }]) => ({
      provider,
      cause: `${CAUSES[kind]}: ${detail}`,
      until,
    })),
  };
}

async function countMachines(cell: Cell, pool: string): Promise<PoolView['machines']> {
  const [spare, alive] = await Promise.all([readSpare(cell, pool), readAlive(cell, pool)]);
  const [booting, idle] = [
    sum(spare, ({ booting }) => booting.length),
    sum(spare, ({ idle }) => idle.length),
  ];
  return { booting, idle, busy: Math.max(0, sum([...alive.values()], (ids) => ids.length) - booting - idle) };
}

function tripped(provisions: Provision[], fleet: Fleet | undefined): [Provision, Breaker][] {
  return [...new Map(provisions.map((provision) => [sourceOf(provision), provision]))].flatMap(
    ([source, provision]): [Provision, Breaker][] => {
      const breaker = fleet?.breakers[source];
      return isTripped(breaker) ? [[provision, breaker]] : [];
    },
  );
}

/** Adds what the pool's autoscaler is doing. A provider's own words stay out: they are about the platform's account. */
export async function explainFleet(cell: Cell, queue: Pool, place: Explanation): Promise<Explanation> {
  const name = homeOf(queue.name);
  const fleet = queue.providers.length > 0 ? (await readFleet(cell, name))?.value : undefined;
  if (!fleet) return place;
  const retry = name !== queue.name;
  const provisions = provisionsOf(queue, retry);
  const failing = tripped(provisions, fleet);
  const next = provisions.find((provision) => !isTripped(fleet.breakers[sourceOf(provision)]));
  const booting = sum(await readSpare(cell, name), (cohort) =>
    cohort.retry === retry ? cohort.booting.length : 0,
  );

  const sentences = [place.message];
  if (retry) sentences.push('It lost a spot machine, so it waits for an on-demand one.');
  for (const [provision, { kind }] of failing)
    sentences.push(`Provider ${describe(provision)} ${CAUSES[kind]}.`);
  if (failing.length > 0) {
    const seconds = Math.ceil((Math.min(...failing.map(([, { until }]) => until)) - cell.clock.now()) / 1000);
    sentences.push(
      next
        ? `The pool has fallen back to ${describe(next)}.`
        : `The pool has no other, and tries again ${seconds > 0 ? `in ${seconds} s` : 'now'}.`,
    );
  }
  if (booting > 0) {
    const usually =
      fleet.bootMs === undefined ? '' : `, which takes about ${Math.ceil(fleet.bootMs / 1000)} s`;
    sentences.push(`${booting === 1 ? '1 machine is' : `${booting} machines are`} booting${usually}.`);
  }
  if (fleet.machines >= queue.max) sentences.push(`The pool is at its maximum of ${queue.max} machines.`);
  return { cause: failing.length > 0 ? 'provider' : place.cause, message: sentences.join(' ') };
}

function describe(provision: Provision): string {
  return provision.provider + (isSpot(provision) ? ' (spot)' : '');
}
