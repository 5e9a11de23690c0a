import { GetItemCommand, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from '@aws-sdk/client-s3';
import { CreateQueueCommand, ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, expect, test } from 'vitest';
import { startStack } from '../../local/stack.ts';
import { health } from '../../protocol/admin/admin.ts';
import { Client } from '../../protocol/client/client.ts';

const held = Promise.withResolvers();
const { clients, config, url, fetch, stop } = await startStack({
  throwaway: true,
  functions: ['api'],
  aroundInvoke: (invoke, _, { headers }) => (headers.authorization ? held.promise.then(invoke) : invoke()),
});
afterAll(stop);

const TEXT = 'naïve 蜂'.repeat(5000);

test("a throwaway cell's table keeps text and bytes, and its refusals keep their type", async () => {
  const Key = { pk: { S: 'p' }, sk: { S: 's' } };
  const Item = { ...Key, text: { S: TEXT }, bytes: { B: Uint8Array.of(0, 255, 128) } };
  const put = () =>
    clients.dynamodb.send(
      new PutItemCommand({ TableName: config.table, Item, ConditionExpression: 'attribute_not_exists(pk)' }),
    );
  await put();
  expect((await clients.dynamodb.send(new GetItemCommand({ TableName: config.table, Key }))).Item).toEqual(
    Item,
  );
  await expect(put()).rejects.toMatchObject({ name: 'ConditionalCheckFailedException' });
});

test('a long poll holds up no other call, and can be given up', async () => {
  const { QueueUrl } = await clients.sqs.send(new CreateQueueCommand({ QueueName: 'own' }));
  const poll = (abortSignal?: AbortSignal) =>
    clients.sqs.send(new ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds: 20 }), { abortSignal });
  const waiting = poll();
  await clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: TEXT }));
  expect((await waiting).Messages?.[0]?.Body).toBe(TEXT);

  const impatient = new AbortController();
  const abandoned = poll(impatient.signal);
  setTimeout(() => impatient.abort(), 50);
  await expect(abandoned).rejects.toMatchObject({ name: 'AbortError' });
  await expect(
    clients.sqs.send(new SendMessageCommand({ QueueUrl: `${QueueUrl}-not`, MessageBody: 'x' })),
  ).rejects.toMatchObject({ name: 'QueueDoesNotExist' });
});

test('objects that are written at once each reach their own bucket, whatever their key and bytes', async () => {
  const Key = 'a b/蜂+%2F?&=';
  const buckets = Object.values(config.buckets);
  const bytesOf = (bucket) => Buffer.concat([Buffer.of(0, 255, 128), Buffer.from(bucket)]);
  await Promise.all(
    buckets.map((Bucket) => clients.s3.send(new PutObjectCommand({ Bucket, Key, Body: bytesOf(Bucket) }))),
  );
  for (const Bucket of buckets) {
    const { Body } = await clients.s3.send(new GetObjectCommand({ Bucket, Key }));
    expect(Buffer.from(await Body.transformToByteArray())).toEqual(bytesOf(Bucket));
    const { Contents } = await clients.s3.send(new ListObjectsV2Command({ Bucket, Prefix: 'a b/蜂+' }));
    expect(Contents).toMatchObject([{ Key }]);
  }
  await expect(
    clients.s3.send(new GetObjectCommand({ Bucket: buckets[0], Key: 'none' })),
  ).rejects.toMatchObject({ name: 'NoSuchKey' });
});

test("its own fetch gives the gateway's answers and refusals, and a call can be given up", async () => {
  expect(await new Client({ url, fetch }).call(health, {})).toEqual({ cell: config.name });
  await expect(new Client({ url, fetch }).call({ ...health, path: '/v1/none' }, {})).rejects.toMatchObject({
    code: 'not-found',
  });

  const impatient = new AbortController();
  const abandoned = new Client({ url, fetch, token: 'held' }).call(health, {}, { signal: impatient.signal });
  setImmediate(() => impatient.abort(new Error('enough')));
  await expect(abandoned).rejects.toThrow('enough');
  held.resolve();
});
