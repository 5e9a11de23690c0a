/**
 * 2,000 jobs that log one line, as 500 runs of 4, from 10 tenants on 32 runners: from the first submission
 * until every result has been read through the API. The calls include the runners' and Lambda's polls.
 * The memory is the whole process's: handlers, runners, emulators and the recording.
 */
import { record, replay } from './replay.ts';
import { Rig } from './rig.ts';
import type { Scenario } from './scenario.ts';

const [RUNS, JOBS_PER_RUN, TENANTS, RUNNERS] = [500, 4, 10, 32];
const JOBS = RUNS * JOBS_PER_RUN;

export const scenario: Scenario = {
  targets: { callsPerJob: { atMost: 30 }, overFloor: { atLeast: 0.6 }, peakMemoryMb: { atMost: 512 } },
  async run() {
    const { config, setUp, calls, seconds } = await runJobs();
    const peakMemoryMb = process.resourceUsage().maxRSS / 1024;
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
  const recorded: Buffer[] = [];
  await using rig = await Rig.start({}, (call) => recorded.push(record(call)));
  const tenants = await rig.addTenants(TENANTS);
  await rig.addRunners(RUNNERS);
  const setUp = recorded.splice(0);

  const start = performance.now();
  const submitted = await rig.submitMany(tenants, RUNS, JOBS_PER_RUN);
  await rig.ended(JOBS);
  await rig.results(submitted);
  const seconds = (performance.now() - start) / 1000;
  if (process.env.WAGGLE_DEBUG)
    console.error(
      [...rig.meter.calls]
        .sort()
        .map(([name, count]) => `${name} ${count / JOBS}`)
        .join('\n'),
    );
  return { config: rig.stack.config, setUp, calls: recorded.splice(0), seconds };
}
