/** For tests that hold a job's token and call the cell with it, as a step that goes round the gateway could. */
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { beginArtifact, commitArtifact } from '../../protocol/ci/artifacts.ts';
import { beginCacheSave, commitCacheSave, lookUpCache } from '../../protocol/ci/cache.ts';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';
import { workflow } from '../cells/fixtures.ts';
import type { TestPool, TestStack, TestTenant } from '../support/stack.ts';

export const VERSION = 'v';
export const REPOSITORY = { repository: { default_branch: 'main' } };

export async function putParts({ upload, urls }, content) {
  const bytes = Buffer.from(content);
  const etags = await Promise.all(
    urls.map(async (url, n) => {
      const response = await fetch(url, {
        method: 'PUT',
        headers: { 'content-type': 'application/octet-stream' },
        body: bytes.subarray(n * PART_BYTES, (n + 1) * PART_BYTES),
      });
      if (!response.ok) throw new Error(`S3 answered ${response.status}`);
      return response.headers.get('etag');
    }),
  );
  return { upload, etags };
}

export async function contentAt(url) {
  const response = await fetch(url);
  return response.ok ? response.text() : response.status;
}

export function withToken(claimed) {
  const client = claimed.lease.withToken(claimed.jobToken);
  const stage = async (key, content) =>
    putParts(
      await client.call(beginCacheSave, { key, version: VERSION, bytes: Buffer.byteLength(content) }),
      content,
    );
  const stageArtifact = async (name, content, rest = {}) =>
    putParts(await client.call(beginArtifact, { name, bytes: Buffer.byteLength(content), ...rest }), content);
  const lookUp = async (...keys) => (await client.call(lookUpCache, { keys, version: VERSION })).hit;
  return {
    ...claimed,
    client,
    stage,
    stageArtifact,
    lookUp,
    save: async (key, content = key) => client.call(commitCacheSave, await stage(key, content)),
    upload: async (name, content = name, rest = {}) =>
      client.call(commitArtifact, await stageArtifact(name, content, rest)),
    async restore(...keys) {
      const hit = await lookUp(...keys);
      return hit && contentAt(hit.url);
    },
  };
}

/** Starts a one-job run and claims it. */
export async function jobOf(
  tenant: Pick<TestTenant, 'start'> & { pool: TestPool },
  { event = 'push', payload = {}, ...rest } = {},
) {
  const on = event === 'workflow_run' ? { workflow_run: { workflows: ['CI'] } } : event;
  await tenant.start(workflow({ a: {} }, { on }), {
    event,
    payload: { ...REPOSITORY, ...payload },
    ignoreFilters: true,
    ...rest,
  });
  return withToken(await tenant.pool.claim());
}

export async function objectsOf({ clients, config }: TestStack, tenant: string) {
  const command = new ListObjectsV2Command({ Bucket: config.buckets.cache, Prefix: `tenants/${tenant}/` });
  return (await clients.s3.send(command)).Contents ?? [];
}

export async function manifestsOf({ clients, config }: TestStack, tenant: string) {
  const { Items } = await clients.dynamodb.send(new ScanCommand({ TableName: config.table }));
  return Items.filter(({ pk }) => pk.S.startsWith(`manifest#${tenant}#`)).map(({ content }) =>
    JSON.parse(content.S),
  );
}
