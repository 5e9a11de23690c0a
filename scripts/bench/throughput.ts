/**
 * 2,000 jobs that log one line, as 500 runs of 4, from 10 tenants on 32 runners: from the first submission
 * until every result has been read through the API. The calls include the runners' and Lambda's polls.
 * The memory is the whole process's: handlers, runners, emulators and the recording.
 */

import type { Scenario } from './core/scenario.ts';
import { Recording, replay } from './rig/replay.ts';
import { Rig } from './rig/rig.ts';

const [RUNS, JOBS_PER_RUN, TENANTS, RUNNERS] = [500, 4, 10, 32];
const JOBS = RUNS * JOBS_PER_RUN;

export const scenario: Scenario = {
  targets: { callsPerJob: { atMost: 30 }, overFloor: { atLeast: 0.6 }, peakMemoryMb: { atMost: 512 } },
  async run() {
    const { config, setUp, calls, seconds, peakMemoryMb } = await runJobs();
    const floorSeconds = await replay(config, setUp, calls, RUNNERS);
    return {
      callsPerJob: calls.length / JOBS,
      overFloor: floorSeconds / seconds,
      jobsPerSecond: JOBS / seconds,
      floorJobsPerSecond: JOBS / floorSeconds,
      peakMemoryMb,
    };
  },
};

async function runJobs() {
  let recording = new Recording();
  await using rig = await Rig.start({}, (call) => recording.add(call));
  rig.meter.billing = false;
  const tenants = await rig.addTenants(TENANTS);
  await rig.addRunners(RUNNERS);
  const setUp = recording.calls();
  recording = new Recording();

  const start = performance.now();
  const submitted = await rig.submitMany(tenants, RUNS, JOBS_PER_RUN);
  await rig.ended(JOBS);
  await rig.results(submitted);
  const seconds = (performance.now() - start) / 1000;
  const peakMemoryMb = process.resourceUsage().maxRSS / 1024;
  return { config: rig.stack.config, setUp, calls: recording.calls(), seconds, peakMemoryMb };
}
