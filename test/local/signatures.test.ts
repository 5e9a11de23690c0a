import { hash } from 'node:crypto';
import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { createReadyQueue, signOfferPoll } from '../../cells/ci/scheduler/ready-queue.ts';
import { readyQueueName } from '../../cells/platform/config/topology.ts';
import { SYSTEM_CLOCK } from '../../functions/adapters/connect.ts';
import { createClients, destroyClients } from '../../local/emulators/clients.ts';
import { provision } from '../../local/host/provision.ts';
import { startStack } from '../../local/stack.ts';
import { cellOf } from '../limits/fixtures.ts';

const stack = await startStack({ functions: [] });
afterAll(stack.stop);
const { s3 } = stack.clients;
const { runs: Bucket, logs } = stack.config.buckets;
const MINUTE = 60_000;

await Promise.all(
  [
    { Bucket, Key: 'mine' },
    { Bucket, Key: 'theirs' },
    { Bucket: logs, Key: 'mine' },
  ].map((place) => s3.send(new PutObjectCommand({ ...place, Body: place.Key }))),
);
const urlFor = (options = {}) => getSignedUrl(s3, new GetObjectCommand({ Bucket, Key: 'mine' }), options);
const contentOf = async (Key) =>
  (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToString();
const statusOf = async (url, init = {}) => (await fetch(url, init)).status;

describe('a signed URL', async () => {
  const url = await urlFor();

  test('gives its object, and holds no secret', async () => {
    expect(await (await fetch(url)).text()).toBe('mine');
    const { secretAccessKey } = await s3.config.credentials();
    expect(secretAccessKey).toMatch(/^[0-9a-f]{64}$/);
    expect(url).not.toContain(secretAccessKey);
  });

  test.each([
    ['another key', '/mine?', '/theirs?'],
    ['another bucket', Bucket, logs],
    ['the list of buckets', `/${Bucket}/mine`, '/'],
    ['a listing', '/mine?', '?list-type=2&'],
    ['one more parameter', /$/, '&versionId=1'],
    ['a parameter less', '&x-id=GetObject', ''],
    ['a longer life', 'Expires=900', 'Expires=9000'],
    ['a longer life in a second parameter', /$/, '&X-Amz-Expires=9000'],
    ['another service', '%2Fs3%2F', '%2Fdynamodb%2F'],
    ['another access key', 'Credential=waggle', 'Credential=other'],
    ['another algorithm', 'HMAC-SHA256', 'HMAC-SHA1'],
    ['no signature', /&X-Amz-Signature=\w+/, ''],
    ['nothing but its path', /\?.*/, ''],
    ['another host', '127.0.0.1', 'localhost'],
  ])('is refused with %s', async (_, part, changed) => {
    expect(url.replace(part, changed)).not.toBe(url);
    expect(await statusOf(url.replace(part, changed))).toBe(403);
  });

  test.each(['PUT', 'DELETE', 'POST', 'HEAD'])('is refused with the method %s', async (method) => {
    expect(await statusOf(url, { method })).toBe(403);
    expect(await contentOf('mine')).toBe('mine');
  });

  test('holds from when it was signed until it expires', async () => {
    const signedAgo = async (ms) =>
      statusOf(await urlFor({ expiresIn: 3600, signingDate: new Date(Date.now() - ms) }));
    expect(await Promise.all([55, 61, -20].map((minutes) => signedAgo(minutes * MINUTE)))).toEqual([
      200, 403, 403,
    ]);
  });

  test('for an upload takes only its length, and no header that was not signed', async () => {
    const upload = await cellOf(stack).buckets.runs.uploadUrl('new', 4);
    const put = (body, headers = {}) => statusOf(upload, { method: 'PUT', body, headers });
    expect(await put('longer')).toBe(403);
    expect(await put('four', { 'x-amz-copy-source': `/${Bucket}/theirs` })).toBe(403);
    expect(await put('four', { 'x-amz-meta-format': '9' })).toBe(403);
    await expect(contentOf('new')).rejects.toMatchObject({ name: 'NoSuchKey' });
    expect(await put('four')).toBe(200);
  });
});

describe("a runner's signed poll", async () => {
  const cell = cellOf(stack);
  for (const pool of ['own', 'other']) {
    await createReadyQueue(cell, pool);
    await cell.queues.sendEntries(readyQueueName(cell.config.name, pool), [{ MessageBody: `for ${pool}` }]);
  }
  const poll = await signOfferPoll(cell, 'own');
  const send = ({ url, headers, body }) => fetch(url, { method: 'POST', headers, body });
  const elsewhere = poll.body.replace('own', 'other');
  const withHeader = (name, value) => ({ ...poll, headers: { ...poll.headers, [name]: value } });

  test.each([
    ['another queue', { ...poll, body: elsewhere }, 400],
    [
      'another queue and its hash',
      { ...withHeader('x-amz-content-sha256', hash('sha256', elsewhere)), body: elsewhere },
      403,
    ],
    [
      'a body that is not signed',
      { ...withHeader('x-amz-content-sha256', 'UNSIGNED-PAYLOAD'), body: elsewhere },
      403,
    ],
    ['another operation', withHeader('x-amz-target', 'AmazonSQS.DeleteMessage'), 403],
    [
      'another service',
      withHeader('authorization', poll.headers.authorization.replace('/sqs/', '/s3/')),
      403,
    ],
    ['another path', { ...poll, url: `${poll.url}${Bucket}/theirs` }, 403],
  ])('is refused with %s', async (_, changed, status) => {
    const response = await send(changed);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining('signed')]);
  });

  test('is refused after five minutes', async () => {
    const earlier = cellOf(stack, { ...SYSTEM_CLOCK, now: () => Date.now() - 6 * MINUTE });
    expect((await send(await signOfferPoll(earlier, 'own'))).status).toBe(403);
  });

  test('takes an offer as it was signed, and the refused ones took none', async () => {
    for (const pool of ['own', 'other']) {
      expect(await (await send(await signOfferPoll(cell, pool))).json()).toMatchObject({
        Messages: [{ Body: `for ${pool}`, Attributes: { ApproximateReceiveCount: '1' } }],
      });
    }
  });
});

test('no service takes the access key id with another secret', async () => {
  const { origin: url } = new URL(await urlFor());
  const credentials = { ...(await s3.config.credentials()), secretAccessKey: 'local' };
  const clients = createClients({ url, credentials }, 'function');
  onTestFinished(() => destroyClients(clients));
  for (const service of Object.keys(clients)) {
    await expect(
      provision({ ...stack.clients, [service]: clients[service] }, 'a', url),
    ).rejects.toMatchObject({
      name: 'SignatureDoesNotMatch',
    });
  }
});

test('a PUT whose body is changed after it was signed stores nothing', async () => {
  const put = new PutObjectCommand({ Bucket, Key: 'theirs', Body: 'honest' });
  put.middlewareStack.add(
    (next) => (args) => next({ ...args, request: Object.assign(args.request, { body: 'forged' }) }),
    { step: 'deserialize' },
  );
  await expect(s3.send(put)).rejects.toMatchObject({ name: 'XAmzContentSHA256Mismatch' });
  expect(await contentOf('theirs')).toBe('theirs');
});
