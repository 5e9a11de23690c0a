/** Every route, as the functions' own tables list them, against every kind of caller. */

import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FUNCTIONS } from '../../cells/platform/config/topology.ts';
import { startDeployment } from '../../local/deployment.ts';
import { createToken, putPool, putTenant } from '../../protocol/admin/admin.ts';
import { addTeam, addUser } from '../../protocol/admin/people.ts';
import { submitEvent } from '../../protocol/ci/events.ts';
import { addHook } from '../../protocol/ci/hooks.ts';
import { handBackJob } from '../../protocol/ci/machines.ts';
import { claimOffer, completeJob } from '../../protocol/ci/runner.ts';
import { cancelRun, getRun } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { Client } from '../../protocol/client/client.ts';
import { ROUTES } from '../../protocol/client/routes.ts';
import { CELL_HEADER } from '../../protocol/core/cells.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { type Access, hasBody, type Route } from '../../protocol/core/route.ts';
import { withToken } from '../cache/fixtures.ts';
import { startTestStack, submission, type TestStack } from '../support/stack.ts';
import { finish, team, workflow } from './fixtures.ts';
import { routerRoutes, routes } from './routes.ts';

const guarded = routes.filter(({ access }) => access !== 'anyone');

const ADMITTED: Record<Exclude<Access, 'anyone'>, string[]> = {
  'any-token': ['admin', 'tenant-admin', 'write', 'read', 'runner'],
  person: ['admin', 'tenant-admin', 'write', 'read'],
  admin: ['admin'],
  'any-admin': ['admin', 'tenant-admin'],
  'member-or-admin': ['admin', 'read', 'write', 'tenant-admin'],
  'tenant-admin': ['tenant-admin'],
  'repository-admin': ['tenant-admin'],
  write: ['write', 'tenant-admin'],
  read: ['read', 'write', 'tenant-admin'],
  runner: ['runner'],
  lease: ['lease'],
  job: ['job'],
};

const FEWER = {
  // This job lacks the permission that an ID token needs.
  'GET /v1/job/id-token': [],
  // A service token has none of its own, and only an admin may name a person.
  'GET /v1/personal-tokens': ['admin', 'tenant-admin'],
  'GET /v1/keys': ['admin', 'tenant-admin'],
};

let stack: TestStack;
let tokens: Record<string, string>;
/** What the functions behind the API have asked of the table and the buckets. */
let asked: string[] = [];

beforeAll(async () => {
  stack = await startTestStack({
    settings: { hooks: { allow: ['127.0.0.1/32'] }, leaseMs: 600_000 },
    instrument({ dynamodb, s3 }, name) {
      if (!FUNCTIONS[name]?.triggers.some(({ kind }) => kind === 'http')) return;
      const note = (next) => (args) => {
        asked.push(JSON.stringify({ ...args.input, Body: undefined }));
        return next(args);
      };
      for (const client of [dynamodb, s3]) client.middlewareStack.add(note, { step: 'initialize' });
    },
  });
  tokens = { admin: stack.adminToken, ...(await callersOf(await team(stack))) };
});
afterAll(() => stack.stop());

async function callersOf({ name: tenant, token, pool, start }, job = {}) {
  await start(workflow({ a: job }));
  const { leaseToken, jobToken, actionsToken } = await pool.claim();
  return {
    'tenant-admin': token,
    write: await stack.token({ role: 'write', tenant }),
    read: await stack.token({ role: 'read', tenant }),
    runner: pool.token,
    lease: leaseToken,
    job: jobToken,
    actions: actionsToken,
  };
}

const tokenFor = ({ access }: Route, from = tokens) =>
  ADMITTED[access]?.map((role) => from[role]).findLast(Boolean);

async function send(
  route: Route,
  token: string | undefined,
  body = '{"unexpected": 1}',
  path = route.path.replace(/:\w+/g, 'x'),
  { url, headers } = { url: stack.url, headers: {} },
) {
  const response = await fetch(url + path, {
    method: route.method,
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
    body: hasBody(route) ? body : undefined,
  });
  return { status: response.status, ...(await response.json()).error };
}

describe('who may call what', () => {
  test('only health and the public OIDC documents are open', () => {
    const open = [...routes, ...routerRoutes].filter(({ access }) => access === 'anyone');
    expect(new Set(open.map(({ path }) => path))).toEqual(
      new Set([
        '/health',
        '/v1/session',
        '/v1/site',
        // These lead to a session or a token, which test/sign-in checks.
        ...['/v1/session/transfer', '/v1/sign-in/methods', '/v1/sign-in/start', '/v1/sign-in/finish'],
        ...['/v1/devices', '/v1/devices/:code/token', '/v1/devices/:code/tenant'],
        // These take a permit, which test/logs checks.
        '/v1/logs/head',
        '/v1/logs/segment',
        // It says what the token in its body may do, which test/hosted checks.
        '/v1/git/inspect',
        '/oidc/:tenant/.well-known/openid-configuration',
        '/oidc/:tenant/.well-known/jwks',
      ]),
    );
  });

  test('the OpenAPI document is made from the routes that are served, and from no others', () => {
    const named = (list: Route[]) => new Set(list.map(({ method, path }) => `${method} ${path}`));
    expect(named([...ROUTES.values()])).toEqual(named([...routes, ...routerRoutes]));
  });

  test.each(guarded)('$method $path admits $access and no other role', async (route) => {
    const unknown = `${tokens['tenant-admin'].slice(0, -1)}u`;
    const admitted = await Promise.all(
      Object.entries({ ...tokens, none: undefined, unknown }).map(async ([role, token]) =>
        [401, 403].includes((await send(route, token)).status) ? [] : role,
      ),
    );
    const allowed = FEWER[`${route.method} ${route.path}`] ?? ADMITTED[route.access];
    expect(admitted.flat().sort()).toEqual(allowed.toSorted());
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

/**
 * Each route gets a well-formed request that is filled, field by field, with the victim's names and ids. A new
 * route with a field that `theirs` lacks fails here until the field is given a value.
 */
describe("with another tenant's names and ids", () => {
  const VICTIM = 'victim';
  const repository = 'acme/app';
  /** These name something of one tenant's. Any other field, such as a repository, means the caller's own. */
  const IDS = ['tenant', 'grant', 'pool', 'event', 'run', 'job', 'upload', 'offer', 'hook', 'owner'];
  /** This cell hosts no repositories, and the stranger is no person. */
  const OWN_REFUSALS = {
    createRepository: 'conflict',
    createMirror: 'conflict',
    getGitAddresses: 'conflict',
    connectAccount: 'forbidden',
    getDevice: 'forbidden',
    decideDevice: 'forbidden',
  };
  let theirs: Record<string, unknown>;
  let special: Map<Route, object>;
  let callers: Record<'victim' | 'stranger', Record<string, string>>;

  beforeAll(async () => {
    const victim = await team(stack, { name: VICTIM });
    const { client, pool } = victim;
    const marked = { name: 'MARK', value: VICTIM, repository };
    await Promise.all([client.call(secretRoutes.put, marked), client.call(variableRoutes.put, marked)]);
    await client.call(putEnvironment, { repository, name: VICTIM });
    const event = await victim.submit(workflow({ a: { name: VICTIM }, b: { name: VICTIM } }));
    const job = withToken(await pool.claim());
    await Promise.all([job.save('MARK'), job.upload('MARK')]);
    const grant = { role: 'read', tenant: VICTIM } as const;
    const { id } = await client.call(createToken, { grant, name: VICTIM });
    // Nothing is sent to it, since no push comes from GitHub here.
    const { hook } = await client.call(addHook, { url: `${stack.url}/${VICTIM}`, events: ['push'] });
    const person = { login: VICTIM, team: VICTIM };
    await Promise.all([client.call(addUser, { login: VICTIM }), client.call(addTeam, { team: VICTIM })]);
    theirs = {
      ...{ ...person, role: 'read', publicKey: 'x', owner: VICTIM, repo: 'app' },
      pattern: 'refs/heads/main',
      ...{ issuer: stack.url, clientId: 'x', enabled: false, group: 'x', code: 'BBBB-BBBB' },
      ...{ hook: hook.id, delivery: crypto.randomUUID() },
      ...{
        ...marked,
        value: 'x',
        tenant: VICTIM,
        grant,
        pool: pool.name,
        event,
        run: job.run,
        job: job.job,
        id,
      },
      ...{ ...(await pool.takeOffer()), ...(await job.stage('STAGED', 'x')) },
      ...{ key: 'MARK', keys: ['MARK'], version: 'v', bytes: 1, partBytes: [1], approve: true },
      ...{
        workflow: 'ci.yml',
        from: '2000-01-01',
        to: '2999-01-01',
        outcome: { conclusion: 'failure' },
        report: {},
        source: { url: `${stack.url}/source` },
      },
    };
    special = new Map([
      [submitEvent, submission(workflow({}))],
      [addHook, { url: `${stack.url}/stranger`, events: ['push'] }],
      [ROUTES.get('putGrant'), { team: undefined }],
      [ROUTES.get('connectAccount'), { method: 'oidc', secret: 'x'.repeat(40), query: '' }],
      [ROUTES.get('createSignInCode'), { login: undefined }],
      [ROUTES.get('readLog'), { from: 0 }],
      [ROUTES.get('setLogRetention'), { days: 90 }],
      [ROUTES.get('signParts'), { from: 0 }],
      [ROUTES.get('deleteOwnArtifact'), { id: 1 }],
    ]);
    callers = {
      victim: { 'tenant-admin': victim.token, job: job.jobToken },
      stranger: await callersOf(await team(stack), { permissions: 'write-all' }),
    };
  });

  async function attempt(route: Route, token: string) {
    const fields = Object.keys(route.input.shape).filter((field) => field in theirs);
    const input = {
      ...Object.fromEntries(fields.map((field) => [field, theirs[field]])),
      ...special.get(route),
    };
    route.input.parse(input);
    asked = [];
    const outcome = await stack.admin
      .withToken(token)
      .call(route, input)
      .then(
        (reply) => ({ reply: JSON.stringify(reply) }),
        ({ code }) => ({ code }),
      );
    const touched = asked.filter(
      (request) => request.includes(`#${VICTIM}`) || request.includes(`/${VICTIM}/`),
    );
    return {
      ...outcome,
      touched,
      namesTheirs: IDS.some((field) => fields.includes(field) && input[field] === theirs[field]),
    };
  }

  // The stranger's job has to last through the other routes.
  const reachable = guarded.filter(({ access }) => access !== 'admin');
  const last: Route[] = [completeJob, handBackJob];
  const inOrder = reachable.toSorted((a, b) => last.indexOf(a) - last.indexOf(b));

  test.each(inOrder)('$method $path neither shows nor touches anything of theirs', async (route) => {
    const { stranger } = callers;
    for (const token of [tokenFor(route, stranger), ...(route.jobPermission ? [stranger.actions] : [])]) {
      const { code, reply = '', touched, namesTheirs } = await attempt(route, token);
      expect(reply).not.toContain(VICTIM);
      if (route === claimOffer) {
        // It reads the job, in case the pool was that tenant's when the offer was made.
        expect([code, touched.filter((request) => /Item|Expression/.test(request))]).toEqual(['invalid', []]);
      } else {
        expect(touched).toEqual([]);
        const own = Object.entries(OWN_REFUSALS).find(([name]) => route === ROUTES.get(name))?.[1];
        expect(namesTheirs ? ['not-found'] : [own, 'not-found']).toContain(code);
      }
    }
  });

  test.each(
    reachable.filter(({ method, path }) => method === 'GET' && /:(run|job|event)|tokens|usage/.test(path)),
  )('the same request to $path works for their owner', async (route) => {
    const { code, touched } = await attempt(route, tokenFor(route, callers.victim));
    expect([code, touched.length > 0]).toEqual([undefined, true]);
  });
});

describe('the router', () => {
  let deployment: Awaited<ReturnType<typeof startDeployment>>;
  let others: (string | undefined)[];
  let passedOn = 0;

  beforeAll(async () => {
    const counting: typeof fetch = (...args) => {
      passedOn++;
      return fetch(...args);
    };
    // At each tick the router would ask its cells for parked messages.
    deployment = await startDeployment({ cells: { a: {} }, router: { fetch: counting, tickMs: 3600_000 } });
    const admin = new Client({ url: deployment.router.url, token: deployment.router.adminToken });
    await admin.call(putTenant, { name: 'x' });
    await admin.call(putPool, { name: 'x', labels: ['x'], reuse: true });
    const grants = [
      { role: 'tenant-admin', tenant: 'x' },
      { role: 'runner', pool: 'x' },
    ] as const;
    const made = await Promise.all(grants.map((grant) => admin.call(createToken, { grant })));
    others = [undefined, deployment.cells.get('a').adminToken, tokens.job, ...made.map(({ token }) => token)];
    expect(passedOn).toBeGreaterThan(0);
  });
  afterAll(() => deployment.stop());

  async function refusals(route: Route, headers = {}) {
    passedOn = 0;
    const target = { url: deployment.router.url, headers };
    const answers = await Promise.all(others.map((token) => send(route, token, '{}', undefined, target)));
    expect(passedOn).toBe(0);
    return new Set(answers.map(({ code }) => code));
  }

  test.each(routerRoutes.filter(({ access }) => access !== 'anyone' && access !== 'person'))(
    'admits its own admin alone to $method $path',
    async (route) => {
      for (const headers of [{}, { [CELL_HEADER]: 'a' }]) {
        expect(await refusals(route, headers)).toEqual(new Set(['unauthenticated', 'forbidden']));
      }
    },
  );

  test("asks a cell nothing for anybody else, and at most says where a token's cell is", async () => {
    for (const route of guarded.filter((route) => !routerRoutes.includes(route))) {
      expect(await refusals(route, { [CELL_HEADER]: 'a' })).toEqual(new Set(['unauthenticated', 'moved']));
    }
  });
});

describe('a malformed request', () => {
  const BODIES = ['{', 'null', '[]', '"text"', '\u0000', `{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}`];

  test.each(guarded.filter(hasBody))('to $path gets 4xx', async (route) => {
    for (const body of BODIES)
      expect([400, 413]).toContain((await send(route, tokenFor(route), body)).status);
  });

  test.each(routes.filter(({ path }) => path.includes(':')))(
    'for $path gets 4xx, whatever is in the path',
    async (route) => {
      for (const segment of ['%', '%00', '%20', '%F0%9F%90%9D', 'a%23b', 'x'.repeat(3000)]) {
        const { status } = await send(route, tokenFor(route), '{}', route.path.replace(/:\w+/g, segment));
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
