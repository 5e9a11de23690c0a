/** Answers of AWS that the emulators never give, through the real SDK. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { S3Client } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectKms } from '../../cells/platform/crypto/kms.ts';
import { Bucket } from '../../cells/platform/store/bucket.ts';
import { Objects } from '../../cells/platform/store/objects.ts';
import { CLIENT_OPTIONS } from '../../functions/adapters/connect.ts';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';

async function serve(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

const CODES = { 409: 'ConditionalRequestConflict', 412: 'PreconditionFailed' };

/** Gives the conditional writes these statuses in turn. */
async function s3Answering(...statuses) {
  const begun = [];
  const endpoint = await serve(async (request, response) => {
    await buffer(request);
    const status = request.headers['if-none-match'] ? statuses.shift() : 200;
    response.writeHead(status, { etag: '"1"' });
    if (status !== 200) return response.end(`<Error><Code>${CODES[status]}</Code></Error>`);
    if (/\?uploads/.test(request.url)) begun.push(request.url);
    response.end(request.method === 'POST' ? `<Result><UploadId>${begun.length}</UploadId></Result>` : '');
  });
  const credentials = { accessKeyId: 'key', secretAccessKey: 'secret' };
  const client = new S3Client({
    ...CLIENT_OPTIONS,
    endpoint,
    region: 'us-east-1',
    credentials,
    forcePathStyle: true,
  });
  return { bucket: new Bucket(client, 'runs'), objects: new Objects(client, 'logs'), begun, statuses };
}

test('a conditional write that meets another is made again, and so learns who won', async () => {
  const { bucket } = await s3Answering(409, 409, 200, 409, 412);
  expect([await bucket.create('a', 1), await bucket.create('b', 1)]).toEqual([true, false]);
});

test('an upload in parts that meets another begins again', async () => {
  const { objects, begun, statuses } = await s3Answering(409, 200);
  await objects.create('log', Buffer.alloc(PART_BYTES + 1));
  expect([begun.length, statuses]).toEqual([2, []]);
});

test('a conflict that lasts is an error, and never taken for an object that is there', async () => {
  const { bucket } = await s3Answering(...Array(9).fill(409));
  await expect(bucket.create('a', 1)).rejects.toMatchObject({ name: 'ConditionalRequestConflict' });
});

test('a call that KMS never answers is made again', async () => {
  let calls = 0;
  const endpoint = await serve((_, response) => {
    if (calls++ > 0) response.end(JSON.stringify({ CiphertextBlob: btoa('wrapped') }));
  });
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'key',
    AWS_SECRET_ACCESS_KEY: 'secret',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_PROFILE: undefined,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(Buffer.from(await connectKms('key').wrap(Buffer.from('plain'), 'acme')).toString()).toBe('wrapped');
});
