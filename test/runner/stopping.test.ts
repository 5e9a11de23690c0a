import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/until.ts';
import { isAlive, run, writeFiles } from './harness.ts';

const HANG = 'echo ready; exec sleep 600';
const cancelWhenReady = { ready: ({ cancel }) => cancel() };

/** Starts a process in a session of its own, and prints its id. */
const detach = (options) =>
  `"${process.execPath}" -e 'const c = require("child_process").spawn("/bin/sleep", ["600"], ${options}); console.log(String(c.pid)); c.unref()'`;

test('a cancelled job stops its step, and still runs always() and cancelled() steps', async () => {
  const job = await run(
    [
      { id: 'long', run: HANG, 'continue-on-error': true },
      { run: 'echo plain' },
      { if: 'failure()', run: 'echo failure' },
      { if: 'cancelled()', run: 'echo ${{ job.status }} ${{ steps.long.outcome }}' },
      { if: 'always()', run: 'exit 1' },
    ],
    { when: cancelWhenReady },
  );
  expect(job).toMatchObject({
    conclusion: 'cancelled',
    reason: 'cancelled by ada',
    printed: ['ready', 'cancelled cancelled'],
    conclusions: ['cancelled', 'skipped', 'skipped', 'success', 'failure'],
  });
});

test('a step gets SIGINT first', async () => {
  const job = await run([{ run: 'trap "echo INT; exit" INT; echo ready; while :; do sleep 0.02; done' }], {
    when: cancelWhenReady,
    delays: { interruptMs: 600_000 },
  });
  expect(job).toMatchObject({ printed: ['ready', 'INT'], conclusions: ['cancelled'] });
});

test('a step that ignores SIGINT gets SIGTERM', async () => {
  const script = 'trap "" INT; trap "echo TERM; exit" TERM; echo ready; sleep 600 & wait';
  const job = await run([{ run: script }], { when: cancelWhenReady, delays: { terminateMs: 600_000 } });
  expect(job.printed).toContain('TERM');
});

test('a step that ignores both is killed with its children, before the next step', async () => {
  const folder = scratch();
  let childLived = true;
  const next = () => {
    childLived = isAlive(readFileSync(`${folder}/pid`, 'utf8').trim());
    writeFiles(folder, { seen: '' });
  };
  const job = await run(
    [
      { run: 'trap "" INT TERM; sleep 600 & echo $! > "$TEST_FOLDER/pid"; echo ready; wait' },
      { if: 'always()', run: 'echo next; while [ ! -e "$TEST_FOLDER/seen" ]; do sleep 0.01; done' },
    ],
    { folder, when: { ...cancelWhenReady, next } },
  );
  expect(job.conclusions).toEqual(['cancelled', 'success']);
  expect(childLived).toBe(false);
});

test('a running always() step is left to finish', async () => {
  const folder = scratch();
  const ready = ({ cancel }) => {
    cancel();
    setTimeout(() => writeFiles(folder, { go: '' }), 50);
  };
  const step = {
    if: 'always()',
    run: 'echo ready; while [ ! -e "$TEST_FOLDER/go" ]; do sleep 0.01; done; echo finished',
  };
  const job = await run([step], { folder, when: { ready } });
  expect(job).toMatchObject({
    conclusion: 'cancelled',
    printed: ['ready', 'finished'],
    conclusions: ['success'],
  });
});

test('a cancelled job does not clean up for ever', async () => {
  const steps = [
    { if: 'always()', run: HANG },
    { if: 'always()', run: 'echo more' },
  ];
  const job = await run(steps, { when: cancelWhenReady, delays: { cleanupMs: 50 } });
  expect(job).toMatchObject({ conclusion: 'cancelled', printed: ['ready'] });
});

test('a lost lease kills the step without asking, and runs nothing more', async () => {
  const job = await run(
    [{ run: 'trap "" INT TERM; echo $$; echo ready; sleep 600' }, { if: 'always()', run: 'echo more' }],
    {
      when: { ready: ({ kill }) => kill() },
      delays: { interruptMs: 600_000 },
    },
  );
  expect(job.printed).toEqual([expect.any(String), 'ready']);
  expect(isAlive(job.printed[0])).toBe(false);
  expect(readdirSync(job.host.workDir)).toEqual([]);
});

test('a step that times out fails, and the job goes on by the usual rules', async () => {
  const job = await run([
    { name: 'Slow', run: 'sleep 600', 'timeout-minutes': '${{ 0.002 }}' },
    { if: 'failure()', run: 'echo after' },
  ]);
  expect(job).toMatchObject({ conclusion: 'failure', reason: 'step "Slow" timed out after 0.002 minutes' });
  expect(job.printed).toEqual(['after']);
});

test('a job that times out is cancelled, with the reason', async () => {
  const job = await run([{ run: 'sleep 600' }], { assignment: { timeoutMinutes: 0.002 } });
  expect(job).toMatchObject({ conclusion: 'cancelled', reason: 'timed out after 0.002 minutes' });
});

test('a background process neither hangs its step nor blocks on its output, and dies with the job', async () => {
  const job = await run([
    { run: '(while [ ! -e go ]; do sleep 0.01; done; seq 100000; touch done; sleep 600) & echo $!' },
    { run: 'touch go; while [ ! -e done ]; do sleep 0.01; done' },
  ]);
  expect(job).toMatchObject({ conclusion: 'success', printed: [expect.stringMatching(/^\d+$/)] });
  expect(isAlive(job.printed[0])).toBe(false);
});

test('a process that left its group, or dropped its environment, dies with the job too', async () => {
  const job = await run([
    { run: detach('{ detached: true, stdio: "ignore" }') },
    { run: detach('{ env: {}, stdio: "ignore" }') },
  ]);
  expect(job.printed).toEqual([expect.stringMatching(/^\d+$/), expect.stringMatching(/^\d+$/)]);
  expect(job.printed.filter(isAlive)).toEqual([]);
  expect(job.everything).toContain('Killed 2 processes');
});

test("one job's end leaves another's processes alone", async () => {
  const folder = scratch();
  const ready = async () => {
    await run([{ run: 'sleep 600 &' }], { folder });
    writeFiles(folder, { go: '' });
  };
  const job = await run(
    [{ run: 'sleep 600 & echo ready; while [ ! -e "$TEST_FOLDER/go" ]; do sleep 0.01; done; kill -0 $!' }],
    {
      folder,
      when: { ready },
    },
  );
  expect(job.conclusion).toBe('success');
});

test('a step dies with a runner that is killed, and on Linux so does what has left its group', async () => {
  const script = `echo $$ $(${detach('{ detached: true, stdio: "ignore" }')}); exec sleep 600`;
  const program = `
    import { JobProcesses } from '${new URL('../../runner/processes/job-processes.ts', import.meta.url)}';
    const never = new AbortController().signal;
    const processes = new JobProcesses({ scratch: process.cwd(), delays: {}, pressure: {}, kill: never });
    const print = (bytes) => process.stdout.write(Buffer.from(bytes));
    await processes.run(
      { file: '/bin/sh', args: ['-c', ${JSON.stringify(script)}], cwd: '/', env: { PATH: process.env.PATH } },
      { stdout: print, stderr: print, stop: never },
    );`;
  const runner = spawn(process.execPath, ['--input-type=module', '--eval', program], { cwd: scratch() });
  const [step, daemon] = String(await once(runner.stdout, 'data')).match(/\d+/g);
  expect([step, daemon].map(isAlive)).toEqual([true, true]);
  runner.kill('SIGKILL');
  if (process.platform === 'linux') await until(() => !isAlive(daemon));
  else process.kill(Number(daemon));
  await until(() => !isAlive(step));
});
