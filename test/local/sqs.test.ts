import { randomUUID } from 'node:crypto';
import * as sdk from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { Store } from '../../local/data/store.ts';
import { Queues } from '../../local/emulators/queues.ts';
import { sharedEmulators } from './fixtures.ts';

const { sqs } = await sharedEmulators();

async function newQueue(Attributes = {}) {
  const QueueName = randomUUID() + (Attributes.FifoQueue ? '.fifo' : '');
  const { QueueUrl } = await sqs.send(new sdk.CreateQueueCommand({ QueueName, Attributes }));
  const call = (name, input) => sqs.send(new (Reflect.get(sdk, `${name}Command`))({ QueueUrl, ...input }));
  return {
    call,
    send: (MessageBody, more = {}) => call('SendMessage', { MessageBody, ...more }),
    receive: async (more = {}) =>
      (await call('ReceiveMessage', { MaxNumberOfMessages: 10, ...more })).Messages ?? [],
  };
}
const bodies = (messages) => messages.map(({ Body }) => Body);

test('messages come oldest first, and only the latest receipt deletes one', async () => {
  const { call, send, receive } = await newQueue();
  for (const body of ['a', 'b', '🐝']) await send(body);
  const stale = await receive({ VisibilityTimeout: 0 });
  const latest = await receive({ VisibilityTimeout: 0 });
  expect(bodies(latest)).toEqual(['a', 'b', '🐝']);
  for (const { ReceiptHandle } of [stale[0], latest[1]]) await call('DeleteMessage', { ReceiptHandle });
  expect(bodies(await receive())).toEqual(['a', '🐝']);
  expect(await receive()).toEqual([]);
});

test("a FIFO group's next message waits until the one before is deleted, and holds up no other group", async () => {
  const { call, send, receive } = await newQueue({ FifoQueue: 'true' });
  for (const body of ['a1', 'a2', 'b1'])
    await send(body, { MessageGroupId: body[0], MessageDeduplicationId: body });
  const first = await receive();
  expect([bodies(first), await receive()]).toEqual([['a1', 'b1'], []]);
  const waiting = receive({ WaitTimeSeconds: 20 });
  await call('DeleteMessage', { ReceiptHandle: first[0].ReceiptHandle });
  expect(bodies(await waiting)).toEqual(['a2']);
  await expect(send('no group')).rejects.toMatchObject({ name: 'MissingParameter' });
});

test('each long poll gets a message of its own, also one that was delayed', async () => {
  const { call, receive } = await newQueue();
  const polls = [1, 2, 3].map(() => receive({ WaitTimeSeconds: 20, MaxNumberOfMessages: 1 }));
  const Entries = ['a', 'b', 'c'].map((Id) => ({ Id, MessageBody: Id, DelaySeconds: Id === 'c' ? 1 : 0 }));
  await call('SendMessageBatch', { Entries });
  expect(bodies((await Promise.all(polls)).flat()).sort()).toEqual(['a', 'b', 'c']);
});

test.each([{ DelaySeconds: 901 }, { MessageBody: '' }, { MessageBody: '\uffff' }])(
  'it refuses %j',
  async (input) => {
    await expect((await newQueue()).send('a', input)).rejects.toMatchObject({
      name: 'InvalidParameterValue',
    });
  },
);

function queuesInMemory() {
  const queues = new Queues(Store.inMemory());
  queues.create('dead', { fifo: false, visibilitySeconds: 0 });
  queues.create('live', {
    fifo: false,
    visibilitySeconds: 0,
    deadLetters: { queue: 'dead', maxReceives: 2 },
  });
  return {
    queues,
    send: () => queues.send('live', [{ body: 'a', delayedUntil: 0 }]),
    receive: (waitSeconds = 0, gone = new AbortController().signal) =>
      queues.receive('live', { max: 1, waitSeconds }, gone),
  };
}

test('a poll whose caller has gone leaves the message to the next', async () => {
  const { send, receive } = queuesInMemory();
  const caller = new AbortController();
  const polls = [receive(20, caller.signal), receive(20)];
  caller.abort();
  send();
  expect(await Promise.all(polls)).toMatchObject([[], [{ receives: 1 }]]);
});

test('failures while the disk is full do not count towards the dead-letter queue', async () => {
  const { queues, send, receive } = queuesInMemory();
  send();
  for (let failures = 0; failures < 5; failures++) {
    expect(await receive()).toHaveLength(1);
    queues.excuseFailures();
  }
  expect([await receive(), await receive(), await receive()].map(({ length }) => length)).toEqual([1, 1, 0]);
  expect(queues.depth('dead').visible).toBe(1);
});
