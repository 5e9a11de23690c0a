import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { claimOffer, completeJob, heartbeat } from '../../protocol/ci/runner.ts';
import { cancelRun } from '../../protocol/ci/runs.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { type Claimed, finish, team, workflow } from './fixtures.ts';

const line = (sequence: number, text: string) => ({ sequence, entries: [{ step: 0, at: 0, text }] });

describe.concurrent('while a lease holds', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack({ settings: { leaseMs: 600_000 } });
  });
  afterAll(() => stack.stop());

  test("a repeated claim gets the same lease, and a rival's gets none", async () => {
    const { start, pool } = await team(stack);
    await start(workflow({ a: {} }));
    let request = await pool.takeOffer();
    let first = await pool.client.call(claimOffer, request);
    while (!first.claimed) {
      request = await pool.takeOffer();
      first = await pool.client.call(claimOffer, request);
    }
    const assignment = { ...first.assignment, pace: expect.anything() };
    expect(await pool.client.call(claimOffer, request)).toEqual({ claimed: true, assignment });
    expect(await pool.client.call(claimOffer, { ...request, claimId: 'x'.repeat(20) })).toMatchObject({
      claimed: false,
    });
  });

  test('a repeated chunk is dropped, and a gap is refused', async () => {
    const { start, pool, log } = await team(stack);
    await start(workflow({ a: {} }));
    const { lease, job } = await pool.claim();
    await lease.call(heartbeat, { chunk: line(0, 'one') });
    await lease.call(heartbeat, { chunk: line(0, 'forged') });
    await expect(lease.call(heartbeat, { chunk: line(2, 'three') })).rejects.toThrow(
      'chunk 2 came before chunk 1',
    );
    await lease.call(completeJob, { outcome: { conclusion: 'success' }, chunk: line(1, 'two') });
    expect(await log(job)).toBe('one\ntwo');
  });

  test('a repeated report is acknowledged and changes nothing', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: {} }));
    const job = await pool.claim();
    await finish(job, 'success', { x: 'first' });
    await finish(job, 'failure', { x: 'second' });
    expect((await waitForRun(run)).jobs).toMatchObject([{ conclusion: 'success', outputs: { x: 'first' } }]);
    await expect(job.lease.call(heartbeat, {})).rejects.toMatchObject({ code: 'revoked' });
  });

  test("a job's own token cannot act as its runner", async () => {
    const { start, pool } = await team(stack);
    await start(workflow({ a: {} }));
    const { lease, jobToken } = await pool.claim();
    for (const token of [jobToken, jobToken.replace('_job_', '_lease_')]) {
      await expect(lease.withToken(token).call(heartbeat, {})).rejects.toMatchObject({
        code: 'unauthenticated',
      });
    }
  });

  test('outputs past their limit are refused, and the job can still end', async () => {
    const { start, pool } = await team(stack);
    await start(workflow({ a: {} }));
    const job = await pool.claim();
    await expect(finish(job, 'success', { big: 'x'.repeat(1 << 20) })).rejects.toMatchObject({
      code: 'too-large',
    });
    await finish(job, 'failure');
  });
});

describe.concurrent('when leases lapse', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack({ settings: { leaseMs: 1500, cancelGraceMs: 500 } });
  });
  afterAll(() => stack.stop());

  test('the job goes to another runner, and the first is refused from then on', async () => {
    const { start, pool } = await team(stack);
    await start(workflow({ a: {} }));
    const first = await pool.claim();
    const second = await pool.claim();
    expect([second.job, second.attempt]).toEqual([first.job, 2]);
    await expect(first.lease.call(heartbeat, { chunk: line(0, 'late') })).rejects.toMatchObject({
      code: 'revoked',
    });
    await expect(finish(first)).rejects.toMatchObject({ code: 'revoked' });
  });

  test('the third lost runner fails the job, and each gave its slot back', async () => {
    const { start, pool, waitForRun } = await team(stack, { cap: 1 });
    const run = await start(workflow({ a: {} }));
    for (const attempt of [1, 2, 3]) expect((await pool.claim()).attempt).toBe(attempt);
    expect((await waitForRun(run)).jobs).toMatchObject([
      { conclusion: 'failure', attempts: 3, reason: 'its runner was lost, in each of 3 attempts' },
    ]);
  });

  test('a deployment is not started over by itself', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: { environment: 'production' } }));
    await pool.claim();
    expect((await waitForRun(run)).jobs).toMatchObject([{ conclusion: 'failure', attempts: 1 }]);
  });

  test('a cancelled job whose runner is gone ends, and is not started over', async () => {
    const { start, pool, client, waitForRun } = await team(stack);
    const run = await start(workflow({ a: {} }));
    await pool.claim();
    await client.call(cancelRun, { run });
    expect((await waitForRun(run)).jobs).toMatchObject([{ conclusion: 'cancelled', attempts: 1 }]);
  });

  test('a job past its time-out ends although its heartbeat lives on', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: { 'timeout-minutes': 0.001 } }));
    const beat = (job: Claimed) => job.lease.call(heartbeat, {}).catch((error) => error);
    const job = await pool.claim();
    expect(
      await until(
        () => beat(job),
        (reply) => reply instanceof ApiError,
      ),
    ).toMatchObject({ code: 'revoked' });
    expect((await waitForRun(run)).jobs).toMatchObject([
      { conclusion: 'cancelled', reason: expect.stringContaining('time-out') },
    ]);
  });
});

test.concurrent('a job that no runner takes is cancelled when its time in the queue is up', async () => {
  await using stack = await startTestStack({ settings: { queueTimeoutMs: 1000 } });
  const { run } = await team(stack);
  expect((await run(workflow({ a: {} }))).jobs).toMatchObject([
    { conclusion: 'cancelled', reason: 'no runner with the labels [ubuntu-latest] took it in 1 s' },
  ]);
});
