import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Applicant, join, leave, MAX_WAITING, type Member } from '../../cells/ci/groups/group.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { conclusions, finish, matrixOf, team, toldToCancel, workflow } from './fixtures.ts';

describe('the rules', () => {
  const push = (askedAt: number, policy = {}): Applicant => ({
    ...{ run: `run-${askedAt}`, node: 0, leg: 0, turn: 0, askedAt },
    ...{ cancelInProgress: false, queue: 'single', ...policy },
  });
  const standings = (members: Member[]) => Object.fromEntries(members.map((m) => [m.askedAt, m.standing]));
  const after = (order: number[], policy = {}) =>
    order.reduce<Member[]>((all, at) => join(all, push(at, policy)), []);

  test.each([
    [[1, 2, 3], {}, { 1: 'holding', 2: 'superseded', 3: 'waiting' }],
    [[1, 3, 2], {}, { 1: 'holding', 2: 'superseded', 3: 'waiting' }],
    [[2, 1], {}, { 1: 'waiting', 2: 'holding' }],
    [[1, 2], { cancelInProgress: true }, { 1: 'evicted', 2: 'waiting' }],
    [[2, 1], { cancelInProgress: true }, { 1: 'superseded', 2: 'holding' }],
    [[1, 3, 2], { queue: 'max' }, { 1: 'holding', 2: 'waiting', 3: 'waiting' }],
  ])('pushes that join in the order %j with %j never cancel a newer one', (order, policy, expected) => {
    expect(standings(after(order, policy))).toEqual(expected);
  });

  test('the oldest waiting member is next, however late it joined', () => {
    expect(standings(leave(after([1, 3, 2], { queue: 'max' }), push(1)))).toEqual({
      2: 'holding',
      3: 'waiting',
    });
  });

  test('queue: max turns away the one after its limit', () => {
    const members = after([...Array(MAX_WAITING + 2).keys()], { queue: 'max' });
    expect(members.map(({ standing }) => standing)).toEqual([
      'holding',
      ...Array(MAX_WAITING).fill('waiting'),
      'overflow',
    ]);
  });

  test('joining twice changes nothing', () => {
    const members = after([1, 2]);
    expect(join(members, push(2))).toBe(members);
  });
});

describe.concurrent('in a cell', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack();
  });
  afterAll(() => stack.stop());

  const cancelling = workflow(
    { a: {} },
    { on: ['push', 'pull_request_target'], concurrency: { group: 'ci', 'cancel-in-progress': true } },
  );

  test('cancel-in-progress starts the newer run only once the older has stopped', async () => {
    const { start, pool, view, waitForRun } = await team(stack);
    const older = await start(cancelling);
    const job = await pool.claim();
    expect(job.exclusive).toBe(true);
    const newer = await start(cancelling);
    expect(await toldToCancel(job)).toContain('concurrency group "ci"');
    expect(await view(newer)).toMatchObject({ state: 'waiting', jobs: [] });

    await finish(job, 'cancelled');
    await finish(await pool.claim());
    expect([(await waitForRun(older)).conclusion, (await waitForRun(newer)).conclusion]).toEqual([
      'cancelled',
      'success',
    ]);
  });

  test('a fork neither waits for a trusted group nor cancels it', async () => {
    const { start, pool, waitForRun } = await team(stack, {}, { reuse: false });
    const trusted = await start(cancelling);
    const job = await pool.claim();
    const payload = { action: 'opened', pull_request: { head: { repo: { full_name: 'mallory/app' } } } };
    const forked = await start(cancelling, { event: 'pull_request_target', payload });
    await finish(await pool.claim());
    await waitForRun(forked);
    await finish(job);
    expect((await waitForRun(trusted)).conclusion).toBe('success');
  });

  test('jobs with queue: max take their group in turn', async () => {
    const { start, pool, view, why, waitForRun } = await team(stack);
    const run = await start(
      workflow({ m: { ...matrixOf(3), concurrency: { group: 'deploy', queue: 'max' } } }),
    );
    for (let n = 0; n < 3; n++) {
      const job = await pool.claim();
      expect(job.name).toBe(`m (${n})`);
      expect((await view(run)).jobs.filter(({ state }) => state === 'waiting')).toHaveLength(2 - n);
      if (n === 0)
        expect(await why(run, 'm (2)', 'group')).toContain(`Run ${run} holds concurrency group "deploy"`);
      await finish(job);
    }
    expect((await waitForRun(run)).conclusion).toBe('success');
  });

  test('by default only the newest waits', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ m: { ...matrixOf(3), concurrency: 'deploy' } }));
    const first = await pool.claim();
    await waitForRun(run, ({ jobs }) => jobs[1].conclusion);
    await finish(first);
    await finish(await pool.claim());
    expect(conclusions(await waitForRun(run))).toEqual({
      'm (0)': 'success',
      'm (1)': 'cancelled',
      'm (2)': 'success',
    });
  });

  test("a job that would wait for its own run's group fails instead", async () => {
    const { run } = await team(stack);
    const view = await run(workflow({ a: { concurrency: 'Same' } }, { concurrency: 'same' }));
    expect(view.jobs).toMatchObject([
      { conclusion: 'failure', reason: expect.stringContaining('its own workflow holds') },
    ]);
  });
});
