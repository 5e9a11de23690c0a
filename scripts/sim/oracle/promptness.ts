/** No runner idles for long beside a job that it could run while no fault acts, or ever spins on one that it cannot. */
import { TURN_MS } from '../../../cells/ci/scheduler/loans.ts';
import { Offer } from '../../../cells/ci/scheduler/ready-queue.ts';
import { SECOND } from '../core/timeline.ts';
import { MOVER } from '../scenario/scenario.ts';
import type { Stage } from '../workload/stage.ts';
import { nameOf } from '../world/history.ts';
import type { Invariant } from './invariant.ts';
import { mayRun } from './limits.ts';
import { homesOf, SYNC_MS } from './moves.ts';

/** What a fault leaves, the sweeper mends: a slot's audit, and then one more follow-up, is the longest that takes. */
export function isCalm({ world, scenario: { settings } }: Stage): boolean {
  const recoveryMs = 3 * settings.followUpMs + 2 * settings.sweepSeconds * SECOND;
  return world.timeline.now >= world.faults.actingUntil + recoveryMs;
}

export const promptness: Invariant = (stage, fail) => {
  const { world, scenario, history } = stage;
  const { spillAfterMs, sweepSeconds } = scenario.settings;
  /** A wake-up takes no time to speak of. A job spills to a pool with more labels at the tick after its wait. */
  const patienceMs = { closest: 2 * SECOND, other: spillAfterMs + (sweepSeconds + 2) * SECOND };

  const homeOf = homesOf(world);
  const idle = new Map<string, string>();
  let waits = new Map<string, number>();

  world.listen((fact) => {
    if (fact.kind === 'polling') {
      if (fact.idle) idle.set(fact.runner, `${fact.cell} ${fact.pool}`);
      else idle.delete(fact.runner);
      // A pool that starts jobs is not idling, whatever its runners do at each full second.
      if (!fact.idle) for (const key of waits.keys()) if (key.startsWith(`${fact.pool} `)) waits.delete(key);
    }
    if (fact.kind !== 'second') return;
    const { now } = world.timeline;
    const earlier = waits;
    waits = new Map();
    if (!isCalm(stage)) return;

    const leased = Map.groupBy(history.jobsIn('running', 'cancelling'), ({ run }) => run.event.tenant);
    const hasRoom = (tenant: string) =>
      scenario.tenants.some(({ name, cap }) => name === tenant && (leased.get(name)?.length ?? 0) < cap);
    const idlePools = new Set(idle.values());
    const queued = history.jobsIn('queued');
    for (const job of queued.filter(({ run }) => hasRoom(run.event.tenant))) {
      const moving = stage.cells.length > 1 && job.run.event.tenant === MOVER;
      const contested =
        moving && queued.some(({ run }) => run.event.tenant === MOVER && homeOf(run) !== homeOf(job.run));
      // The other cell may keep a slot or two for its own queue, but never the last for more than a turn.
      if (contested && leased.has(MOVER)) continue;
      const forSlotMs = (moving ? SYNC_MS : 0) + (contested ? TURN_MS : 0);
      const able = scenario.pools.filter(
        (pool) => mayRun(pool, job) && mayRun({ ...pool, ...pool.narrows }, job),
      );
      for (const { name, labels } of able.filter(({ name }) => idlePools.has(`${homeOf(job.run)} ${name}`))) {
        const key = `${name} ${job.id} ${job.status.epoch} ${leased.get(job.run.event.tenant)?.map(({ id }) => id)}`;
        const since = earlier.get(key) ?? now;
        const closest = able.every((pool) => pool.labels.length >= labels.length);
        waits.set(key, since);
        if (now - since <= patienceMs[closest ? 'closest' : 'other'] + forSlotMs) continue;
        fail(`a runner of ${name} has idled for ${(now - since) / SECOND} s while job ${nameOf(job)} waits`);
        waits.set(key, Infinity);
      }
    }
  });
};

/**
 * A tenant at its cap can lose a few races for its last slot, but a pool never makes offer after offer of one job.
 * Copies of one offer, which faults leave on the ready queue, count once: each is deleted when it is refused.
 */
export const noSpinning: Invariant = ({ world }, fail) => {
  const [most, withinMs] = [10, 2 * SECOND];
  const refusals = new Map<string, Map<string, number>>();
  world.listen((fact) => {
    if (fact.kind !== 'refused') return;
    const { now } = world.timeline;
    const { id, ticket } = Offer.parse(JSON.parse(fact.offer));
    const key = `job ${ticket.job} in pool ${fact.pool}`;
    const recent = new Map([...(refusals.get(key) ?? [])].filter(([, at]) => now - at < withinMs)).set(
      id,
      now,
    );
    refusals.set(key, recent);
    if (recent.size > most) fail(`${key} was offered and refused ${recent.size} times in ${withinMs} ms`);
  });
};
