/** A pool's recent looks, as a chart wants them. Pure. */
import type { PoolShares } from '../../protocol/ci/pools.ts';
import { sum } from '../../protocol/core/numbers.ts';

export interface Sample {
  at: number;
  pools: PoolShares[];
}

/** Each tenant's part of the pool's running jobs, from 0 to 1. */
export interface Point {
  at: number;
  shares: Map<string, { running: number; due: number }>;
}

/** One job more or less is a large part of a small pool, so a single look says little. */
export const AVERAGED_MS = 30_000;

export function pointsOf(samples: Sample[], name: string): Point[] {
  return samples.map(({ at }) => {
    const looks = samples
      .filter((sample) => sample.at <= at && sample.at > at - AVERAGED_MS)
      .flatMap(({ pools }) => pools.filter(({ pool }) => pool === name));
    const all = Math.max(
      1,
      sum(looks, ({ running }) => running),
    );
    const shares: Point['shares'] = new Map();
    for (const { tenant, running, due } of looks.flatMap(({ tenants }) => tenants)) {
      const sum = shares.get(tenant) ?? { running: 0, due: 0 };
      shares.set(tenant, { running: sum.running + running / all, due: sum.due + due / all });
    }
    return { at, shares };
  });
}

/** By name, so that each keeps its colour. */
export function busiestOf(points: Point[], most: number): string[] {
  const load = new Map<string, number>();
  for (const [tenant, { running, due }] of points.flatMap(({ shares }) => [...shares])) {
    load.set(tenant, (load.get(tenant) ?? 0) + running + due);
  }
  return [...load]
    .sort(([, a], [, b]) => b - a)
    .slice(0, most)
    .map(([tenant]) => tenant)
    .sort();
}
