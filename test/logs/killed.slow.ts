/** A real runner's process is killed, in a cell that has AWS's pace and no viewer. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../cells/config.ts';
import { listLogSteps } from '../../protocol/logs.ts';
import { bundleMachine } from '../../scripts/bundle.ts';
import { stepsOf } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, until } from '../support/stack.ts';

test("the watchdog sends all that a killed runner's steps had printed, masked, and the job is queued again", async () => {
  const folder = scratch();
  const { heartbeatMs, flushMs } = Settings.parse({});
  // No lapse can be what ends the attempt.
  await using stack = await startTestStack({ settings: { heartbeatMs, flushMs, leaseMs: 3_600_000 } });
  const [tenant, pool] = await Promise.all([
    stack.addTenant(),
    stack.addPool({ reuse: false }),
    bundleMachine(folder),
  ]);
  const ready = join(folder, 'ready');
  const steps = [
    // More than a chunk, so that the cell has the start of the log already.
    { name: 'Flood', run: 'seq 300000' },
    { name: 'Finished', run: 'seq -f "line %g" 50; echo "key $KEY"', env: { KEY: '${{ secrets.KEY }}' } },
    { name: 'Under way', run: `touch ${ready}; sleep 600` },
  ];
  const run = await tenant.start(stepsOf(steps), { secrets: { KEY: 'hunter2-hunter2' } });
  const runner = spawn(process.execPath, [join(folder, 'index.mjs')], {
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      WAGGLE_URL: stack.url,
      WAGGLE_MACHINE_TOKEN: pool.token,
      WAGGLE_MACHINE_DIR: folder,
    },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => void runner.kill('SIGKILL'));
  let complaints = '';
  runner.stderr.on('data', (bytes) => (complaints += bytes));
  await until(() => existsSync(ready));
  runner.kill('SIGKILL');
  await once(runner, 'close');
  expect(complaints).toBe('');

  const { jobs } = await tenant.waitForRun(run, () => true);
  expect(jobs).toMatchObject([{ state: 'queued', attempts: 1 }]);
  const log = await tenant.log(jobs[0].id, 1);
  expect(log.match(/^\d+$/gm).length).toBe(300_000);
  expect(log.match(/^line \d+$/gm).length).toBe(50);
  expect(log.slice(-1000)).toMatch(/\nkey \*\*\*\nsuccess\nUnder way\n.*\nThe runner was lost[^\n]*$/s);
  const index = await until(() => tenant.client.call(listLogSteps, { job: jobs[0].id }).catch(() => {}));
  expect(index.steps.map(({ conclusion }) => conclusion)).toEqual([
    'success',
    'success',
    'success',
    undefined,
  ]);
  expect(readdirSync(join(folder, 'work')).filter((name) => name.startsWith('log-'))).toEqual([]);
});
