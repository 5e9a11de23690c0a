/** The local S3 keeps no versions, so the real SDK talks to a listing that answers as AWS documents. */
import { Readable } from 'node:stream';
import { S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { undelete } from '../../recovery/undelete.ts';

function bucketWith(entries: { id: string; type: string; at: string }[]) {
  const reply = (xml: string) => ({
    response: { statusCode: 200, headers: {}, body: Readable.from([Buffer.from(xml)]) },
  });
  const handle = async ({ method, query, body }) => {
    if (method === 'POST') {
      for (const [, id] of body.matchAll(/<VersionId>(.*?)</g))
        entries.splice(
          entries.findIndex((entry) => entry.id === id),
          1,
        );
      return reply('<DeleteResult/>');
    }
    const marker = query['version-id-marker'];
    const start = entries.findIndex(({ id }) => id === marker) + 1;
    if (marker && start === 0) throw new Error('the listing goes on from a version that is gone');
    const page = entries.slice(start, start + 2);
    const listed = page.map(
      ({ id, type, at }) =>
        `<${type}><Key>key</Key><VersionId>${id}</VersionId><LastModified>${at}T00:00:00Z</LastModified></${type}>`,
    );
    const next = `<NextKeyMarker>key</NextKeyMarker><NextVersionIdMarker>${page.at(-1)?.id}</NextVersionIdMarker>`;
    const isTruncated = `<IsTruncated>${start + 2 < entries.length}</IsTruncated>`;
    return reply(`<ListVersionsResult>${isTruncated}${next}${listed.join('')}</ListVersionsResult>`);
  };
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return new S3Client({
    region: 'us-east-1',
    endpoint: 'http://127.0.0.1',
    credentials,
    requestHandler: { handle },
  });
}

test('only the delete markers since the restored time are removed, on every page', async () => {
  const entries = [
    { id: 'new-object', type: 'Version', at: '2026-03-01' },
    { id: 'late', type: 'DeleteMarker', at: '2026-03-01' },
    { id: 'early', type: 'DeleteMarker', at: '2026-01-01' },
    { id: 'old-object', type: 'Version', at: '2026-01-01' },
    { id: 'on-time', type: 'DeleteMarker', at: '2026-02-01' },
  ];
  const s3 = bucketWith(entries);
  expect(await undelete('git', new Date('2026-02-01'), s3)).toBe(2);
  expect(entries.map(({ id }) => id)).toEqual(['new-object', 'early', 'old-object']);
  expect(await undelete('git', new Date('2026-02-01'), s3)).toBe(0);
});
