import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as sdk from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { beforeEach, expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { sharedEmulators } from './fixtures.ts';

const { s3, folder } = await sharedEmulators();
const MiB = 1024 ** 2;

let Bucket: string;
let earlierFiles: string[];
const call = (name, input = {}) => s3.send(new (Reflect.get(sdk, `${name}Command`))({ Bucket, ...input }));
const read = async (Key, Range?) => buffer((await call('GetObject', { Key, Range })).Body);
const refusal = (called) =>
  called.then(
    () => 'none',
    ({ name }) => name,
  );
const allFiles = () => readdirSync(join(folder, 'store/objects'));
const filesBecome = (count) =>
  until(() => allFiles().filter((name) => !earlierFiles.includes(name)).length === count);

beforeEach(async () => {
  Bucket = `bucket-${randomBytes(4).toString('hex')}`;
  earlierFiles = allFiles();
  await call('CreateBucket');
});

async function upload(Key, bodies) {
  const { UploadId } = await call('CreateMultipartUpload', { Key, ContentType: 'application/zip' });
  const Parts = [];
  for (const [n, Body] of bodies.entries()) {
    const { ETag } = await call('UploadPart', { Key, UploadId, PartNumber: n + 1, Body });
    Parts.push({ ETag, PartNumber: n + 1 });
  }
  const complete = (parts = Parts, more = {}) =>
    call('CompleteMultipartUpload', { Key, UploadId, MultipartUpload: { Parts: parts }, ...more });
  return { UploadId, Parts, complete };
}

test('an object keeps its bytes and its headers, and a new one leaves no file of the old', async () => {
  const described = {
    ContentType: 'text/plain',
    ContentDisposition: 'attachment',
    Metadata: { format: '1' },
  };
  await call('PutObject', { Key: 'a', Body: 'old' });
  await call('PutObject', { Key: 'a', Body: '', ContentLength: 0, ...described });
  expect(await call('HeadObject', { Key: 'a' })).toMatchObject({ ...described, ContentLength: 0 });
  expect(await read('a')).toHaveLength(0);
  await filesBecome(1);
  await call('DeleteObject', { Key: 'a' });
  await filesBecome(0);
  expect(await refusal(call('HeadObject', { Key: 'a' }))).toBe('NotFound');
  expect(await refusal(call('GetObject', { Bucket: 'absent', Key: 'a' }))).toBe('NoSuchBucket');
});

test('any text is a key and never a path, and keys are listed in the order of their bytes', async () => {
  const keys = [
    '../../escape',
    'a//b/',
    ' a b+%2F?&=#',
    '<Key>&amp;"\n',
    '\uffee',
    '🐝',
    'A',
    'a',
    'x'.repeat(1024),
  ];
  await Promise.all(keys.map((Key) => call('PutObject', { Key, Body: Key })));
  for (const Key of keys) expect(String(await read(Key))).toBe(Key);
  expect(
    readdirSync(folder, { recursive: true }).filter((path) => !/^store(\/objects(\/\w{32})?)?$/.test(path)),
  ).toEqual([]);

  const pages = await Array.fromAsync(sdk.paginateListObjectsV2({ client: s3, pageSize: 2 }, { Bucket }));
  expect(pages.flatMap(({ Contents }) => Contents.map(({ Key }) => Key))).toEqual(
    keys.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b))),
  );
  const listed = async (input) => (await call('ListObjectsV2', input)).Contents?.map(({ Key }) => Key);
  expect(await listed({ Prefix: 'a' })).toEqual(['a', 'a//b/']);
  expect(await listed({ Prefix: 'a', StartAfter: 'a' })).toEqual(['a//b/']);
  expect(await listed({ Prefix: 'a', StartAfter: 'A' })).toEqual(['a', 'a//b/']);

  await call('DeleteObjects', { Delete: { Objects: keys.map((Key) => ({ Key })) } });
  expect(await listed({})).toBeUndefined();
  expect(await refusal(call('PutObject', { Key: 'x'.repeat(1025), Body: 'a' }))).toBe('InvalidArgument');
});

test('of many conditional writes at once, one wins and the others leave no file', async () => {
  const put = (Body, condition) => refusal(call('PutObject', { Key: 'a', Body, ...condition }));
  const outcomes = await Promise.all([...'01234567'].map((body) => put(body, { IfNoneMatch: '*' })));
  expect(outcomes.toSorted()).toEqual([...Array(7).fill('PreconditionFailed'), 'none']);
  expect(String(await read('a'))).toBe(String(outcomes.indexOf('none')));
  const { ETag } = await call('HeadObject', { Key: 'a' });
  expect([await put('b', { IfMatch: ETag }), await put('c', { IfMatch: ETag })]).toEqual([
    'none',
    'PreconditionFailed',
  ]);
  await filesBecome(1);
});

test('a multipart object is read whole and by ranges, also while it is deleted', async () => {
  const parts = [randomBytes(5 * MiB), randomBytes(12 * MiB), randomBytes(10)];
  const whole = Buffer.concat(parts);
  const { complete, Parts } = await upload('a', [...parts, 'unused']);
  await complete(Parts.slice(0, 3));
  await filesBecome(3);
  const ranges = {
    [`${5 * MiB - 2}-${5 * MiB + 1}`]: whole.subarray(5 * MiB - 2, 5 * MiB + 2),
    [`${17 * MiB}-${99 * MiB}`]: parts[2],
    [`${17 * MiB}-`]: parts[2],
    '-15': whole.subarray(-15),
  };
  for (const [range, bytes] of Object.entries(ranges))
    expect(await read('a', `bytes=${range}`)).toEqual(bytes);
  expect(await refusal(read('a', `bytes=${whole.length}-`))).toBe('InvalidRange');

  const [reading, abandoned] = await Promise.all([1, 2].map(() => call('GetObject', { Key: 'a' })));
  await call('DeleteObject', { Key: 'a' });
  abandoned.Body.destroy();
  expect(reading.ContentType).toBe('application/zip');
  expect((await buffer(reading.Body)).equals(whole)).toBe(true);
  await filesBecome(0);
});

test('an upload is completed only with its own parts, in order, and an aborted one leaves no file', async () => {
  await call('PutObject', { Key: 'a', Body: 'there' });
  const { complete, Parts, UploadId } = await upload('a', [randomBytes(5 * MiB), 'small', 'last']);
  const [first, second] = Parts;
  expect(await refusal(complete())).toBe('EntityTooSmall');
  expect(await refusal(complete([first, first]))).toBe('InvalidPartOrder');
  expect(await refusal(complete([{ ...first, ETag: second.ETag }]))).toBe('InvalidPart');
  expect(await refusal(complete([first], { IfNoneMatch: '*' }))).toBe('PreconditionFailed');
  expect(await refusal(complete([first], { Key: 'b' }))).toBe('NoSuchUpload');
  await call('AbortMultipartUpload', { Key: 'a', UploadId });
  expect(await refusal(call('UploadPart', { Key: 'a', UploadId, PartNumber: 1, Body: 'late' }))).toBe(
    'NoSuchUpload',
  );
  expect(String(await read('a'))).toBe('there');
  await filesBecome(1);
});

test('an upload that breaks off stores nothing', async () => {
  const url = await getSignedUrl(s3, new sdk.PutObjectCommand({ Bucket, Key: 'a' }));
  const put = request(url, { method: 'PUT', headers: { 'content-length': 100 } });
  put.write('half');
  await filesBecome(1);
  await once(put.destroy(), 'error');
  await filesBecome(0);
  expect(await refusal(read('a'))).toBe('NoSuchKey');
});

test('an operation that is not emulated is refused, and not taken for a plainer one', async () => {
  await call('PutObject', { Key: 'a', Body: 'kept' });
  const others = [
    call('CopyObject', { Key: 'a', CopySource: `${Bucket}/b` }),
    call('DeleteObjectTagging', { Key: 'a' }),
    call('ListObjectsV2', { Delimiter: '/' }),
  ];
  expect(await Promise.all(others.map(refusal))).toEqual(Array(3).fill('NotImplemented'));
  expect(String(await read('a'))).toBe('kept');
});
