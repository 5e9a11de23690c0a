/** A real runner's process is killed, in a cell that has AWS's pace and no viewer. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Settings } from '../../cells/platform/config/config.ts';
import { listLogSteps } from '../../protocol/ci/logs.ts';
import { completeJob } from '../../protocol/ci/runner.ts';
import { bundleMachine } from '../../scripts/bundle.ts';
import { stepsOf } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, until } from '../support/stack.ts';

const JOURNAL_MODULE = new URL('../../runner/lease/log-journal.ts', import.meta.url);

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

test('the watchdog is silent about a job that the cell has seen to its end, but not about another refusal', async () => {
  await using stack = await startTestStack();
  const [tenant, pool] = await Promise.all([stack.addTenant(), stack.addPool()]);
  await tenant.start(stepsOf([{ run: 'true' }]));
  const { lease, leaseToken } = await pool.claim();
  await lease.call(completeJob, { outcome: { conclusion: 'success' } });

  const cwd = scratch();
  const complaintsOf = (token) => {
    const program = `
      import { LogJournal } from '${JOURNAL_MODULE}';
      const journal = new LogJournal(process.cwd(), { url: '${stack.url}', token: '${token}' });
      journal.append('{"step":0,"at":0,"text":"last"}');
      process.kill(process.pid, 'SIGKILL');`;
    return text(spawn(process.execPath, ['--input-type=module', '--eval', program], { cwd, env: {} }).stderr);
  };
  expect(await complaintsOf(leaseToken)).toBe('');
  expect(await complaintsOf('unknown')).toMatch(/could not be sent.* answered 401/);
  expect(readdirSync(cwd)).toEqual([]);
});

// Only Linux has a second loopback address, and the first is always reached directly.
test.runIf(process.platform === 'linux')(
  "the watchdog goes through the runner's proxy, tries again, and leaves out a line that was half written",
  async () => {
    const [received, tunnels] = [[], []];
    const cell = createServer(async (request, response) => {
      received.push([request.url, request.headers.authorization, await json(request)]);
      response.writeHead(received.length === 1 ? 503 : 200).end('{}');
    }).listen(0, '127.0.0.2');
    const proxy = createServer()
      .on('connect', ({ url }, near) => {
        tunnels.push(url);
        near.write('HTTP/1.1 200 OK\r\n\r\n');
        pipeline(near, connect(cell.address().port, '127.0.0.2'), near, () => {});
      })
      .listen(0, '127.0.0.1');
    await Promise.all([cell, proxy].map((server) => once(server, 'listening')));
    onTestFinished(() => {
      for (const server of [cell, proxy]) server.close();
    });

    const program = `
      import { appendFileSync, readdirSync } from 'node:fs';
      import { LogJournal } from '${JOURNAL_MODULE}';
      const journal = new LogJournal(process.cwd(), { url: 'http://127.0.0.2:${cell.address().port}', token: 't' });
      journal.append('{"text":"whole"}');
      appendFileSync(readdirSync('.')[0] + '/0', '{"text":"ha');
      process.kill(process.pid, 'SIGKILL');`;
    const runner = spawn(process.execPath, ['--input-type=module', '--eval', program], {
      cwd: scratch(),
      env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` },
    });
    expect(await text(runner.stderr)).toBe('');
    const beat = [
      '/v1/lease/heartbeat',
      'Bearer t',
      { chunk: { sequence: 0, entries: [{ text: 'whole' }] } },
    ];
    expect(received).toEqual([beat, beat, ['/v1/lease/hand-back', 'Bearer t', {}]]);
    expect(tunnels).toContain(`127.0.0.2:${cell.address().port}`);
  },
);
