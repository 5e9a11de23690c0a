/** Caps, `max-parallel`, concurrency groups and pools' labels hold after every write. */

import type { PoolSpec } from '../scenario/scenario.ts';
import { groupKey, isLeased, nameOf, type SeenJob } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

export const caps: Invariant = ({ world, scenario, history }, fail) => {
  world.listen((fact) => {
    if (fact.kind !== 'job' || isLeased(fact.before) || !isLeased(fact.job.status)) return;
    const leased = history.jobsIn('running', 'cancelling');
    for (const { name, cap } of scenario.tenants) {
      const { length } = leased.filter(({ run }) => run.event.tenant === name);
      if (length > cap) fail(`${name} runs ${length} jobs, and its cap is ${cap}`);
    }
  });
};

export const maxParallel: Invariant = ({ world }, fail) => {
  world.listen((fact) => {
    if (fact.kind !== 'job' || fact.before) return;
    const { run, planned } = fact.job;
    const live = [...run.jobs.values()].filter(({ status }) => !status.conclusion);
    for (const { matrix } of planned.scopes) {
      if (!matrix) continue;
      const scopes = live
        .flatMap((job) => job.planned.scopes)
        .filter((scope) => scope.matrix?.name === matrix.name);
      const { size } = new Set(scopes.map(({ path }) => path));
      if (size > matrix.maxParallel) {
        fail(
          `${size} legs of ${matrix.name} in run ${run.id} are under way, and max-parallel is ${matrix.maxParallel}`,
        );
      }
    }
  });
};

/** A group's holders take turns: no two have jobs at once, and one that has handed over never comes back. */
export const groups: Invariant = ({ world }, fail) => {
  const turns = new Map<string, { holder: string; jobs: SeenJob[] }[]>();
  world.listen((fact) => {
    if (fact.kind !== 'job' || fact.before || fact.job.status.conclusion) return;
    const { job } = fact;
    for (const { path, groups } of job.planned.scopes) {
      for (const key of groups.map((group) => groupKey(job.run, group))) {
        const holder = `${job.run.id} ${path}`.trim();
        const earlier = turns.get(key) ?? [];
        const last = earlier.at(-1);
        if (last?.holder === holder) {
          last.jobs.push(job);
          continue;
        }
        const live = last?.jobs.find(({ status }) => !status.conclusion);
        if (live) fail(`${nameOf(job)} and ${nameOf(live)} overlap in group "${key}"`);
        if (earlier.some((turn) => turn.holder === holder))
          fail(`${last?.holder} cut into ${holder}'s group "${key}"`);
        turns.set(key, [...earlier, { holder, jobs: [job] }]);
      }
    }
  });
};

export function mayRun(pool: PoolSpec, { run, planned }: SeenJob): boolean {
  const admitted = pool.tenant === undefined || pool.tenant === run.event.tenant;
  const safe = run.event.fork === undefined || pool.machines !== undefined;
  return admitted && safe && planned.spec.labels.every((label) => pool.labels.includes(label));
}

export const routing: Invariant = ({ world, scenario, history }, fail) => {
  world.listen((fact) => {
    if (fact.kind !== 'claimed') return;
    const job = history.job(fact.hold.assignment.job);
    if (!scenario.pools.some((pool) => pool.name === fact.hold.pool && mayRun(pool, job))) {
      fail(`pool ${fact.hold.pool} got job ${nameOf(job)}, which is not for it`);
    }
  });
};
