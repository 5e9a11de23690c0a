/**
 * A flood beside nine quiet tenants, three weights with very unequal jobs, and two backlogs of equal jobs beside a
 * tenant that sends one job at a time.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { shardOf } from '../../cells/platform/runtime/ids.ts';
import { type Figures, percentile, type Scenario, total } from './core/scenario.ts';
import { Rig, type Submitted, type Tenant, type Work } from './rig/rig.ts';

export const scenario: Scenario = {
  targets: {
    quietWaitOverFifo: { atMost: 0.05 },
    shareError: { atMost: 0.05 },
    trickleShareError: { atMost: 0.02 },
  },
  async run() {
    const waits = await flood();
    const heavyShortError = await shareError([15_000, 1500, 150]);
    const heavyLongError = await shareError([150, 1500, 15_000]);
    return {
      ...waits,
      shareError: Math.max(heavyShortError, heavyLongError),
      heavyShortError,
      heavyLongError,
      ...(await besideTrickle()),
    };
  },
};

const FLOOD = { runs: 20, jobsPerRun: 250, runners: 32, jobMs: 100, trickleMs: 250 };

/**
 * One tenant submits 5,000 jobs at once. From then until they have all started, the nine others take turns
 * to submit one job. A wait runs from submission to claim, so it includes intake and the orchestrator.
 * First come, first served is this very run's claims, handed out in the order of submission.
 */
async function flood(): Promise<Figures> {
  await using rig = await Rig.start();
  const [loud, quiet] = [await rig.addTenant(), await rig.addTenants(9)];
  await rig.addRunners(
    FLOOD.runners,
    lasting(() => FLOOD.jobMs),
  );

  const floodJobs = FLOOD.runs * FLOOD.jobsPerRun;
  const submitted = await rig.submitMany([loud], FLOOD.runs, FLOOD.jobsPerRun);
  const trickle: Submitted[] = [];
  while (rig.stints.length < floodJobs) {
    for (const tenant of quiet) {
      trickle.push(await rig.submit(tenant, 1));
      await sleep(FLOOD.trickleMs);
    }
  }
  await rig.ended(floodJobs + trickle.length);
  await rig.results([...submitted, ...trickle]);

  const claimedAt = new Map(rig.stints.map(({ event, startedAt }) => [event, startedAt]));
  const waits = trickle.map(({ event, at }) => (claimedAt.get(event) ?? NaN) - at);
  const fifoWaits = trickle.map(({ at }, n) => (rig.stints[floodJobs + n]?.startedAt ?? NaN) - at);
  const [quietWaitP95Ms, fifoWaitP95Ms] = [percentile(waits, 95), percentile(fifoWaits, 95)];
  return {
    quietWaitOverFifo: quietWaitP95Ms / fifoWaitP95Ms,
    quietWaitP95Ms,
    quietWaitP50Ms: percentile(waits, 50),
    fifoWaitP95Ms,
  };
}

/** 12 runners, which the weights do not divide. */
const SHARES = { weights: [1, 2, 4], runners: 12, measureMs: 90_000 };

/** The furthest that a tenant's part of the runners' time is from its due, with all three always backlogged. */
async function shareError(jobMs: number[]): Promise<number> {
  await using rig = await Rig.start();
  const { weights, runners, measureMs } = SHARES;
  const owners = new Map<string, { tenant: Tenant; ms: number }>();
  const tenants: { tenant: Tenant; due: number }[] = [];
  for (const [index, weight] of weights.entries()) {
    const [tenant, ms = 0, due] = [await rig.addTenant({ weight }), jobMs[index], weight / total(weights)];
    tenants.push({ tenant, due });
    // Half as much again as its due can get through.
    const runs = Math.ceil((1.5 * due * runners * measureMs) / ms / 250);
    for (const { event } of await rig.submitMany([tenant], runs, 250)) owners.set(event, { tenant, ms });
  }
  await rig.addRunners(
    runners,
    lasting((event) => owners.get(event)?.ms ?? NaN),
  );

  const from = performance.now();
  await sleep(measureMs);
  const to = performance.now();
  const timeOf = (tenant: Tenant) =>
    runnerTime(rig, (event) => owners.get(event)?.tenant === tenant, from, to);
  const all = total(tenants.map(({ tenant }) => timeOf(tenant)));
  return Math.max(...tenants.map(({ tenant, due }) => Math.abs(timeOf(tenant) / all - due)));
}

const TRICKLE = { runners: 8, jobMs: 1000, measureMs: 60_000 };

/**
 * Weights 3 and 1, both backlogged, while a third tenant sends its next job as soon as its last has ended. Jobs of
 * one length end in step, so offers are claimed just as the scheduler reconsiders them.
 */
export async function besideTrickle(): Promise<Figures> {
  await using rig = await Rig.start();
  const { runners, jobMs, measureMs } = TRICKLE;
  const backlog = async (weight: number, runs: number) => {
    const submitted = await rig.submitMany([await rig.addTenant({ weight })], runs, 250);
    return (event: string) => submitted.some((each) => each.event === event);
  };
  const [isHeavy, isLight, third] = [await backlog(3, 2), await backlog(1, 1), await rig.addTenant()];
  await rig.addRunners(runners, async ({ log }) => {
    log.write({ step: 1, at: Date.now(), text: 'hello' });
    await sleep(jobMs);
  });

  const from = performance.now();
  while (performance.now() < from + measureMs) await rig.results([await rig.submit(third, 1)]);
  const to = performance.now();
  const [heavy, light] = [runnerTime(rig, isHeavy, from, to), runnerTime(rig, isLight, from, to)];
  return { trickleShareError: Math.abs(heavy / (heavy + light) - 3 / 4), trickleShareRatio: heavy / light };
}

function runnerTime(rig: Rig, counts: (event: string) => boolean, from: number, to: number): number {
  return total(
    rig.stints
      .filter(({ event }) => counts(event))
      .map(({ startedAt, endedAt = to }) => Math.max(0, Math.min(endedAt, to) - Math.max(startedAt, from))),
  );
}

/** Jobs take from half to one and a half times their mean, so that they do not end in step. */
function lasting(meanMs: (event: string) => number): Work {
  return async ({ assignment, log, cancel }, event) => {
    log.write({ step: 1, at: Date.now(), text: 'hello' });
    const ms = meanMs(event) * (0.5 + shardOf(assignment.job, 1000) / 1000);
    await sleep(ms, undefined, { signal: cancel }).catch(() => {});
  };
}
