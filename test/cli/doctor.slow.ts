import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { Canary } from '../../canary/canary.ts';
import { deadLetterQueueName } from '../../cells/platform/config/topology.ts';
import { setBreaker } from '../../protocol/admin/admin.ts';
import { Client } from '../../protocol/client/client.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { sandbox } from './sandbox.ts';

const canaryOf = ({ admin, url }: TestStack) => new Canary({ admin, cell: new Client({ url }) });

const doctor = ({ url, adminToken }: TestStack, ...args: string[]) =>
  sandbox().waggle(['doctor', '--timeout', '100', ...args], {
    env: { WAGGLE_URL: url, WAGGLE_ADMIN_TOKEN: adminToken },
  });

test('the doctor passes a healthy cell, and names a dead letter and a forced breaker', async () => {
  await using stack = await startTestStack();
  expect(await doctor(stack)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/✓ runner: .*1 of 1 cell healthy/s),
  });

  const QueueUrl = stack.config.queueUrlPrefix + deadLetterQueueName(stack.config.name, 'runs');
  await stack.clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: '{}' }));
  await stack.admin.call(setBreaker, { mode: 'closed' });
  expect(await doctor(stack)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /✗ the runs queue has 1 dead letter.*✗ the intake breaker is forced closed/s,
    ),
  });
  expect(await doctor(stack, '--token', 'wrong')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/✗ admin: .*does not know that token/s),
  });
});

test('canaries that fly at once all pass, whichever job each is offered', async () => {
  await using stack = await startTestStack();
  const reports = await Promise.all([1, 2, 3].map(() => canaryOf(stack).fly(100_000)));
  expect(reports.map(({ fault }) => fault)).toEqual([undefined, undefined, undefined]);
});

test.concurrent.each([
  ['intake', ['api']],
  ['orchestrator', ['api', 'intake']],
  ['runner', ['api', 'intake', 'orchestrator', 'scheduler']],
  ['scheduler', ['api', 'intake', 'orchestrator', 'runner-api']],
] as const)('the canary names the stage "%s" when its function is missing', async (stage, functions) => {
  await using stack = await startTestStack({ functions: [...functions] });
  let { fault } = await canaryOf(stack).fly(1000);
  // On a slow machine the time may run out at an earlier stage.
  for (let ms = 3000; fault?.stage !== stage && ms < 30_000; ms *= 3)
    ({ fault } = await canaryOf(stack).fly(ms));
  expect(fault?.stage).toBe(stage);
});
