import { randomBytes } from 'node:crypto';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { Objects } from '../../cells/platform/store/objects.ts';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';
import { sharedEmulators } from '../local/fixtures.ts';

const { s3 } = await sharedEmulators();
await s3.send(new CreateBucketCommand({ Bucket: 'logs' }));
const objects = new Objects(s3, 'logs');

const calls: string[] = [];
s3.middlewareStack.add((next, { commandName }) => (args) => {
  calls.push(commandName.replace(/Command$/, ''));
  return next(args);
});

test.each([
  [PART_BYTES, ['PutObject']],
  [
    PART_BYTES + 1,
    ['CreateMultipartUpload', 'UploadPart', 'UploadPart', 'CompleteMultipartUpload', 'AbortMultipartUpload'],
  ],
])(
  'an object of %i bytes is created once, and a second try leaves nothing behind',
  async (size, expected) => {
    const [key, first] = [`log-${size}`, randomBytes(size)];
    await objects.create(key, first);
    calls.length = 0;
    await objects.create(key, Buffer.alloc(size));
    expect(calls).toEqual(expected);
    expect((await objects.read(key)).equals(first)).toBe(true);
  },
);
