/**
 * What the control plane costs for a job of 300 s with a 200 KB log, at us-east-1 list prices.
 *
 * The jobs run with every interval of the cell shortened alike, so each makes the calls of a full-length
 * one. They start far more slowly than in a full cell, where scheduler passes and sweeps serve more jobs
 * each, so the figure errs on the high side.
 */
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Settings } from '../../cells/platform/config/config.ts';
import { BUCKETS, RETENTION_DAYS } from '../../cells/platform/config/topology.ts';
import { type Figures, range, type Scenario, total } from './core/scenario.ts';
import { billFor, PRICE, usageOf } from './rig/bill.ts';
import { Rig, type Work } from './rig/rig.ts';

const [JOB_MS, LOG_BYTES, SPEED_UP] = [300_000, 200_000, 10];
const [RUNS, JOBS_PER_RUN] = [30, 4];
const JOBS = RUNS * JOBS_PER_RUN;

/** Assumed. */
const TABLE_BYTES_PER_JOB = 1200;

export const scenario: Scenario = {
  targets: { usdPerMillionJobs: { atMost: 150 }, hottestItemWritesPerSecond: { atMost: 500 } },
  run: async () => ({ ...(await priceOfAJob()), ...(await hottestItem()) }),
};

async function priceOfAJob(): Promise<Figures> {
  const { leaseMs, heartbeatMs, flushMs, followUpMs } = Settings.parse({});
  const shortened = Object.entries({ leaseMs, heartbeatMs, flushMs, followUpMs }).map(([name, ms]) => [
    name,
    ms / SPEED_UP,
  ]);
  let chunkBytes = 0;
  await using rig = await Rig.start({ ...Object.fromEntries(shortened), sweepSeconds: 1 }, ({ input }) => {
    if (typeof input.Key === 'string' && /\/\d+\.gz$/.test(input.Key)) chunkBytes += input.Body?.length ?? 0;
  });
  const tenants = await rig.addTenants(10);
  await rig.addRunners(JOBS, writeLog);
  rig.meter.reset();
  rig.invocations.clear();
  const submitted = [];
  for (const tenant of range(RUNS).flatMap((n) => tenants[n % tenants.length] ?? [])) {
    submitted.push(await rig.submit(tenant, JOBS_PER_RUN));
    await sleep(200);
  }
  await rig.ended(JOBS);
  await rig.results(submitted);

  const { meter } = rig;
  // The last call of a log's compaction.
  while (meter.count(/^keeper dynamodb DeleteItem/) < JOBS) await sleep(50);
  const usage = usageOf(rig);
  // Compaction has deleted the chunks.
  const storedBytes = meter.totals.storedBytes - chunkBytes;
  const keptMonths = (BUCKETS.logs.expiry[0]?.days ?? NaN) / 30;
  const usd = {
    ...billFor(usage),
    usdStorage:
      storedBytes * keptMonths * PRICE.s3ByteMonth +
      JOBS * TABLE_BYTES_PER_JOB * (RETENTION_DAYS / 30) * PRICE.tableByteMonth,
  };
  const perJob = (figures: Figures, suffix = '') =>
    Object.fromEntries(Object.entries(figures).map(([name, value]) => [name + suffix, value / JOBS]));
  return {
    usdPerMillionJobs: total(Object.values(usd)) / JOBS,
    ...perJob(usd),
    ...perJob({ ...usage, storedBytes }, 'PerJob'),
    localLambdaMsPerJob: total([...rig.invocations.values()].map(({ ms }) => ms)) / JOBS,
  };
}

/** Spread evenly over the job. A third of each line is a hash, so that it shrinks no better than a real log. */
const writeLog: Work = async ({ assignment, log }) => {
  const WRITES = 100;
  const start = performance.now();
  for (const write of range(WRITES)) {
    const lines = range(LOG_BYTES / WRITES / 100).map((line) => {
      const hash = createHash('md5').update(`${assignment.job} ${write} ${line}`).digest('hex');
      return `compiled src/module-${write}/part-${line}.ts to ${hash}`.padEnd(99, ' .');
    });
    log.write({ step: 1, at: Date.now(), text: lines.join('\n') });
    await sleep(start + ((write + 1) * JOB_MS) / SPEED_UP / WRITES - performance.now());
  }
};

/** The worst case: every start is one tenant's, in one repository and one pool, as fast as the emulators go. */
async function hottestItem(): Promise<Figures> {
  await using rig = await Rig.start();
  const tenants = await rig.addTenants(1);
  await rig.addRunners(32);
  rig.meter.reset();
  const submitted = await rig.submitMany(tenants, 250, JOBS_PER_RUN);
  await rig.ended(250 * JOBS_PER_RUN);
  await rig.results(submitted);
  return {
    hottestItemWritesPerSecond: (100 * Math.max(...rig.meter.writeUnitsByItem.values())) / rig.stints.length,
  };
}
