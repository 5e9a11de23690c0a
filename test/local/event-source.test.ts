import { CreateQueueCommand, GetQueueAttributesCommand, SendMessageBatchCommand } from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { consume, type EventSource } from '../../local/host/event-source.ts';
import { type Stack, startStack } from '../../local/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let queues = 0;
beforeAll(async () => {
  stack = await startStack({ functions: [] });
});
afterAll(() => stack.stop());

/** Consumes the bodies until the queue is empty, and returns the errors. */
async function drain(bodies: string[], source: Pick<EventSource, 'invoke'> & Partial<EventSource>) {
  const { sqs } = stack.clients;
  const QueueName = `queue-${++queues}`;
  const QueueUrl = stack.config.queueUrlPrefix + QueueName;
  await sqs.send(new CreateQueueCommand({ QueueName }));
  await sqs.send(
    new SendMessageBatchCommand({
      QueueUrl,
      Entries: bodies.map((body) => ({ Id: body, MessageBody: body })),
    }),
  );

  const errors: unknown[] = [];
  const stop = new AbortController();
  const defaults = {
    sqs,
    queueUrl: QueueUrl,
    queueArn: QueueName,
    batchSize: 10,
    concurrency: 1,
    retrySeconds: () => 0,
  };
  const consuming = consume({ ...defaults, onError: (error) => errors.push(error), ...source }, stop.signal);
  const AttributeNames = [
    'ApproximateNumberOfMessages' as const,
    'ApproximateNumberOfMessagesNotVisible' as const,
  ];
  await until(
    () => sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames })),
    ({ Attributes = {} }) => Object.values(Attributes).every((count) => count === '0'),
  );
  stop.abort();
  await consuming;
  return errors;
}

const bodiesOf = (records: SQSRecord[]) => records.map(({ body }) => body).sort();

test('only the messages that a function reports as failed come again', async () => {
  const batches: string[][] = [];
  await drain(['a', 'b', 'c'], {
    async invoke({ Records }) {
      const failed = batches.push(bodiesOf(Records)) === 1 ? Records.filter(({ body }) => body === 'b') : [];
      return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
    },
  });
  expect(batches).toEqual([['a', 'b', 'c'], ['b']]);
});

test('an id that is not in the batch fails all of it, as on Lambda', async () => {
  const batches: string[][] = [];
  const errors = await drain(['a', 'b'], {
    invoke: async ({ Records }) => ({
      batchItemFailures: batches.push(bodiesOf(Records)) === 1 ? [{ itemIdentifier: 'other' }] : [],
    }),
  });
  expect(batches.flat().sort()).toEqual(['a', 'a', 'b', 'b']);
  expect(errors).toHaveLength(1);
});

test('invocations overlap up to the limit', async () => {
  const full = Promise.withResolvers<void>();
  let [active, most] = [0, 0];
  await drain(['a', 'b', 'c', 'd', 'e'], {
    batchSize: 1,
    concurrency: 3,
    async invoke() {
      most = Math.max(most, ++active);
      if (active === 3) full.resolve();
      await full.promise;
      active--;
      return undefined;
    },
  });
  expect(most).toBe(3);
});
