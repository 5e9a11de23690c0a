import { GetItemCommand, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
import { DeleteObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { queueName } from '../../cells/platform/config/topology.ts';
import { listDeadLetters, redriveDeadLetters } from '../../protocol/admin/admin.ts';
import { getJob } from '../../protocol/ci/runs.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { conclusions, finish, matrixOf, team, workflow } from './fixtures.ts';

const deadLetters = (stack: TestStack) => stack.admin.call(listDeadLetters, {});

describe.concurrent('damage', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack();
  });
  afterAll(() => stack.stop());

  const itemOf = (tenant: string, job: string) => ({
    TableName: stack.config.table,
    Key: { pk: { S: `job#${tenant}#${job}` }, sk: { S: '-' } },
  });
  const overwrite = (tenant: string, job: string, name: string, value: object) =>
    stack.clients.dynamodb.send(
      new UpdateItemCommand({
        ...itemOf(tenant, job),
        UpdateExpression: 'SET #name = :value',
        ExpressionAttributeNames: { '#name': name },
        ExpressionAttributeValues: { ':value': value },
      }),
    );

  test('a corrupt job is set aside and fails, and the jobs behind it run', async () => {
    const { start, pool, name, why, jobNamed, waitForRun } = await team(stack);
    const run = await start(workflow({ m: matrixOf(3, { 'fail-fast': false }) }));
    await why(run, 'm (0)', 'offered');
    const { id } = await jobNamed(run, 'm (0)');
    await overwrite(name, id, 'content', { S: '{"state":' });

    await finish(await pool.claim());
    await finish(await pool.claim());
    expect(conclusions(await waitForRun(run))).toEqual({
      'm (0)': 'failure',
      'm (1)': 'success',
      'm (2)': 'success',
    });
    expect((await deadLetters(stack)).items.map(({ key }) => key)).toContain(`job#${name}#${id} -`);
  });

  test("a later release's job is refused, and never taken for a corrupt one", async () => {
    const { start, client, name, why, jobNamed } = await team(stack);
    const run = await start(workflow({ a: {} }));
    await why(run, 'a', 'offered');
    const { id } = await jobNamed(run, 'a');
    const read = async () => (await stack.clients.dynamodb.send(new GetItemCommand(itemOf(name, id)))).Item;
    expect((await read())?.format).toEqual({ N: '1' });

    await overwrite(name, id, 'format', { N: '2' });
    await overwrite(name, id, 'content', { S: 'a new layout' });
    await expect(client.call(getJob, { job: id })).rejects.toMatchObject({ code: 'internal' });
    expect((await read())?.content).toEqual({ S: 'a new layout' });
  });

  test('a job whose plan is lost fails, and its runner takes the next', async () => {
    const { start, pool, name, waitForRun } = await team(stack);
    const run = await start(workflow({ lost: {} }));
    // Reading the run would leave the plan in the API's memory only; the runner's function has yet to see it.
    await waitForRun(run, ({ jobs }) => jobs[0]?.state === 'queued');
    const Bucket = stack.config.buckets.runs;
    const { Contents = [] } = await stack.clients.s3.send(
      new ListObjectsV2Command({ Bucket, Prefix: `tenants/${name}/runs/${run}/plans/` }),
    );
    await stack.clients.s3.send(new DeleteObjectCommand({ Bucket, Key: Contents[0].Key }));

    const next = pool.claim();
    expect((await waitForRun(run)).jobs).toMatchObject([
      { conclusion: 'failure', reason: expect.stringContaining('is missing') },
    ]);
    await start(workflow({ sound: {} }));
    expect((await next).name).toBe('sound');
  });

  test.each(['intake', 'runs', 'schedule', 'timers'] as const)(
    'a corrupt message on %s is set aside with its cause',
    async (queue) => {
      const body = `{"not": "for ${queue}"}`;
      const fifo = queue === 'schedule' && { MessageGroupId: 'g', MessageDeduplicationId: 'd' };
      const QueueUrl = stack.config.queueUrlPrefix + queueName(stack.config.name, queue);
      await stack.clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: body, ...fifo }));
      const listed = async () =>
        (await deadLetters(stack)).queues.find((dead) => dead.queue === queue)?.messages[0];
      expect(await until(listed)).toMatchObject({
        body,
        error: expect.stringContaining('the message cannot be read'),
      });
    },
  );
});

test.concurrent('an event that keeps failing waits in the dead-letter queue, and starts once it is redriven', async () => {
  let broken = true;
  await using stack = await startTestStack({
    retrySeconds: 0,
    aroundInvoke: (invoke, name) =>
      broken && name === 'intake' ? Promise.reject(new Error('a bad release')) : invoke(),
  });
  const { submit, waitForEvent } = await stack.addTenant();
  const event = await submit(workflow({ a: {} }));
  await until(
    () => deadLetters(stack),
    ({ queues }) => queues[0].messages[0]?.body.includes(event),
  );

  broken = false;
  expect(await stack.admin.call(redriveDeadLetters, { queue: 'intake' })).toEqual({ moved: 1, more: false });
  expect((await waitForEvent(event)).runs).toHaveLength(1);
});
