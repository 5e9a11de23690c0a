import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cancelRun, getJob, rerun } from '../../protocol/ci/runs.ts';
import { idOf } from '../../protocol/core/tokens.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { conclusions, finish, matrixOf, team, toldToCancel, workflow } from './fixtures.ts';

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack();
});
afterAll(() => stack.stop());

describe.concurrent('needs and conditions', () => {
  test('a job waits for what it needs, and sees its outputs', async () => {
    const { start, pool, why, waitForRun } = await team(stack);
    const run = await start(workflow({ test: { needs: 'build' }, build: { outputs: { version: 'x' } } }));
    const build = await pool.claim();
    expect(await why(run, 'test', 'needs')).toBe('It needs "build", which has not ended.');

    await finish(build, 'success', { version: '1.2' });
    const next = await pool.claim();
    expect(next.frame.contexts.needs).toEqual({ build: { result: 'success', outputs: { version: '1.2' } } });
    await finish(next);
    expect((await waitForRun(run)).conclusion).toBe('success');
  });

  test('always() runs after a skipped job; a plain job after that is skipped, and why names the origin', async () => {
    const { start, pool, why, waitForRun } = await team(stack);
    const run = await start(
      workflow({
        first: { if: 'false' },
        second: { needs: 'first', if: 'always()' },
        third: { needs: 'second' },
      }),
    );
    await finish(await pool.claim());
    expect(conclusions(await waitForRun(run))).toEqual({
      first: 'skipped',
      second: 'success',
      third: 'skipped',
    });
    expect(await why(run, 'third', 'skipped')).toBe(
      'It was skipped: it needs "second", which depends on "first", which was skipped (its "if" is false).',
    );
  });

  test('a failure skips what needs it and starts what asks for failure()', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: {}, b: { needs: 'a' }, c: { needs: 'b', if: 'failure()' } }));
    await finish(await pool.claim(), 'failure');
    await finish(await pool.claim());
    const view = await waitForRun(run);
    expect(conclusions(view)).toEqual({ a: 'failure', b: 'skipped', c: 'success' });
    expect(view.conclusion).toBe('failure');
  });

  test('continue-on-error keeps a failure from its run and from what needs it', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: { 'continue-on-error': true }, b: { needs: 'a' } }));
    await finish(await pool.claim(), 'failure');
    await finish(await pool.claim());
    const view = await waitForRun(run);
    expect([view.conclusion, conclusions(view)]).toEqual(['success', { a: 'failure', b: 'success' }]);
  });

  test('selecting a job runs it and what it needs, and no other', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: {}, b: { needs: 'a' }, c: {} }), { jobs: ['b'] });
    await finish(await pool.claim());
    await finish(await pool.claim());
    expect(conclusions(await waitForRun(run))).toEqual({ a: 'success', b: 'success' });
  });

  test('a job that no pool fits is skipped on request, with its labels', async () => {
    const { run } = await team(stack);
    const view = await run(workflow({ a: { 'runs-on': 'windows-latest' } }), { unmatched: 'skip' });
    expect(view.jobs).toMatchObject([
      { conclusion: 'skipped', reason: expect.stringContaining('[windows-latest]') },
    ]);
  });
});

describe.concurrent('matrices', () => {
  const fromOutput = workflow({
    list: { outputs: { all: 'x' } },
    each: { needs: 'list', strategy: { matrix: { item: '${{ fromJSON(needs.list.outputs.all) }}' } } },
  });

  test('an output of two entries makes two jobs', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(fromOutput);
    await finish(await pool.claim(), 'success', { all: '["a","b"]' });
    await finish(await pool.claim());
    await finish(await pool.claim());
    expect((await waitForRun(run)).jobs.map(({ matrix }) => matrix)).toEqual([
      null,
      { item: 'a' },
      { item: 'b' },
    ]);
  });

  test('an output of 257 entries fails with the limit named', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(fromOutput);
    await finish(await pool.claim(), 'success', { all: JSON.stringify([...Array(257).keys()]) });
    expect((await waitForRun(run)).jobs[1]).toMatchObject({
      conclusion: 'failure',
      reason: expect.stringContaining('256'),
    });
  });

  test('with max-parallel: 1, no two overlap', async () => {
    const { start, pool, view, why, waitForRun } = await team(stack);
    const run = await start(workflow({ m: matrixOf(3, { 'max-parallel': 1 }) }));
    for (let n = 0; n < 3; n++) {
      const job = await pool.claim();
      const states = (await view(run)).jobs.map(({ state }) => state);
      expect(states).toEqual([0, 1, 2].map((i) => (i < n ? 'completed' : i === n ? 'running' : 'waiting')));
      if (n === 0) expect(await why(run, 'm (2)', 'max-parallel')).toContain('1 at a time');
      await finish(job);
    }
    expect((await waitForRun(run)).conclusion).toBe('success');
  });

  test('fail-fast stops running siblings and those still queued', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ m: matrixOf(4) }));
    const [failing, sibling] = [await pool.claim(), await pool.claim()];
    await finish(failing, 'failure');
    expect(await toldToCancel(sibling)).toContain('fail-fast');
    await finish(sibling, 'cancelled');
    const view = await waitForRun(run);
    expect(view.conclusion).toBe('failure');
    expect(view.jobs.map(({ conclusion }) => conclusion).sort()).toEqual([
      'cancelled',
      'cancelled',
      'cancelled',
      'failure',
    ]);
  });

  test("each job's outputs can be read, whichever finished last", async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(
      workflow({ m: { ...matrixOf(2), outputs: { who: 'x' } }, after: { needs: 'm' } }),
    );
    const jobs = [await pool.claim(), await pool.claim()].sort((a, b) => a.name.localeCompare(b.name));
    await finish(jobs[1], 'success', { who: 'one', only: 'kept' });
    await finish(jobs[0], 'success', { who: 'zero', only: '' });
    const after = await pool.claim();
    expect(after.frame.contexts.needs).toEqual({
      m: { result: 'success', outputs: { who: 'zero', only: 'kept' } },
    });
    await finish(after);
    expect((await waitForRun(run)).jobs.map(({ outputs }) => outputs.who)).toEqual([
      'zero',
      'one',
      undefined,
    ]);
    expect((await client.call(getJob, { job: jobs[1].job })).outputs.who).toBe('one');
  });
});

describe.concurrent('reusable workflows', () => {
  const CALLEE = '.github/workflows/callee.yml';
  const callee = workflow(
    { first: { outputs: { made: 'x' } }, second: { needs: 'first' } },
    {
      on: {
        workflow_call: {
          inputs: { n: { type: 'number', required: true } },
          outputs: { made: { value: '${{ jobs.first.outputs.made }}!' } },
        },
      },
    },
  );
  const files = { [CALLEE]: callee };

  test('a call passes typed inputs in and outputs back', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(
      workflow({ call: { uses: `./${CALLEE}`, with: { n: 7 } }, after: { needs: 'call' } }),
      { files },
    );
    const first = await pool.claim();
    expect(first).toMatchObject({
      name: 'call / first',
      frame: { file: CALLEE, key: 'first', contexts: { inputs: { n: 7 } } },
    });
    expect(first.callers.map(({ key }) => key)).toEqual(['call']);
    await finish(first, 'success', { made: 'it' });
    await finish(await pool.claim());
    const after = await pool.claim();
    expect(after.frame.contexts.needs).toEqual({ call: { result: 'success', outputs: { made: 'it!' } } });
    await finish(after);
    expect((await waitForRun(run)).jobs.map(({ key }) => key)).toEqual([
      'call/first',
      'call/second',
      'after',
    ]);
  });

  test("a matrix over a call runs the callee for each entry, and fail-fast reaches into the others'", async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(
      workflow({ call: { uses: `./${CALLEE}`, with: { n: '${{ matrix.n }}' }, ...matrixOf(2) } }),
      { files },
    );
    const jobs = [await pool.claim(), await pool.claim()].sort((a, b) => a.name.localeCompare(b.name));
    expect(jobs.map(({ frame }) => frame.contexts.inputs)).toEqual([{ n: 0 }, { n: 1 }]);
    await finish(jobs[0], 'failure');
    await toldToCancel(jobs[1]);
    await finish(jobs[1], 'cancelled');
    expect(conclusions(await waitForRun(run))).toEqual({
      'call (0) / first': 'failure',
      'call (0) / second': 'skipped',
      'call (1) / first': 'cancelled',
      'call (1) / second': 'cancelled',
    });
  });

  test('re-running failed jobs keeps what succeeded inside a call', async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(
      workflow({ call: { uses: `./${CALLEE}`, with: { n: 1 } }, after: { needs: 'call' } }),
      { files },
    );
    await finish(await pool.claim(), 'success', { made: 'once' });
    await finish(await pool.claim(), 'failure');
    await waitForRun(run);

    const again = (await client.call(rerun, { run, failedOnly: true })).run;
    const second = await pool.claim();
    expect(second.name).toBe('call / second');
    await finish(second);
    const after = await pool.claim();
    expect(after.frame.contexts.needs).toMatchObject({ call: { outputs: { made: 'once!' } } });
    await finish(after);
    expect((await waitForRun(again)).conclusion).toBe('success');
  });
});

describe.concurrent('cancelling and re-running', () => {
  test('a cancelled run stops its jobs, and still runs those with always()', async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(
      workflow({ plain: { needs: 'work' }, work: {}, cleanup: { needs: 'work', if: 'always()' } }),
    );
    const work = await pool.claim();
    await client.call(cancelRun, { run });
    expect(await toldToCancel(work)).toBe('the run was cancelled');
    await finish(work, 'cancelled');
    await finish(await pool.claim());
    const view = await waitForRun(run);
    expect(view.conclusion).toBe('cancelled');
    expect(conclusions(view)).toEqual({ work: 'cancelled', plain: 'cancelled', cleanup: 'success' });
  });

  test('force cancels a job with always() too', async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(
      workflow({ stubborn: { if: 'always()' }, later: { needs: 'stubborn', if: 'always()' } }),
    );
    const stubborn = await pool.claim();
    await client.call(cancelRun, { run });
    await client.call(cancelRun, { run, force: true });
    await toldToCancel(stubborn);
    await finish(stubborn, 'cancelled');
    expect(conclusions(await waitForRun(run))).toEqual({ stubborn: 'cancelled', later: 'cancelled' });
  });

  test('re-running failed jobs runs them and what needs them, and leaves the first attempt as it was', async () => {
    const { start, pool, client, view, waitForRun } = await team(stack);
    const run = await start(workflow({ m: matrixOf(2, { 'fail-fast': false }), after: { needs: 'm' } }));
    const [good, bad] = [await pool.claim(), await pool.claim()];
    await expect(client.call(rerun, { run })).rejects.toMatchObject({ code: 'conflict' });
    await Promise.all([finish(good), finish(bad, 'failure')]);
    const first = await waitForRun(run);

    const again = (await client.call(rerun, { run, failedOnly: true })).run;
    expect((await client.call(rerun, { run, failedOnly: true })).run).toBe(again);
    const retried = await pool.claim();
    expect([retried.name, retried.frame.contexts.github.run_attempt]).toEqual([bad.name, '2']);
    await finish(retried);
    await finish(await pool.claim());

    const second = await waitForRun(again);
    expect(second).toMatchObject({ attempt: 2, number: first.number, conclusion: 'success' });
    expect(second.jobs.find(({ name }) => name === good.name)?.id).toBe(good.job);
    expect(await view(run)).toEqual(first);
    await expect(client.call(rerun, { run: again, failedOnly: true })).rejects.toThrow(
      'none of its jobs failed',
    );
  });

  test("a re-run's triggering actor is the token that asked, and its actor stays", async () => {
    const { start, pool, client, token, waitForRun } = await team(stack);
    const name = '${{ github.actor }} ${{ github.triggering_actor }}';
    const run = await start(workflow({ a: { name } }), { actor: 'ann' });
    const first = await pool.claim();
    expect(first.name).toBe('ann ann');
    await finish(first);
    await waitForRun(run);

    await client.call(rerun, { run });
    const second = await pool.claim();
    expect(second.name).toBe(`ann ${idOf(token)}`);
    expect(second.frame.contexts.github).toMatchObject({ actor: 'ann', triggering_actor: idOf(token) });
  });

  test('a full re-run starts every job anew', async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(workflow({ a: {} }));
    await finish(await pool.claim());
    await waitForRun(run);
    const again = (await client.call(rerun, { run })).run;
    await finish(await pool.claim(), 'failure');
    expect((await waitForRun(again)).conclusion).toBe('failure');
  });
});
