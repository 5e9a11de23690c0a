/** What a job costs in calls and capacity units when the cell holds ten times as much. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from './core/scenario.ts';
import { Rig } from './rig/rig.ts';

export const scenario: Scenario = {
  targets: { tenfoldRatio: { atMost: 1.2 } },
  async run() {
    const [few, many] = [await costPerJob(10, 30, 10), await costPerJob(100, 300, 10)];
    const [narrow, wide] = [await costPerJob(1, 20, 25), await costPerJob(1, 20, 250)];
    const ratios = {
      backlogCallsRatio: many.calls / few.calls,
      backlogReadUnitsRatio: many.readUnits / few.readUnits,
      backlogWriteUnitsRatio: many.writeUnits / few.writeUnits,
      matrixCallsRatio: wide.calls / narrow.calls,
      matrixReadUnitsRatio: wide.readUnits / narrow.readUnits,
      matrixWriteUnitsRatio: wide.writeUnits / narrow.writeUnits,
    };
    return {
      tenfoldRatio: Math.max(...Object.values(ratios)),
      ...ratios,
      callsPerJob: many.calls,
      readUnitsPerJob: many.readUnits,
      writeUnitsPerJob: many.writeUnits,
    };
  },
};

/** The whole backlog is queued before the 32 runners come. */
async function costPerJob(tenants: number, runs: number, jobsPerRun: number) {
  const jobs = runs * jobsPerRun;
  const queued = new Set<string>();
  await using rig = await Rig.start({}, ({ input }) => {
    const key = input.Item?.pk?.S;
    if (key?.startsWith('job#')) queued.add(key);
  });
  const owners = await rig.addTenants(tenants);
  rig.meter.reset();

  const submitted = await rig.submitMany(owners, runs, jobsPerRun);
  while (queued.size < jobs) await sleep(50);
  await rig.addRunners(32);
  await rig.ended(jobs);
  await rig.results(submitted);
  const { readUnits, writeUnits } = rig.meter.totals;
  return { calls: rig.meter.count() / jobs, readUnits: readUnits / jobs, writeUnits: writeUnits / jobs };
}
