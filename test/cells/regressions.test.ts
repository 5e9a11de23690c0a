/** Three ways in which CI schedulers are known to fall over. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { readyQueueName } from '../../cells/platform/config/topology.ts';
import { getBreaker, listDeadLetters } from '../../protocol/admin/admin.ts';
import { runAgent } from '../../runner/agent.ts';
import { startTestStack, until } from '../support/stack.ts';
import { finish, matrixOf, team, workflow } from './fixtures.ts';

test('revoked jobs handed out during a recovery cause one refusal each and no growing backlog', async () => {
  const RUNNERS = 6;
  // The first attempts lose touch with the cell while their leases lapse. Then they are heard again.
  let cutOff = true;
  const refusals: string[] = [];
  await using stack = await startTestStack({
    settings: { leaseMs: 3000, heartbeatMs: 300 },
    async aroundInvoke(invoke, _name, event) {
      const token = event.headers?.authorization ?? '';
      if (cutOff && token.includes('wgl_lease_')) throw new Error('unreachable');
      const reply = await invoke();
      if (reply.statusCode === 409) refusals.push(token);
      return reply;
    },
  });
  const { pool, start, waitForRun } = await team(stack);
  const stop = new AbortController();
  const agents = Array.from({ length: RUNNERS }, (_, n) =>
    runAgent({
      ...{
        url: stack.url,
        token: pool.token,
        name: `r${n}`,
        workDir: '',
        stateDir: '',
        env: {},
        signal: stop.signal,
      },
      async execute({ kill }) {
        if (cutOff) await once(kill, 'abort');
        return { outcome: { conclusion: 'success' } };
      },
    }),
  );
  const run = await start(workflow({ m: matrixOf(20) }));
  await waitForRun(
    run,
    ({ jobs }) =>
      jobs.filter(({ state, attempts }) => state === 'queued' && attempts === 1).length === RUNNERS,
  );
  cutOff = false;

  const { conclusion, jobs } = await waitForRun(run);
  expect(conclusion).toBe('success');
  expect(jobs.filter(({ attempts }) => attempts === 2)).toHaveLength(RUNNERS);
  await until(() => refusals.length >= RUNNERS);
  const depth = new GetQueueAttributesCommand({
    QueueUrl: stack.config.queueUrlPrefix + readyQueueName(stack.config.name, pool.name),
    AttributeNames: ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'],
  });
  await until(
    () => stack.clients.sqs.send(depth),
    ({ Attributes }) => Object.values(Attributes).every((count) => count === '0'),
  );
  stop.abort();
  await Promise.all(agents);
  expect([refusals.length, new Set(refusals).size]).toEqual([RUNNERS, RUNNERS]);
});

test('60 waiting runners and 100 jobs give 60 distinct leases with no further event', async () => {
  // Without a sweeper, nothing but the claims themselves can wake the scheduler.
  await using stack = await startTestStack({
    functions: ['api', 'runner-api', 'intake', 'orchestrator', 'scheduler'],
  });
  const { pool, start, view } = await team(stack);
  const waiting = Array.from({ length: 60 }, () => pool.claim());
  const run = await start(workflow({ m: matrixOf(100) }));

  expect(new Set((await Promise.all(waiting)).map(({ job }) => job)).size).toBe(60);
  expect((await view(run)).jobs.filter(({ state }) => state === 'running')).toHaveLength(60);
});

test('a burst against a slow table opens the breaker while running jobs finish', async () => {
  let slow = false;
  await using stack = await startTestStack({
    settings: { leaseMs: 600_000, breaker: { slowCallMs: 100, openMs: 500, rampMs: 500 } },
    instrument({ dynamodb }) {
      dynamodb.middlewareStack.add(
        (next) => async (args) => (slow ? sleep(120).then(() => next(args)) : next(args)),
      );
    },
  });
  const { pool, start, submit, waitForEvent, waitForRun } = await team(stack);
  const run = await start(workflow({ m: matrixOf(3) }));
  const running = [await pool.claim(), await pool.claim(), await pool.claim()];

  slow = true;
  const burst = await Promise.all(Array.from({ length: 30 }, () => submit(workflow({ a: {} }))));
  const breaker = await until(
    () => stack.admin.call(getBreaker, {}),
    ({ state }) => state === 'open',
  );
  expect(breaker.workers.map(({ cause }) => cause)).toContain('the table is slow');
  await Promise.all(running.map((job) => finish(job)));
  expect((await waitForRun(run)).conclusion).toBe('success');

  slow = false;
  const started = await Promise.all(burst.map(waitForEvent));
  expect(new Set(started.flatMap(({ runs }) => runs)).size).toBe(30);
  expect((await stack.admin.call(listDeadLetters, {})).queues.filter(({ count }) => count > 0)).toEqual([]);
});
