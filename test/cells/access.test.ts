import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { endpoints as api } from '../../functions/api.ts';
import { endpoints as runnerApi } from '../../functions/runner-api.ts';
import { getEvent } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { readLog } from '../../protocol/logs.ts';
import { hasBody, type Route } from '../../protocol/route.ts';
import { cancelRun, explainJob, getJob, getRun, rerun, reviewJob } from '../../protocol/runs.ts';
import { startTestStack, submission, type TestStack } from '../support/stack.ts';
import { finish, team, workflow } from './fixtures.ts';

const routes = [...api, ...runnerApi].map(({ route }) => route);
const guarded = routes.filter(({ access }) => access !== 'anyone');

let stack: TestStack;
let tokens: Record<string, string>;
let callers: Record<string, string>;
beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 600_000 } });
  const { name: tenant, token, pool, start } = await team(stack);
  await start(workflow({ a: {} }));
  const { leaseToken, jobToken } = await pool.claim();
  tokens = {
    admin: stack.adminToken,
    'tenant-admin': token,
    write: await stack.token({ role: 'write', tenant }),
    read: await stack.token({ role: 'read', tenant }),
    runner: pool.token,
    lease: leaseToken,
    job: jobToken,
  };
  callers = { ...tokens, 'any-admin': token, 'any-token': token };
});
afterAll(() => stack.stop());

async function send(
  route: Route,
  token: string | undefined,
  body = '{"unexpected": 1}',
  path = route.path.replace(/:\w+/g, 'x'),
) {
  const response = await fetch(stack.url + path, {
    method: route.method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    body: hasBody(route) ? body : undefined,
  });
  return { status: response.status, ...(await response.json()).error };
}

describe('who may call what', () => {
  test('only health and the public OIDC documents are open', () => {
    expect(routes.filter(({ access }) => access === 'anyone').map(({ path }) => path)).toEqual([
      '/health',
      '/oidc/:tenant/.well-known/openid-configuration',
      '/oidc/:tenant/.well-known/jwks',
    ]);
  });

  test.each(guarded)('$method $path admits $access and no lower role', async (route) => {
    const allowed = {
      read: ['read', 'write', 'tenant-admin'],
      write: ['write', 'tenant-admin'],
      'any-admin': ['admin', 'tenant-admin'],
      'any-token': ['admin', 'tenant-admin', 'write', 'read', 'runner'],
    }[route.access] ?? [route.access];
    const admitted = [];
    for (const [role, token] of Object.entries({
      ...tokens,
      none: undefined,
      unknown: `wgl_${'0'.repeat(40)}`,
    })) {
      if (![401, 403].includes((await send(route, token)).status)) admitted.push(role);
    }
    // This job lacks the permission that an ID token needs.
    expect(admitted.sort()).toEqual(route.path === '/v1/job/id-token' ? [] : allowed.sort());
  });

  test("another tenant's ids do not exist", async () => {
    const [owner, stranger] = [await team(stack), await stack.addTenant()];
    const event = await owner.submit(workflow({ a: {} }));
    const { run, job } = await owner.pool.claim();
    const { client } = stranger;
    const calls = await Promise.allSettled([
      client.call(getEvent, { event }),
      ...[getRun, cancelRun, rerun].map((route) => client.call(route, { run })),
      ...[getJob, explainJob, readLog].map((route) => client.call(route, { job })),
      client.call(reviewJob, { job, approve: true }),
    ]);
    expect(calls.map((call) => call.status === 'rejected' && call.reason.code)).toEqual(
      Array(8).fill('not-found'),
    );
  });

  test("a job's token has its permissions, its repository and its attempt's life, and no more", async () => {
    const { start, pool, client } = await team(stack);
    const elsewhere = await start(workflow({ a: { 'runs-on': 'nowhere' } }), { repository: 'acme/other' });
    const run = await start(workflow({ a: { permissions: { actions: 'read' } } }));
    const job = await pool.claim();
    const asJob = client.withToken(job.jobToken);

    expect((await asJob.call(getRun, { run })).id).toBe(run);
    await expect(asJob.call(cancelRun, { run })).rejects.toThrow('"actions: write"');
    await expect(asJob.call(getRun, { run: elsewhere })).rejects.toMatchObject({ code: 'not-found' });
    await finish(job);
    await expect(asJob.call(getRun, { run })).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  test('the table holds no token', async () => {
    const { Items } = await stack.clients.dynamodb.send(new ScanCommand({ TableName: stack.config.table }));
    for (const token of Object.values(tokens)) expect(JSON.stringify(Items)).not.toContain(token.slice(-30));
  });
});

describe('a malformed request', () => {
  const BODIES = ['{', 'null', '[]', '"text"', '\u0000', `{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}`];

  test.each(guarded.filter(hasBody))('to $path gets 4xx', async (route) => {
    for (const body of BODIES)
      expect([400, 413]).toContain((await send(route, callers[route.access], body)).status);
  });

  test.each(routes.filter(({ path }) => path.includes(':')))(
    'for $path gets 4xx, whatever is in the path',
    async (route) => {
      for (const segment of ['%', '%00', '%20', '%F0%9F%90%9D', 'a%23b', 'x'.repeat(3000)]) {
        const { status } = await send(
          route,
          callers[route.access],
          '{}',
          route.path.replace(/:\w+/g, segment),
        );
        expect([400, 404]).toContain(status);
      }
    },
  );

  test('is told which field is wrong, or which limit it passed', async () => {
    const route = routes.filter(({ path }) => path === '/v1/events')[0];
    const post = (overrides: object) => send(route, tokens.write, JSON.stringify(submission('', overrides)));
    expect(await post({ sha: 'main' })).toMatchObject({
      status: 400,
      message: expect.stringMatching(/not a commit id.*at sha/s),
    });
    expect(await post({ workflows: ['gone.yml'] })).toMatchObject({
      status: 400,
      message: expect.stringContaining('gone.yml'),
    });
    expect(await post({ payload: { x: 'x'.repeat(LIMITS.requestBytes) } })).toMatchObject({ status: 413 });
  });

  test('to no route gets 404', async () => {
    expect(await send(routes[0], undefined, '', '/v1/nothing')).toMatchObject({
      status: 404,
      code: 'not-found',
    });
  });
});
