/** Who may call what, the catalog, and the events that requests raise. */
import { beforeAll, describe, expect, test } from 'vitest';
import { createPersonalToken } from '../../protocol/admin/credentials.ts';
import { addUser, putGrant } from '../../protocol/admin/people.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { ROUTES } from '../../services/git/rest/routes.ts';
import { workflow } from '../cells/fixtures.ts';
import { type GitHost, startGitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { destination, LOOPBACK, subscribe } from '../webhooks/fixtures.ts';
import { departuresFromSchema } from '../webhooks/schemas.ts';
import { newRepository, octokitFor, refusal, type TestRepository } from './fixtures.ts';

const SCOPES = ['contents', 'statuses', 'checks', 'actions', 'pull-requests', 'issues'];

let host: GitHost;
let repo: TestRepository;
const tokens: Record<string, string> = {};

beforeAll(async () => {
  host = await startGitHost({ settings: { hooks: { allow: LOOPBACK } } });
  repo = await newRepository(host);
  const { client } = host.tenant;
  for (const role of ['none', 'read', 'write']) {
    const login = `may-${role}`;
    await client.call(addUser, { login, email: `${role}@example.test` });
    await client.call(putGrant, { login, repository: repo.full_name, role });
    tokens[role] = (await client.call(createPersonalToken, { login })).token;
  }
  tokens.stranger = (await host.stack.addTenant()).token;
  return host.stop;
});

const as = (who?: string) => octokitFor(repo.api, tokens[who]);

/** What each route of a repository should need, said here anew. */
function needOf({ method, path }) {
  const isTop = path.endsWith(':repo');
  if ((isTop && method !== 'GET') || path.endsWith('/verify')) return { role: 'admin' };
  const role = method === 'GET' ? 'read' : 'write';
  if (method === 'PUT' && /\/(merge|update-branch)$/.test(path)) return { role, scope: 'contents' };
  if (path.includes('merge-queue')) return { role, scope: 'pull-requests' };
  if (/\/(pulls|issues|labels)\b/.test(path)) {
    const scope = path.includes('/pulls') ? 'pull-requests' : 'issues';
    return { scope, role: /labels|dismissals/.test(path) ? role : 'read', changes: method !== 'GET' };
  }
  if (isTop || path.includes('collaborators')) return { role, scope: 'metadata' };
  // It shows statuses and checks, and so needs more than one permission.
  if (path.includes('waggle/checks')) return { role };
  const scopes = { statuses: /status/, checks: /check-/, actions: /actions/, contents: /./ };
  return { role, scope: Object.keys(scopes).find((scope) => scopes[scope].test(path)) };
}

/** Calls every route of the repository, with ids that name nothing. */
async function answersTo(token?: string, { name } = repo) {
  const answers = [];
  for (const route of ROUTES.filter(({ path }) => path.includes(':repo'))) {
    const path = route.path
      .replace(':owner/:repo', `acme/${name}`)
      .replace(/:\w+(\+|\*|\(\.\*\))?/g, 'f'.repeat(40));
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    // This route asks for its further permissions once its input is valid.
    const query = path.endsWith('/waggle/checks') ? `?shas=${'f'.repeat(40)}` : '';
    const response = await fetch(new URL(path + query, repo.api), { method: route.method, headers });
    const { message } = await response.json();
    answers.push({
      route: `${route.method} ${route.path}`,
      ...needOf(route),
      status: response.status,
      message,
    });
  }
  expect(answers.filter(({ status }) => status >= 500)).toEqual([]);
  return answers;
}

const routes = (answers, which) => answers.filter(which).map(({ route }) => route);

describe('every route of a repository', () => {
  test('answers those who may not read it as if it did not exist', async () => {
    for (const who of ['none', 'stranger', 'nobody']) {
      const answers = await answersTo(tokens[who]);
      expect(answers).toEqual(await answersTo(tokens[who], { name: 'absent' }));
      const expected = ({ role, changes }) => (who === 'nobody' && (role !== 'read' || changes) ? 401 : 404);
      expect(answers.filter((answer) => answer.status !== expected(answer))).toEqual([]);
    }
    expect(await refusal(octokitFor(repo.api, 'wgl_wrong').repos.get(repo.at))).toMatchObject({
      status: 401,
    });
  });

  test('needs its role', async () => {
    for (const [who, allowed] of [
      ['read', ['read']],
      ['write', ['read', 'write']],
    ]) {
      const answers = await answersTo(tokens[who]);
      expect(routes(answers, ({ status }) => status === 403)).toEqual(
        routes(answers, ({ role }) => !allowed.includes(role)),
      );
    }
  });

  test('needs its permission of a job', async () => {
    const pool = await host.stack.addPool();
    const own = await newRepository(host);
    const jobs = Object.fromEntries(SCOPES.map((scope) => [scope, { permissions: { [scope]: 'write' } }]));
    await own.tree.commit({ '.github/workflows/ci.yml': workflow(jobs) });
    await own.tree.git('push', 'origin', 'main');
    const allowed = [];
    for (const _ of SCOPES) {
      const { actionsToken, name: granted } = await pool.claim();
      const answers = await answersTo(actionsToken, own);
      expect(routes(answers, ({ status }) => status !== 403)).toEqual(
        routes(answers, ({ scope }) =>
          [granted, 'metadata', granted === 'pull-requests' && 'issues'].includes(scope),
        ),
      );
      allowed.push(granted);
      const job = octokitFor(repo.api, actionsToken);
      expect(await refusal(job.repos.createInOrg({ org: 'acme', name: 'by-a-job' }))).toMatchObject({
        status: 403,
      });
      expect(await refusal(job.repos.get(repo.at))).toMatchObject({ status: 404 });
    }
    expect(allowed.sort()).toEqual(SCOPES.toSorted());
  });
});

test("only the cell's functions may ask what a push did", async () => {
  const [before, after] = ['1'.repeat(40), '2'.repeat(40)];
  const query = new URLSearchParams({ ref: 'refs/heads/main', before, after, sequence: '1', push: 'x' });
  expect((await repo.fetch(`/waggle/pushed?${query}`)).status).toBe(404);
});

test("a download's link opens that one file, of that one repository", async () => {
  const [own, other] = [await newRepository(host), await newRepository(host)];
  await own.tree.commit({ a: 'a', b: 'b' });
  for (const { remote } of [own, other]) await own.tree.git('push', remote, 'main');
  const { download_url: url } = (await own.octokit.repos.getContent({ ...own.at, path: 'a' })).data;
  const archive = (await own.fetch('/tarball', { redirect: 'manual' })).headers.get('location');
  const tried = [
    url,
    archive,
    url.replace('/a?', '/b?'),
    url.replace(own.name, other.name),
    url.slice(0, -4),
    url.split('?')[0],
  ];
  expect(await Promise.all(tried.map(async (each) => (await fetch(each)).status))).toEqual([
    200, 200, 404, 404, 404, 404,
  ]);
});

describe('accounts and the catalog', () => {
  test('a token says whose it is, and a repository what each person may do', async () => {
    expect((await as('read').users.getAuthenticated()).data).toMatchObject({
      login: 'may-read',
      type: 'User',
      email: 'read@example.test',
    });
    expect((await repo.octokit.users.getAuthenticated()).data.type).toBe('Bot');
    expect((await as('read').users.getByUsername({ username: 'may-write' })).data).toMatchObject({
      login: 'may-write',
      email: null,
    });
    expect(await refusal(as().users.getAuthenticated())).toMatchObject({
      status: 401,
      message: 'Requires authentication',
    });
    const permission = (username) =>
      as('read').repos.getCollaboratorPermissionLevel({ ...repo.at, username });
    for (const role of ['none', 'read', 'write'])
      expect((await permission(`may-${role}`)).data.permission).toBe(role);
    expect(await refusal(permission('nobody'))).toMatchObject({ status: 404 });
    expect((await as().rateLimit.get()).data.rate.remaining).toBeGreaterThan(0);
  });

  test('anybody can learn the SSH host key', async () => {
    const { data } = await as().meta.get();
    const { run } = host.folder();
    const scanned = await run('ssh-keyscan', ['-p', String(host.stack.git.sshPort), '127.0.0.1']);
    expect(data.ssh_keys).toEqual([scanned.stdout.trim().replace(/^\S+ /, '')]);
    const { stdout } = await run('ssh-keygen', ['-l', '-f', '-'], scanned.stdout);
    expect(stdout).toContain(`SHA256:${data.ssh_key_fingerprints.SHA256_ED25519} `);
  });

  test('a repository is created, listed, changed and removed', async () => {
    const [mine, at] = [as('write'), { owner: 'acme', repo: 'made' }];
    const { data: made } = await mine.repos.createForAuthenticatedUser({
      name: 'made',
      description: 'Mine',
      auto_init: true,
    });
    expect(made).toMatchObject({ full_name: 'acme/made', private: true, permissions: { admin: true } });
    expect((await mine.repos.getReadme({ ...at, mediaType: { format: 'raw' } })).data).toBe('# made\nMine\n');
    expect(await refusal(mine.repos.createInOrg({ org: 'acme', name: 'MADE' }))).toMatchObject({
      status: 422,
      errors: [{ field: 'name' }],
    });
    expect(
      await refusal(mine.repos.createInOrg({ org: 'acme', name: 'open', private: false })),
    ).toMatchObject({ status: 403 });
    expect(await refusal(as('stranger').repos.createInOrg({ org: 'acme', name: 'theirs' }))).toMatchObject({
      status: 404,
    });

    const names = async (client, list, more) =>
      (await client.paginate(list, { per_page: 1, ...more })).map(({ name }) => name);
    expect(await names(mine, mine.repos.listForAuthenticatedUser)).toEqual([repo.name, 'made']);
    expect(await names(mine, mine.repos.listForOrg, { org: 'acme' })).toEqual(['made', repo.name]);
    const byId = (who) =>
      fetch(`${repo.api}/repositories/${made.id}`, { headers: { authorization: `token ${tokens[who]}` } });
    expect([(await byId('write')).status, (await byId('read')).status]).toEqual([200, 404]);

    const anybody = as();
    expect(await refusal(anybody.repos.listForOrg({ org: 'acme' }))).toMatchObject({ status: 404 });
    await repo.octokit.repos.update({ ...at, name: 'renamed', visibility: 'public' });
    expect(await names(anybody, anybody.repos.listForOrg, { org: 'acme' })).toEqual(['renamed']);
    expect(await names(mine, mine.repos.listForOrg, { org: 'acme', type: 'private' })).toEqual([repo.name]);
    expect((await anybody.repos.get(at)).data).toMatchObject({ id: made.id, name: 'renamed' });
    expect(
      await refusal(as('stranger').repos.getCollaboratorPermissionLevel({ ...at, username: 'may-read' })),
    ).toMatchObject({ status: 403 });
    await mine.repos.delete({ ...at, repo: 'renamed' });
    expect(await refusal(mine.repos.get(at))).toMatchObject({ status: 404 });

    const { records } = await host.tenant.client.call(listAudit, {});
    const done = records.filter(({ actor, outcome }) => actor === 'may-write' && outcome === 'done');
    expect(done.map(({ action }) => action)).toEqual(['DELETE /v1/repos/:owner/:repo', 'POST /v1/repos']);
  });
});

test("dispatches, releases and statuses start workflows, and reach hooks with GitHub's payloads", async () => {
  const { at, octokit, tree, full_name: repository } = await newRepository(host);
  const on = {
    repository_dispatch: { types: ['deploy'] },
    workflow_dispatch: { inputs: { fast: { type: 'boolean' } } },
    release: { types: ['published'] },
    status: null,
  };
  const sha = await tree.commit({ '.github/workflows/ci.yml': workflow({ a: { if: 'false' } }, { on }) });
  await tree.git('push', 'origin', 'main');
  using server = await destination();
  await subscribe(host.tenant, server.url, ['release'], { repository });
  const events = async () =>
    (await host.tenant.client.call(listRuns, { repository })).runs.map(({ event }) => event).sort();

  await octokit.repos.createDispatchEvent({ ...at, event_type: 'ignored' });
  await octokit.repos.createDispatchEvent({ ...at, event_type: 'deploy', client_payload: { to: 'live' } });
  const dispatch = (more) =>
    octokit.actions.createWorkflowDispatch({ ...at, workflow_id: 'ci.yml', ref: 'main', ...more });
  await dispatch({ inputs: { fast: true } });
  expect(await refusal(dispatch({ inputs: { slow: 'yes' } }))).toMatchObject({
    status: 422,
    message: expect.stringContaining('slow'),
  });
  expect(await refusal(dispatch({ workflow_id: 'cd.yml' }))).toMatchObject({ status: 404 });
  await octokit.repos.createCommitStatus({ ...at, sha, state: 'success' });
  const { id: release_id } = (await octokit.repos.createRelease({ ...at, tag_name: 'v1', draft: true })).data;
  await octokit.repos.updateRelease({ ...at, release_id, draft: false, name: 'One' });
  expect(await until(events, ({ length }) => length >= 4)).toEqual([
    'release',
    'repository_dispatch',
    'status',
    'workflow_dispatch',
  ]);

  await octokit.repos.updateRelease({ ...at, release_id, draft: true });
  await octokit.repos.deleteRelease({ ...at, release_id });
  await server.got(6);
  const actions = ['created', 'deleted', 'edited', 'published', 'released', 'unpublished'];
  expect(server.received.map(({ what }) => what).sort()).toEqual(
    actions.map((action) => `release.${action}`),
  );
  expect(server.received.flatMap(({ what, body }) => departuresFromSchema(what, JSON.parse(body)))).toEqual(
    [],
  );
});
