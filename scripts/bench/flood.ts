/**
 * 1,500 cache lookups, 40 at a time, from a thread of their own, while another tenant's job sends a heartbeat ten times
 * a second. First they come from 40 jobs, so that no limit applies. Then they come from one job through our client,
 * which obeys `Retry-After`, and last from one job that repeats a refused call at once.
 */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { lightFetch } from '../../local/host/light-fetch.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { Client } from '../../protocol/client/client.ts';
import { HOUR_MS } from '../../protocol/core/time.ts';
import { percentile, range, type Scenario } from './core/scenario.ts';
import type { Flood } from './programs/flood-caller.ts';
import { Rig } from './rig/rig.ts';

const [CALLS, AT_ONCE, HEARTBEAT_MS] = [1500, 40, 100];

export const scenario: Scenario = {
  targets: { obeyingOverQuiet: { atMost: 2 }, ignoringOverQuiet: { atMost: 2 } },
  async run() {
    const unlimited = await measure(AT_ONCE, true);
    const obeying = await measure(1, true);
    const ignoring = await measure(1, false);
    return Object.fromEntries(
      Object.entries({ unlimited, obeying, ignoring }).flatMap(([name, figures]) =>
        Object.entries(figures).map(([figure, value]) => [name + figure, value]),
      ),
    );
  },
};

async function measure(jobs: number, obeys: boolean) {
  // Nobody renews the leases of the jobs that flood.
  await using rig = await Rig.start({ leaseMs: HOUR_MS });
  rig.meter.billing = false;
  const { url } = rig.stack;
  const [bystander] = await rig.claim(await rig.addTenant(), 1);
  const victim = new Client({ url, token: bystander?.leaseToken, fetch: lightFetch });
  const tokens = (await rig.claim(await rig.addTenant(), jobs)).map(({ jobToken }) => jobToken);

  /** A slow one counts once for each interval that it spans, so that slow spells weigh as much as they last. */
  async function heartbeatsUntil(end: Promise<unknown>): Promise<number[]> {
    const samples: number[] = [];
    const over = end.then(() => true);
    for (let restMs = 0; !(await Promise.race([over, sleep(restMs, false)])); ) {
      const sentAt = performance.now();
      await victim.call(heartbeat, {});
      const ms = performance.now() - sentAt;
      samples.push(...range(Math.ceil(ms / HEARTBEAT_MS)).map(() => ms));
      restMs = HEARTBEAT_MS - (ms % HEARTBEAT_MS);
    }
    return samples;
  }

  const quiet = await heartbeatsUntil(sleep(5000));
  const workerData: Flood = { url, tokens, calls: CALLS, atOnce: AT_ONCE, obeys };
  const worker = new Worker(new URL('programs/flood-caller.ts', import.meta.url), { workerData });
  await once(worker, 'message');
  const [from, ended] = [performance.now(), once(worker, 'message')];
  const flooded = await heartbeatsUntil(ended);
  const [refusals] = await ended;
  const seconds = (performance.now() - from) / 1000;
  await worker.terminate();
  return {
    OverQuiet: percentile(flooded, 50) / percentile(quiet, 50),
    QuietP50Ms: percentile(quiet, 50),
    P50Ms: percentile(flooded, 50),
    P95Ms: percentile(flooded, 95),
    Seconds: seconds,
    Refusals: Number(refusals),
  };
}
