/**
 * Every route with each role, on a repository that is and is not the caller's. A request is filled field by field, so
 * a new route with a field that `furnish` lacks fails here until the field is given a value.
 */
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { submitEvent } from '../../protocol/ci/events.ts';
import { addHook } from '../../protocol/ci/hooks.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { ROUTES } from '../../protocol/client/routes.ts';
import type { Route } from '../../protocol/core/route.ts';
import { includesRole } from '../../protocol/git/repositories.ts';
import { withToken } from '../cache/fixtures.ts';
import { workflow } from '../cells/fixtures.ts';
import { routes } from '../cells/routes.ts';
import { startTestStack, submission, type TestStack } from '../support/stack.ts';
import { type Company, company } from './fixtures.ts';

/** It is in the name of all that the callers may not see. */
const HIDDEN = 'hidden';
const NEEDED = { read: 'read', write: 'write', 'repository-admin': 'admin' };
const NAMING = ['repository', 'repo', 'run', 'job', 'event', 'hook'];

const forMembers = routes.filter(({ access }) => access in NEEDED || access === 'member-or-admin');
const namesOne = ({ input }: Route) => NAMING.some((field) => field in input.shape);
// What removes a thing comes after all that needs it.
const rank = (route: Route) =>
  route === ROUTES.get('removeRepository') ? 2 : Number(route.method === 'DELETE');
const aboutOne = forMembers
  .filter(({ about }) => about && about !== 'tenant' && about !== 'list')
  .toSorted((a, b) => rank(a) - rank(b));

let stack: TestStack;

beforeAll(async () => {
  stack = await startTestStack({
    git: true,
    settings: { hooks: { allow: ['127.0.0.1/32'] }, leaseMs: 600_000, cacheMs: 200 },
  });
});
afterAll(() => stack.stop());

/** Gives the repository one of everything, each with the repository's own name in it. */
async function furnish(tenant: Company, repository: string) {
  const { client, pool } = tenant;
  const [owner, repo] = repository.split('/');
  const marked = { repository, name: repo, value: repo };
  await Promise.all([
    client.call(secretRoutes.put, marked),
    client.call(variableRoutes.put, marked),
    client.call(putEnvironment, { repository, name: repo, branches: [repo] }),
  ]);
  const event = await tenant.submit(workflow({ a: { name: repo } }), { repository });
  const job = withToken(await pool.claim());
  await Promise.all([job.save(repo), job.upload(repo)]);
  // Nothing is sent to it, since nobody pushes here.
  const url = `${stack.url}/${repo}`;
  const { hook } = await client.call(addHook, { url, events: ['push'], repository });
  return {
    ...{ ...marked, owner, repo, event, run: job.run, job: job.job, hook: hook.id, key: repo },
    ...{ url: `${url}/2`, events: ['push'], delivery: randomUUID(), workflow: 'ci.yml', approve: true },
    source: { url },
    ...{ login: 'nobody', role: 'none', publicKey: 'x', partBytes: [1], title: 'x' },
    pattern: 'refs/heads/elsewhere',
  };
}

function inputFor(route: Route, values) {
  if (route === submitEvent)
    return submission(workflow({ a: { 'runs-on': 'nowhere' } }), { repository: values.repository });
  const id = route === ROUTES.get('dispatchWorkflow') ? randomUUID() : '0'.repeat(12);
  const isGiven = ([field, schema]) => NAMING.includes(field) || !schema.safeParse(undefined).success;
  const fields = Object.entries(route.input.shape).filter(isGiven);
  const input = Object.fromEntries(fields.map(([field]) => [field, { id, ...values }[field]]));
  if (route === ROUTES.get('putGrant')) input.login = values.login;
  route.input.parse(input);
  return input;
}

function ask(token: string, route: Route, input: object) {
  return stack.admin
    .withToken(token)
    .call(route, input)
    .then(
      (reply) => ({ code: 'ok', text: JSON.stringify(reply) }),
      ({ code, message }) => ({ code, text: message }),
    );
}

test('each route for members says what it is about, and one that names a thing is about that', () => {
  for (const route of routes.filter(({ access }) => access in NEEDED || access === 'tenant-admin')) {
    expect(route.about, route.path).toBeDefined();
    if (route.about === 'tenant') expect(namesOne(route), route.path).toBe(false);
  }
});

describe.each(['hosted', 'uploaded'])('in a tenant whose repositories are %s', (kind) => {
  let tenant: Company;
  let own: Record<string, unknown>;
  let hidden: Record<string, unknown>;
  /** Each has `role` on the one repository, and none on the other. The lowest come first. */
  let callers: { who: string; role: string; token: string }[];

  beforeAll(async () => {
    tenant = await company(stack);
    const make = (name: string) => (kind === 'hosted' ? tenant.host(name) : `elsewhere/${name}`);
    const [repository, other] = [await make('own'), await make(HIDDEN)];
    own = await furnish(tenant, repository);
    hidden = await furnish(tenant, other);

    const repositories = [repository];
    const person = async (who: string, role: string, roles: object, options = {}) => ({
      ...{ who, role },
      token: (await tenant.person(who, roles, options)).token,
    });
    const service = async (role: 'read' | 'write') => ({
      ...{ who: `a narrowed ${role} token`, role },
      token: await stack.token({ role, tenant: tenant.name, repositories }),
    });
    callers = await Promise.all([
      person('nobody', 'none', {}),
      person('reader', 'read', { [repository]: 'read' }),
      person('reading-admin', 'read', { [repository]: 'admin' }, { narrowing: { readOnly: true } }),
      service('read'),
      person('writer', 'write', { [repository]: 'write' }),
      person(
        'narrowed',
        'write',
        { [repository]: 'write', [other]: 'admin' },
        { narrowing: { repositories } },
      ),
      service('write'),
      person('maintainer', 'admin', { [repository]: 'admin' }),
      person('narrowed-owner', 'admin', {}, { admin: true, narrowing: { repositories } }),
    ]);
  });

  test("none of them may use a route for the tenant's admins", async () => {
    const reserved = routes.filter(({ access }) => ['admin', 'any-admin', 'tenant-admin'].includes(access));
    // The role is checked before the input, so one narrowed admin and one of a repository stand for all.
    for (const { token } of callers.slice(-2)) {
      for (const route of reserved) {
        const reply = await fetch(stack.url + route.path.replace(/:\w+/g, 'x'), {
          method: route.method,
          headers: { authorization: `Bearer ${token}` },
        });
        expect([route.path, reply.status]).toEqual([route.path, 403]);
      }
      for (const route of aboutOne.filter(({ about }) => about === 'repository-or-tenant')) {
        const input = inputFor(route, { ...own, repository: undefined });
        expect([route.path, (await ask(token, route, input)).code]).toEqual([route.path, 'forbidden']);
      }
    }
  });

  test.each(forMembers.filter(namesOne))(
    '$method $path answers for what is not theirs as for what does not exist',
    async (route) => {
      const run = 'z'.repeat(16);
      const absent = {
        ...hidden,
        ...{
          repository: `${hidden.owner}/absent`,
          repo: 'absent',
          event: randomUUID(),
          hook: 'z'.repeat(12),
        },
        ...{ run, job: `${run}-1-0` },
      };
      const answer = async (token: string, values) => {
        const { code, text } = await ask(token, route, inputFor(route, values));
        return { code, text: NAMING.reduce((all, field) => all.replaceAll(values[field], field), text) };
      };
      for (const { who, token } of callers) {
        const given = await answer(token, hidden);
        expect({ who, ...given }).toEqual({ who, ...(await answer(token, absent)) });
        if (route.about !== 'list') expect([who, given.code]).not.toEqual([who, 'ok']);
      }
    },
  );

  test.each(forMembers.filter(({ method }) => method === 'GET'))(
    'GET $path shows nothing of what is not theirs',
    async (route) => {
      const input = route.about === 'list' || !route.about ? {} : inputFor(route, own);
      const ids = new RegExp([HIDDEN, hidden.run, hidden.hook].join('|'));
      for (const { who, token } of callers)
        expect((await ask(token, route, input)).text, who).not.toMatch(ids);
    },
  );

  test.each(['listRuns', 'listRepositories', 'listHooks'])('%s shows them their own', async (name) => {
    const route = ROUTES.get(name);
    for (const { who, role, token } of callers) {
      const isShown = (await ask(token, route, {})).text.includes(`${own.repository}"`);
      expect([who, isShown]).toEqual([who, includesRole(role, NEEDED[route.access])]);
    }
    expect((await ask(tenant.token, route, {})).text).toContain(HIDDEN);
  });

  test.each(aboutOne.filter(({ about }) => kind === 'hosted' || about !== 'hosted'))(
    '$method $path admits $access on their own, and no lower role',
    async (route) => {
      // Its reviewers need only read, and this job has none.
      const needed = route === ROUTES.get('reviewJob') ? 'admin' : NEEDED[route.access];
      for (const { who, role, token } of callers) {
        const { code, text } = await ask(token, route, inputFor(route, own));
        const isMissing = /^there is no (repository|run|job|event|hook) /.test(text);
        const isRefused = code === 'forbidden' || code === 'unauthenticated' || isMissing;
        expect({ who, text, isRefused }).toEqual({ who, text, isRefused: !includesRole(role, needed) });
        expect(code).not.toBe('internal');
        if (!isRefused && route.method === 'DELETE') break;
      }
    },
  );
});
