import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createSnapshot } from '../../protocol/ci/events.ts';
import { cancelRun, getJob } from '../../protocol/ci/runs.ts';
import { runAgent } from '../../runner/agent.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, type TestPool, type TestStack, type TestTenant, until } from '../support/stack.ts';
import { CORE, hostIn, repository, stepsOf } from './harness.ts';

let stack: TestStack;
let tenant: TestTenant;
beforeAll(async () => {
  stack = await startTestStack();
  tenant = await stack.addTenant();
});
afterAll(() => stack.stop());

/** In a pool of its own: an emulated long poll that was given up still takes the next offer. */
async function startRunner(label: string) {
  const pool: TestPool = await stack.addPool({ labels: [label] });
  const stop = new AbortController();
  const done = runAgent({ ...hostIn(scratch()), url: stack.url, token: pool.token, signal: stop.signal });
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  return { 'runs-on': label };
}

test("a real cell gets a job's log, outputs, annotations and summary, with secrets masked", async () => {
  const { sha, shallow, pack } = repository(scratch(), { file: 'from-the-snapshot' }).snapshot({
    shallow: true,
  });
  const { id, uploadUrls } = await tenant.client.call(createSnapshot, { partBytes: [pack.length] });
  expect((await fetch(uploadUrls[0], { method: 'PUT', body: pack })).ok).toBe(true);

  const steps = [
    { uses: 'actions/checkout@v5' },
    { id: 'a', run: 'echo "text=$(cat file)" >> $GITHUB_OUTPUT; echo "::notice::key ${{ secrets.KEY }}"' },
    { run: 'seq 400000; echo Done > $GITHUB_STEP_SUMMARY' },
    {
      shell: 'node {0}',
      run: `import('${CORE}').then(async (core) => {
        const claims = Buffer.from((await core.getIDToken('sts')).split('.')[1], 'base64url');
        core.info('audience ' + JSON.parse(claims).aud);
      })`,
    },
  ];
  const job = {
    ...(await startRunner('whole')),
    permissions: { 'id-token': 'write' },
    outputs: { text: '${{ steps.a.outputs.text }}' },
  };
  const run = await tenant.run(stepsOf(steps, job), {
    sha,
    snapshot: { id, parts: 1, shallow },
    secrets: { KEY: 'hunter2' },
  });

  expect(await tenant.client.call(getJob, { job: run.jobs[0].id })).toMatchObject({
    conclusion: 'success',
    outputs: { text: 'from-the-snapshot' },
    annotations: [{ level: 'notice', message: 'key ***' }],
    summary: 'Done\n',
  });
  const log = await tenant.log(run.jobs[0].id);
  expect(log.match(/^\d+$/gm).length).toBe(400_000);
  expect(log.includes('audience sts')).toBe(true);
  expect(log.includes('hunter2')).toBe(false);
});

test('a run cancelled in a real cell stops its step and runs its always() step', async () => {
  const steps = [{ run: 'echo ready-$((1)); exec sleep 600' }, { if: 'always()', run: 'echo tidied-$((1))' }];
  const run = await tenant.start(stepsOf(steps, await startRunner('cancelled')));
  const { jobs } = await tenant.waitForRun(run, ({ jobs }) => jobs[0]?.state === 'running');
  await until(async () => (await tenant.log(jobs[0].id)).includes('ready-1'));
  await tenant.client.call(cancelRun, { run });
  expect(await tenant.waitForRun(run)).toMatchObject({ conclusion: 'cancelled' });
  expect(await tenant.log(jobs[0].id)).toContain('tidied-1');
});
