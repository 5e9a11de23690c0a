/**
 * One job at a time, with a runner waiting: from the start of the write that queues the job until the
 * runner has its assignment. Bare UpdateItem calls are timed between the jobs.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { percentile, range, type Scenario } from './core/scenario.ts';
import { Rig } from './rig/rig.ts';

const WARM_UP = 100;
const SAMPLES = 300;
/** Long enough for the cell to finish with the job before. */
const QUIET_MS = 60;

export const scenario: Scenario = {
  targets: { p50OverBareCall: { atMost: 30 } },
  async run() {
    const queuedAt: number[] = [];
    await using rig = await Rig.start({}, ({ by, command, input }) => {
      if (by === 'orchestrator' && command === 'PutItem' && input.Item?.pk?.S?.startsWith('job#')) {
        queuedAt.push(performance.now());
      }
    });
    rig.meter.billing = false;
    const tenant = await rig.addTenant();
    await rig.addRunners(1);

    const waits: number[] = [];
    const bareCalls: number[] = [];
    for (const n of range(WARM_UP + SAMPLES)) {
      await rig.submit(tenant, 1);
      await rig.ended(n + 1);
      await sleep(QUIET_MS);
      waits.push((rig.stints[n]?.startedAt ?? NaN) - (queuedAt[n] ?? NaN));
      for (const _ of range(5)) bareCalls.push(await timeBareCall(rig));
    }
    if (queuedAt.length !== waits.length) throw new Error('a job was queued twice');

    const p50Ms = percentile(waits.slice(WARM_UP), 50);
    const bareCallMs = percentile(bareCalls.slice(5 * WARM_UP), 50);
    return {
      p50OverBareCall: p50Ms / bareCallMs,
      p50Ms,
      p99Ms: percentile(waits.slice(WARM_UP), 99),
      bareCallMs,
    };
  },
};

async function timeBareCall({ stack }: Rig): Promise<number> {
  const start = performance.now();
  await stack.clients.dynamodb.send(
    new UpdateItemCommand({
      TableName: stack.config.table,
      Key: { pk: { S: 'bare' }, sk: { S: '-' } },
      UpdateExpression: 'ADD tally :one',
      ExpressionAttributeValues: { ':one': { N: '1' } },
    }),
  );
  return performance.now() - start;
}
