import { gunzipSync } from 'node:zlib';
import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { GetObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { getDiscovery, getIdToken } from '../../protocol/ci/oidc.ts';
import { rerun, reviewJob } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { startTestStack, type TestStack, tenantOf } from '../support/stack.ts';
import { type Claimed, finish, team, workflow } from './fixtures.ts';

const repository = 'acme/app';
const using = (...names: string[]) => ({
  env: Object.fromEntries(names.map((name) => [name, `\${{ secrets.${name} }}`])),
});
const FORK = {
  event: 'pull_request',
  payload: { action: 'opened', pull_request: { head: { repo: { full_name: 'mallory/app' } } } },
};

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 600_000 } });
});
afterAll(() => stack.stop());

describe.concurrent('secrets and variables', () => {
  test('a job gets the secrets that it names, from its own scopes, the narrowest first', async () => {
    const { client, start, pool } = await team(stack);
    const set = (name: string, value: string, scope = {}) =>
      client.call(secretRoutes.put, { name, value, ...scope });
    await set('a', 'tenant');
    await set('B', 'tenant');
    await set('UNNAMED', 'tenant');
    await set('b', 'repository', { repository: 'Acme/App' });
    await set('C', 'another repository', { repository: 'acme/other' });
    await set('D', 'production', { repository, environment: 'Production' });
    await set('D', 'staging', { repository, environment: 'staging' });

    const secrets = { given: 'once', other: 'unnamed' };
    await start(
      workflow({
        plain: using('A', 'B', 'C', 'D', 'GIVEN'),
        deploy: { ...using('D'), needs: 'plain', environment: 'production' },
      }),
      { secrets },
    );
    const plain = await pool.claim();
    expect([plain.secrets, plain.environmentSecrets]).toEqual([
      { A: 'tenant', B: 'repository', GIVEN: 'once' },
      {},
    ]);
    await finish(plain);
    const deploy = await pool.claim();
    expect([deploy.secrets, deploy.environmentSecrets]).toEqual([{}, { D: 'production' }]);
  });

  test('a secret can be listed and removed, but read neither through the API nor from the stores', async () => {
    const { client, start, name } = await team(stack);
    await client.call(secretRoutes.put, { name: 'key', value: 'hunter2-stored' });
    await start(workflow({ a: using('KEY') }), { secrets: { given: 'hunter2-given' } });
    expect(await client.call(secretRoutes.list, {})).toEqual({
      values: [{ name: 'KEY', updatedAt: expect.any(Number) }],
    });

    const { s3, dynamodb } = stack.clients;
    const Bucket = stack.config.buckets.runs;
    const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: `tenants/${name}/` }));
    let stored = JSON.stringify(
      (await dynamodb.send(new ScanCommand({ TableName: stack.config.table }))).Items,
    );
    for (const { Key } of Contents) {
      stored += gunzipSync(
        await (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToByteArray(),
      );
    }
    expect(stored).toContain('secrets.KEY');
    expect(stored).not.toContain('hunter2');

    expect(await client.call(secretRoutes.remove, { name: 'Key' })).toEqual({ removed: true });
    expect(await client.call(secretRoutes.list, {})).toEqual({ values: [] });
  });

  test("a fork's pull request gets no secrets and may write nothing", async () => {
    const { client, start, pool } = await team(stack, {}, { reuse: false });
    await client.call(secretRoutes.put, { name: 'A', value: 'x' });
    await client.call(secretRoutes.put, { name: 'A', value: 'y', repository, environment: 'e' });
    await start(
      workflow({ a: { ...using('A'), environment: 'e' } }, { on: 'pull_request', permissions: 'write-all' }),
      FORK,
    );
    const job = await pool.claim();
    expect([job.secrets, job.environmentSecrets]).toEqual([{}, {}]);
    expect(job.permissions).toMatchObject({ contents: 'read', 'id-token': 'none' });
  });

  test("variables reach the plan, and an environment's reach its jobs", async () => {
    const { client, start, pool } = await team(stack);
    await client.call(variableRoutes.put, { name: 'where', value: 'tenant' });
    await client.call(variableRoutes.put, { name: 'WHERE', value: 'repository', repository });
    await client.call(variableRoutes.put, {
      name: 'WHERE',
      value: 'environment',
      repository,
      environment: 'e',
    });
    await start(workflow({ a: { name: '${{ vars.where }} ${{ vars.given }}', environment: 'e' } }), {
      vars: { given: 'given' },
    });
    expect(await pool.claim()).toMatchObject({
      name: 'repository given',
      frame: { contexts: { vars: { WHERE: 'environment' } } },
    });
  });

  test('a scope that is full, or that cannot be, is refused', async () => {
    const { client } = await stack.addTenant();
    const put = (name: string, scope = {}) =>
      client.call(variableRoutes.put, { name, value: 'x'.repeat(48 * 1024), ...scope });
    for (let n = 0; n < 10; n++) await put(`V${n}`);
    await expect(put('V10')).rejects.toMatchObject({ code: 'too-large' });
    await expect(put('V', { environment: 'e' })).rejects.toThrow('belongs to a repository');
    await expect(put('GITHUB_X')).rejects.toThrow('GITHUB_');
  });
});

describe.concurrent('environments', () => {
  const deploy = workflow({ deploy: { environment: 'production' } });

  test('branch rules admit the refs that they name, when the ref is trusted', async () => {
    const { client, start, run, pool, name } = await team(stack);
    await client.call(putEnvironment, { repository, name: 'production', branches: ['main', 'release/*'] });
    for (const ref of ['refs/heads/feature', 'refs/tags/main']) {
      expect((await run(deploy, { ref })).jobs).toMatchObject([
        { conclusion: 'failure', reason: expect.stringContaining(ref) },
      ]);
    }
    const writer = tenantOf(stack.url, name, await stack.token({ role: 'write', tenant: name }));
    expect((await writer.run(deploy)).jobs).toMatchObject([
      { conclusion: 'failure', reason: expect.stringContaining('is trusted only if') },
    ]);

    const allowed = await start(deploy, { ref: 'refs/heads/release/2' });
    expect((await pool.claim()).run).toBe(allowed);
  });

  test('a job waits for approval, in each attempt anew', async () => {
    const { client, start, pool, why, jobNamed, waitForRun } = await team(stack);
    await client.call(putEnvironment, { repository, name: 'production', approval: true });
    const review = async (run: string, approve: boolean) => {
      await why(run, 'deploy', 'approval');
      await client.call(reviewJob, { job: (await jobNamed(run, 'deploy')).id, approve });
    };
    const run = await start(deploy);
    await review(run, false);
    expect((await waitForRun(run)).jobs).toMatchObject([{ conclusion: 'failure', attempts: 0 }]);

    const again = (await client.call(rerun, { run, failedOnly: true })).run;
    await review(again, true);
    expect((await pool.claim()).run).toBe(again);
  });
});

describe.concurrent('OIDC', () => {
  const asking = (job = {}) => workflow({ a: { permissions: { 'id-token': 'write' }, ...job } });
  const tokenOf = async (job: Claimed) =>
    (await job.lease.withToken(job.jobToken).call(getIdToken, { audience: 'cloud' })).value;

  async function verify(token: string, tenant: string) {
    const { issuer, jwks_uri } = await stack.admin.call(getDiscovery, { tenant });
    return (await jwtVerify(token, createRemoteJWKSet(new URL(jwks_uri)), { issuer, audience: 'cloud' }))
      .payload;
  }

  test("a token has GitHub's claims, and verifies under its own tenant's issuer alone", async () => {
    const [{ start, pool, name }, other] = [await team(stack), await stack.addTenant()];
    await start(asking({ environment: 'eu:prod' }));
    const token = await tokenOf(await pool.claim());
    expect(await verify(token, name)).toMatchObject({
      sub: 'repo:acme/app:environment:eu%3Aprod',
      ref: 'refs/heads/main',
      repository,
      run_attempt: '1',
      job_workflow_ref: 'acme/app/.github/workflows/ci.yml@refs/heads/main',
    });
    await expect(verify(token, other.name)).rejects.toThrow('no applicable key');
  });

  test("a writer's snapshot cannot pass for the branch that it names", async () => {
    const { pool, name } = await team(stack);
    await tenantOf(stack.url, name, await stack.token({ role: 'write', tenant: name })).start(asking());
    expect(await verify(await tokenOf(await pool.claim()), name)).toMatchObject({
      sub: 'repo:acme/app:ref:refs/snapshots/heads/main',
      ref: 'refs/snapshots/heads/main',
    });
  });
});
