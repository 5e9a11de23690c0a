/**
 * The real autoscaler policy over a simulated day of 10 million jobs, with and without its warm pool, and again on a
 * rough day and on one that it was not tuned on. It is seeded, so it gives the same figures and rewrites docs/ with the same plots.
 */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Dice } from '../sim/core/dice.ts';
import { type Figures, range, type Scenario, total } from './core/scenario.ts';
import { plot } from './warm-pool/plot.ts';
import { runPool, Tally } from './warm-pool/pool.ts';
import {
  arrivalsOf,
  DAY,
  heldOutDay,
  LABELS,
  roughDay,
  type Traffic,
  targetDay,
} from './warm-pool/traffic.ts';

const STATIC_SPARE_MACHINES = 14_000;
const UNBOUNDED = { min: 0, max: Number.MAX_SAFE_INTEGER };

export const scenario: Scenario = {
  targets: {
    p50WaitSeconds: { atMost: 1 },
    p95WaitSeconds: { atMost: 10 },
    idleOverStatic: { atMost: 0.25 },
  },
  async run() {
    return {
      ...(await runDay(targetDay(), 'warm-pool.svg')),
      ...prefixed('rough', await runDay(roughDay(), 'warm-pool-rough.svg')),
      ...prefixed('heldOut', await runDay(heldOutDay(), 'warm-pool-held-out.svg')),
    };
  },
};

async function runDay(traffic: Traffic, plotName: string): Promise<Figures> {
  const labels = range(LABELS).map((label) => arrivalsOf(traffic, label, new Dice(label)));
  const [warm, reactive] = [new Tally(), new Tally()];
  for (const [label, arrivals] of labels.entries()) {
    runPool(UNBOUNDED, arrivals, traffic, new Dice(LABELS + label), warm);
    runPool({ ...UNBOUNDED, warmForMs: 0 }, arrivals, traffic, new Dice(LABELS + label), reactive);
  }

  const arrived = byMinute(range(DAY).map((second) => total(labels.map((jobs) => jobs[second] ?? 0))));
  const both = (of: 'queued' | 'idle') => [
    { name: 'reactive', colour: '#d55e00', values: byMinute(reactive[of]) },
    { name: 'warm pool', colour: '#0072b2', values: byMinute(warm[of]) },
  ];
  await writeFile(
    join(import.meta.dirname, '../../docs', plotName),
    plot([
      { title: 'Jobs arriving, a second', lines: [{ name: 'all labels', colour: '#555', values: arrived }] },
      { title: 'Jobs waiting for a machine', lines: both('queued') },
      { title: 'Machines ready but idle', lines: both('idle') },
    ]),
  );

  const jobs = total(warm.waits);
  return {
    ...outcome(warm),
    ...prefixed('reactive', outcome(reactive)),
    meanJobsPerSecond: jobs / DAY,
    peakJobsPerSecond: traffic.rates.reduce((most, rate) => Math.max(most, rate)),
    peakLaunchesPerSecond: Math.max(...byMinute(warm.launched)),
    unusedLaunchShare: warm.retired / total(warm.launched),
    historyBytes: warm.historyBytes,
  };
}

function outcome({ waits, idle }: Tally): Figures {
  const jobs = total(waits);
  const percentile = (rank: number) => {
    let counted = 0;
    return waits.findIndex((count) => {
      counted += count;
      return counted >= (jobs * rank) / 100;
    });
  };
  return {
    p50WaitSeconds: percentile(50),
    p95WaitSeconds: percentile(95),
    p99WaitSeconds: percentile(99),
    waitedShare: 1 - (waits[0] ?? 0) / jobs,
    idleOverStatic: total(idle) / (STATIC_SPARE_MACHINES * DAY),
  };
}

/** Each minute's mean. */
function byMinute(bySecond: Float64Array | number[]): number[] {
  return range(DAY / 60).map((minute) => total(bySecond.slice(minute * 60, (minute + 1) * 60)) / 60);
}

function prefixed(prefix: string, figures: Figures): Figures {
  const renamed = (name: string) => prefix + name.charAt(0).toUpperCase() + name.slice(1);
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [renamed(name), value]));
}
