/** Real runner processes, started and ended by the real autoscaler. */
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { expect, onTestFinished, test } from 'vitest';
import { ProcessProvider } from '../../local/process-provider.ts';
import { putPool } from '../../protocol/admin/admin.ts';
import { listPools } from '../../protocol/ci/pools.ts';
import { bundleCli, DIST } from '../../scripts/bundle.ts';
import { matrixOf, workflow } from '../cells/fixtures.ts';
import { isAlive } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, until } from '../support/stack.ts';

const [JOBS, MAX] = [100, 8];

test('the local provider goes from zero through a burst and back, with no runner used twice and none left', {
  timeout: 600_000,
}, async () => {
  await bundleCli();
  const folder = scratch();
  const workDir = join(folder, 'machines');
  mkdirSync(workDir);
  const [started, complaints]: string[][] = [[], []];
  let provider: ProcessProvider;
  let most = 0;
  const stack = await startTestStack({
    settings: { followUpMs: 15_000, leaseMs: 60_000 },
    providers(url) {
      provider = new ProcessProvider(url, {
        ...{ workDir, stateDir: join(folder, 'state'), program: [join(DIST, 'cli/machine.js')] },
        env: { PATH: process.env.PATH, HOME: folder },
        async onEvent(runner, { type }) {
          if (type === 'started') started.push(runner);
          const { length } = await provider.list('burst');
          most = Math.max(most, length);
        },
        onComplaint: (_, line) => complaints.push(line),
      });
      return { local: provider };
    },
  });
  onTestFinished(async () => {
    await provider.stop();
    await stack.stop();
  });
  const tenant = await stack.addTenant();
  const pool = { name: 'burst', labels: ['ubuntu-*'], max: MAX, warmMinutes: 0.02 };
  await stack.admin.call(putPool, { ...pool, providers: [{ provider: 'local' }] });
  const machines = async () => (await stack.admin.call(listPools, {})).pools[0].machines;
  expect(await machines()).toEqual({ booting: 0, idle: 0, busy: 0 });

  const seen = join(folder, 'seen');
  const steps = [{ run: `echo "$PPID $RUNNER_NAME" >> '${seen}'` }];
  const run = await tenant.start(workflow({ a: { ...matrixOf(JOBS), steps } }));
  for (const jobs of [20, 40, 60, 80]) await until(() => started.length >= jobs);
  const { conclusion, jobs } = await tenant.waitForRun(run);
  expect([conclusion, jobs.filter(({ attempts }) => attempts === 1).length]).toEqual(['success', JOBS]);

  const runners = readFileSync(seen, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split(' '));
  expect(runners.map(([, name]) => name).sort()).toEqual([...new Set(started)].sort());
  expect(runners).toHaveLength(JOBS);
  expect(most).toBeGreaterThan(1);
  expect(most).toBeLessThanOrEqual(MAX);

  await until(machines, (counts) => Object.values(counts).every((count) => count === 0));
  const traces = async () => {
    const { Items } = await stack.clients.dynamodb.send(new ScanCommand({ TableName: stack.config.table }));
    return Items.filter(({ pk, expiresAt }) => /^(machine#|fleet#burst#)/.test(pk.S) && !expiresAt);
  };
  await until(traces, ({ length }) => length === 0);
  expect(await provider.list('burst')).toEqual([]);
  expect(runners.filter(([pid]) => isAlive(Number(pid)))).toEqual([]);
  expect([readdirSync(workDir), complaints, stack.logs.filter(({ level }) => level !== 'INFO')]).toEqual([
    [],
    [],
    [],
  ]);
});
