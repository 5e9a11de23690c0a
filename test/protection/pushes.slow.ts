/** What a protected branch and a protected tag refuse, by every way in. */
import { PassThrough } from 'node:stream';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { GitStore } from '../../cells/git/store.ts';
import { hostedWithId } from '../../cells/repositories/hosted/catalog.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { WAGGLE } from '../../protocol/git/refs.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { sandbox } from '../cli/sandbox.ts';
import { filesOf } from '../github/fixtures.ts';
import { callApi, startWorld, type World } from '../hosted/fixtures.ts';
import { outcome, person } from '../people/fixtures.ts';
import { withToken } from '../support/git-service.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const protectIn = (app, pattern, client = world.tenant.client) =>
  client.call(protect, { owner: 'acme', repo: app.name, pattern });
const tipOf = async ({ tree }, ref) => (await tree.git('ls-remote', 'origin', ref)).split('\t')[0];

test('no way in pushes to a protected branch, forces it or deletes it', async () => {
  const permissions = { contents: 'write' };
  const app = await world.project(filesOf({ ci: workflow({ build: {} }, { permissions }) }));
  const job = await world.pool.claim();
  const { tree, url } = app;
  const tip = await tree.commit();
  await tree.git('push', '-o', 'ci.skip', 'origin', 'HEAD:refs/heads/release/1');
  const next = await tree.commit();
  await tree.git('push', '-o', 'ci.skip', 'origin', 'HEAD:refs/heads/topic');
  await protectIn(app, 'refs/heads/release/*');

  const overSsh = await world.clone(app.ssh_url, [], (await world.addSshUser()).env);
  for (const [clone, remote] of [
    [tree, 'origin'],
    [tree, withToken(app.clone_url, job.actionsToken)],
    [overSsh, 'origin'],
  ]) {
    for (const source of [next, `+${app.sha}`, '']) {
      const { stderr } = await clone.tryGit('push', remote, `${source}:refs/heads/release/1`);
      expect(stderr).toMatch(/remote rejected.*this branch is protected/);
    }
  }
  for (const token of [world.tenant.token, job.actionsToken]) {
    for (const [method, path, body] of [
      ['PATCH', 'git/refs/heads/release/1', { sha: next }],
      ['PATCH', 'git/refs/heads/release/1', { sha: app.sha, force: true }],
      ['DELETE', 'git/refs/heads/release/1', {}],
      ['PUT', 'contents/new', { branch: 'release/1', message: 'Add', content: '' }],
    ]) {
      const reply = await callApi(`${url}/${path}`, token, body, method);
      expect([reply.status, (await reply.json()).message]).toEqual([
        422,
        expect.stringContaining('is protected'),
      ]);
    }
  }
  expect(await tipOf(app, 'release/1')).toBe(tip);
  const listed = await callApi(`${url}/branches?protected=true`, world.tenant.token);
  expect(await listed.json()).toMatchObject([{ name: 'release/1', protected: true }]);
  await finish(job);
});

test('a protected name begins at a commit that has landed, and a protected tag stays there', async () => {
  const app = await world.project();
  for (const pattern of ['refs/heads/main', 'refs/heads/release/*', 'refs/tags/v*'])
    await protectIn(app, pattern);
  const first = await app.tree.commit();
  const landed = await app.push();
  const untested = await app.tree.commit();
  const refused = async (...specs) => {
    const { stdout } = await app.tree.tryGit('push', '--porcelain', 'origin', ...specs);
    return [...stdout.matchAll(/^!\t\w*:(\S+)/gm)].map(([, ref]) => ref);
  };
  const refs = ['refs/heads/release/1', 'refs/tags/v1', 'refs/tags/other'];
  expect(await refused(...refs.map((ref) => `${untested}:${ref}`))).toEqual(refs.slice(0, 2));
  await app.tree.git('tag', '--message', 'One', 'v1', first);
  expect(await refused(`${landed}:refs/heads/release/1`, 'v1')).toEqual([]);
  expect(await refused(`+${landed}:refs/tags/v1`)).toEqual(['refs/tags/v1']);
  expect(await refused(':refs/tags/v1')).toEqual(['refs/tags/v1']);
});

test('only an admin who asks bypasses a rule, and the audit log says so', async () => {
  const app = await world.project({ file: 'one' });
  const [writer, admin] = [
    await person(world.tenant, 'writer', { [app.full_name]: 'write' }),
    await person(world.tenant, 'owner', { [app.full_name]: 'admin' }),
  ];
  expect(await outcome(protectIn(app, 'refs/heads/main', writer.client))).toBe('forbidden');
  await protectIn(app, 'refs/heads/main', admin.client);
  const next = await app.tree.commit();
  const push = ({ token }, ...options) =>
    app.tree.tryGit('push', ...options, withToken(app.clone_url, token), 'main');

  expect((await push(admin)).stderr).toContain('git push -o bypass');
  expect((await push(writer, '-o', 'bypass')).stderr).toContain('only an admin');
  expect((await push(admin, '-o', 'bypass')).code).toBe(0);
  const back = ({ token }) =>
    callApi(`${app.url}/git/refs/heads/main?bypass=true`, token, { sha: app.sha, force: true }, 'PATCH');
  expect([(await back(writer)).status, (await back(admin)).status]).toEqual([403, 200]);

  const { records } = await world.tenant.client.call(listAudit, {});
  const bypass = (before, after) => ({
    actor: 'owner',
    details: { repository: app.full_name, updates: [{ ref: 'refs/heads/main', before, after }] },
  });
  expect(records.filter(({ action }) => action === 'bypass protection')).toMatchObject([
    bypass(next, app.sha),
    bypass(app.sha, next),
  ]);
});

test('a rule holds for a push that was still arriving when it was made', async () => {
  const app = await world.project({ file: 'one' });
  const after = await app.tree.commit();
  await app.tree.git('push', 'origin', 'HEAD:refs/heads/topic');
  let aheadMs = 0;
  const cell = world.connect(() => Date.now() + aheadMs);
  await using store = new GitStore(cell, world.folder().dir);
  const pack = new PassThrough();
  const updates = [{ ref: 'refs/heads/main', before: app.sha, after }];
  const request = { id: 'slow', pusher: WAGGLE, updates, atomic: false, options: [], pack };
  const pushed = store.push(await hostedWithId(cell, 'acme', app.id), request);
  await protectIn(app, 'refs/heads/main');
  aheadMs = 60_000;
  pack.end(Buffer.from('5041434b0000000200000000029d08823bd8a8eab510ad6ac75c823cfd3ed31e', 'hex'));
  expect((await pushed).results[0].refusal).toContain('this branch is protected');
});

test('a posted check run is changed only by its poster', async () => {
  const app = await world.project({ file: 'one' });
  const other = await person(world.tenant, 'other', { [app.full_name]: 'write' });
  const check = { name: 'scan', head_sha: app.sha, conclusion: 'failure' };
  const { url } = await (await callApi(`${app.url}/check-runs`, world.tenant.token, check)).json();
  const pass = async ({ token }) => (await callApi(url, token, { conclusion: 'success' }, 'PATCH')).status;
  expect([await pass(other), await pass(world.tenant)]).toEqual([403, 200]);
});

test('pushing a new branch prints a link to open a pull request, and the first push does not', async () => {
  const app = await world.project();
  await app.tree.commit();
  const push = async (ref) => (await app.tree.tryGit('push', 'origin', `HEAD:refs/heads/${ref}`)).stderr;
  expect(await push('main')).not.toContain('pull request');
  expect(await push('fix/#1')).toContain(`/code/${app.full_name}/pull/new/fix/%231`);
  await app.tree.commit();
  expect(await push('fix/#1')).not.toContain('pull request');
});

test('waggle protect sets, replaces, lists and removes rules, and names a mistake', async () => {
  const app = await world.project();
  const { waggle } = sandbox();
  const env = { WAGGLE_URL: world.stack.url, WAGGLE_TOKEN: world.tenant.token };
  const run = async (...args) => {
    const { stdout, stderr } = await waggle(['protect', ...args, '--repo', app.name], { env });
    return stdout + stderr;
  };
  expect(await run('main', '--approvals', '2', '--check', 'ci.yml / test', '--queue')).toBe(
    'Protected main, which needs a pull request, 2 approvals, the check "ci.yml / test" and the merge queue\n',
  );
  expect(await run('main', '--check', 'test')).toMatch(
    /replaces the rule .* 2 approvals.*\n"test" waits for a status/,
  );
  await run('v*', '--tag');
  expect(JSON.parse(await run('--json')).protections).toMatchObject([
    { pattern: 'refs/heads/main', approvals: 0, checks: ['test'], queue: false },
    { pattern: 'refs/tags/v*' },
  ]);
  expect(await run('v[12]')).toContain('a pattern is the name of a branch or a tag');
  expect(await run('main', '--remove')).toBe('Removed the rule for main\n');
  expect(await run('main', '--remove')).toContain('has no rule for refs/heads/main');
});

test('a rule that is meant to be new replaces no other', async () => {
  const at = { owner: 'acme', repo: (await world.project()).name, pattern: 'refs/heads/main' };
  const add = (approvals) => world.tenant.client.call(protect, { ...at, approvals, replace: false });
  await add(2);
  await expect(add(0)).rejects.toThrow('has a rule already');
  expect((await add(2)).replaced.approvals).toBe(2);
});
