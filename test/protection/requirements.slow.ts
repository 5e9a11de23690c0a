/** What a pull request needs before it may be merged, and proposals through refs/for/. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createPersonalToken } from '../../protocol/admin/credentials.ts';
import { addTeam, addTeamMember, putGrant } from '../../protocol/admin/people.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { callApi, startWorld, type World } from '../hosted/fixtures.ts';
import { person } from '../people/fixtures.ts';
import { withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';

let world: World;
const people = {};
beforeAll(async () => {
  world = await startWorld();
  for (const login of ['author', 'second', 'third', 'reader'])
    people[login] = await person(world.tenant, login);
});
afterAll(() => world.stop());

async function project(rules?, files = {}) {
  const app = await world.project({ file: 'one', ...files });
  const grant = (login, role) =>
    world.tenant.client.call(putGrant, { login, repository: app.full_name, role });
  for (const login of Object.keys(people)) await grant(login, login === 'reader' ? 'read' : 'write');
  if (rules)
    await world.tenant.client.call(protect, {
      owner: 'acme',
      repo: app.name,
      pattern: 'refs/heads/*',
      ...rules,
    });
  const api = async (login, path, body?, method?) =>
    (await callApi(`${app.url}/${path}`, (people[login] ?? world.tenant).token, body, method)).json();
  const pushAs = (login, ...args) =>
    app.tree.tryGit('push', withToken(app.clone_url, people[login].token), ...args);
  const requirements = () => api('author', 'pulls/1/waggle/requirements');
  return {
    ...app,
    grant,
    api,
    pushAs,
    review: (login, event) => api(login, 'pulls/1/reviews', { event, body: 'Well' }),
    blockers: async () => (await requirements()).blockers.map(({ message }) => message),
    async open(changes = { file: 'two' }) {
      await app.tree.git('switch', '--create', 'work/topic');
      const sha = await app.tree.commit(changes);
      await pushAs('author', 'HEAD');
      await api('author', 'pulls', { title: 'Change', head: 'work/topic', base: 'main' });
      return sha;
    },
    async amend(login) {
      const sha = await app.tree.commit();
      await pushAs(login, 'HEAD');
      await until(requirements, ({ head }) => head === sha);
    },
  };
}

test("only another writer's approval of the present head and base counts", async () => {
  const app = await project({ approvals: 1 });
  await app.open();
  for (const login of ['author', 'reader', 'a service token']) await app.review(login, 'APPROVE');
  const lacking = (why = '') => [`it needs 1 approval and has 0${why && ` (${why})`}`];
  expect(await app.blockers()).toEqual(lacking());

  await app.review('second', 'APPROVE');
  await app.review('second', 'COMMENT');
  expect(await app.blockers()).toEqual([]);
  await app.amend('second');
  expect(await app.blockers()).toEqual(lacking('second approved an earlier commit'));
  await app.review('second', 'APPROVE');
  expect(await app.blockers()).toEqual(lacking('second pushed its last commit'));

  await app.amend('author');
  await app.review('second', 'APPROVE');
  await app.grant('second', 'read');
  expect(await app.blockers()).toEqual(lacking('second may no longer write'));
  await app.grant('second', 'write');
  await app.pushAs('author', `${app.sha}:refs/heads/other`);
  await app.api('author', 'pulls/1', { base: 'other' }, 'PATCH');
  expect(await app.blockers()).toEqual(lacking('second approved it for another base'));
});

test('whoever pushed a branch cannot approve it, whoever opens or reopens its pull request', async () => {
  const app = await project({ approvals: 1 });
  const pushBy = async (login) => {
    await app.tree.commit();
    await app.pushAs(login, 'HEAD:refs/heads/work/topic');
  };
  const lacking = (login) => [`it needs 1 approval and has 0 (${login})`];
  await pushBy('second');
  await app.api('reader', 'pulls', { title: 'Change', head: 'work/topic', base: 'main' });
  await app.review('second', 'APPROVE');
  expect(await app.blockers()).toEqual(lacking('second pushed its last commit'));

  await app.api('author', 'pulls/1', { state: 'closed' }, 'PATCH');
  await pushBy('second');
  await app.api('author', 'pulls/1', { state: 'open' }, 'PATCH');
  await app.review('second', 'APPROVE');
  expect(await app.blockers()).toEqual(lacking('second pushed its last commit'));
  await app.review('author', 'APPROVE');
  expect(await app.blockers()).toEqual([]);
});

test('an approval does not come back with its commit', async () => {
  const app = await project({ approvals: 1 });
  const sha = await app.open();
  await app.review('second', 'APPROVE');
  await app.amend('author');
  await app.pushAs('author', `+${sha}:refs/heads/work/topic`);
  await until(
    () => app.api('author', 'issues/1/timeline'),
    (items) => items.some(({ event }) => event === 'head_ref_force_pushed'),
  );
  expect(await app.blockers()).toEqual([
    'it needs 1 approval and has 0 (second approved it before its last push)',
  ]);
});

test.each([
  ['keeps its approval', 'HEAD', []],
  [
    'loses its approval if that was rewritten',
    'main',
    ['it needs 1 approval and has 0 (second approved it when it had fewer commits)'],
  ],
])('a pull request whose parent lands %s', async (_name, parentsStart, blockers) => {
  const app = await project({ approvals: 1 });
  await app.tree.git('switch', '--create', 'work/parent');
  await app.tree.commit({ below: 'not in the diff of the child' });
  await app.pushAs('author', 'HEAD');
  await app.tree.git('switch', '--create', 'work/child');
  await app.tree.commit({ child: 'reviewed' });
  await app.pushAs('author', 'HEAD');
  await app.api('author', 'pulls', { title: 'Child', head: 'work/child', base: 'work/parent' });
  await app.review('second', 'APPROVE');

  await app.tree.git('switch', 'work/parent');
  await app.tree.git('reset', '--hard', parentsStart);
  await app.tree.commit({ parent: 'reviewed' });
  await app.pushAs('author', '--force', 'HEAD');
  await app.api('author', 'pulls', { title: 'Parent', head: 'work/parent', base: 'main' });
  await app.api('second', 'pulls/2/reviews', { event: 'APPROVE' });
  expect(await app.api('author', 'pulls/2/merge', { merge_method: 'squash' }, 'PUT')).toMatchObject({
    merged: true,
  });
  const { head, base } = await app.api('author', 'pulls/1');
  expect([base.ref, await app.blockers()]).toEqual(['main', blockers]);
  const asSeenEarlier = { sha: head.sha, base: 'work/parent' };
  expect((await app.api('author', 'pulls/1/waggle/merge', asSeenEarlier, 'PUT')).message).toContain(
    'Base branch was modified',
  );
});

test('an owner must approve a file that the merge changes, although the diff has its earlier name', async () => {
  const app = await project({ codeOwners: true }, { CODEOWNERS: '/owned @second\n' });
  await app.tree.git('mv', 'file', 'owned');
  await app.tree.git('commit', '--message', 'Rename');
  await app.tree.git('push', '-o', 'bypass', 'origin', 'HEAD:main');
  await app.tree.git('reset', '--hard', app.sha);
  await app.open();
  expect((await app.api('author', 'pulls/1/merge', {}, 'PUT')).message).toContain(
    'owned needs the approval of @second',
  );
});

test('a protected branch cannot begin at a commit of one that needs less review', async () => {
  const app = await project();
  await app.tree.commit();
  await app.pushAs('author', 'HEAD:refs/heads/lax/1');
  for (const [name, approvals] of Object.entries({ lax: 0, strict: 1 })) {
    const pattern = `refs/heads/${name}/*`;
    await world.tenant.client.call(protect, { owner: 'acme', repo: app.name, pattern, approvals });
  }
  const { stderr } = await app.pushAs('author', 'HEAD:refs/heads/lax/2', 'HEAD:refs/heads/strict/1');
  expect(stderr).toMatch(/new branch.*lax\/2/);
  expect(stderr).toMatch(/strict\/1.*needs as much review/);
});

test('a request for changes outlasts a push, until its reviewer approves', async () => {
  const app = await project({});
  await app.open();
  await app.review('second', 'REQUEST_CHANGES');
  await app.amend('author');
  await app.review('third', 'APPROVE');
  expect(await app.blockers()).toEqual(['second asked for changes']);
  await app.review('second', 'APPROVE');
  expect(await app.blockers()).toEqual([]);
});

test("what is posted passes for another service's check, and never for one of Waggle's", async () => {
  const app = await project({ checks: ['ci.yml / test', 'scan'] });
  const sha = await app.open();
  for (const name of ['ci.yml / test', 'scan']) {
    await app.api('author', `statuses/${sha}`, { context: name, state: 'success' });
    await app.api('author', 'check-runs', { name, head_sha: sha, conclusion: 'success' });
  }
  const own = 'the check "ci.yml / test" has not been reported';
  expect(await app.blockers()).toEqual([own]);
  await app.api('second', `statuses/${sha}`, { context: 'Scan', state: 'failure' });
  expect(await app.blockers()).toEqual([own, 'the check "scan" failed']);
});

test("the base's code owners are asked once, and one of each file's must approve", async () => {
  await world.tenant.client.call(addTeam, { team: 'Web' });
  await world.tenant.client.call(addTeamMember, { team: 'Web', login: 'third' });
  const CODEOWNERS = '\ufeff* @author\r\n/web/ @old-org/web\r\n/db/ @Second @reader @nobody\r\n';
  const app = await project({ codeOwners: true }, { '.github/CODEOWNERS': CODEOWNERS, 'db/a': 'a' });
  await app.tree.git('mv', 'db/a', 'moved');
  await app.open({ '.github/CODEOWNERS': '', 'web/a': 'new' });
  const asked = async () => {
    const { users, teams } = await app.api('author', 'pulls/1/requested_reviewers');
    return [...users.map(({ login }) => login), ...teams.map(({ name }) => name)];
  };
  expect(await until(asked, ({ length }) => length > 0)).toEqual(['second', 'Web']);
  const ofDb = 'db/a needs the approval of @Second, @reader or @nobody';
  expect(await app.blockers()).toEqual([
    '.github/CODEOWNERS needs the approval of somebody besides its owner',
    ofDb,
    'web/a needs the approval of @old-org/web',
  ]);
  await app.review('third', 'APPROVE');
  expect(await app.blockers()).toEqual([ofDb]);
  await app.review('second', 'APPROVE');
  expect(await app.blockers()).toEqual([]);
});

test('a reader proposes a change, and a later push updates it unless it is other work', async () => {
  const app = await project();
  const propose = async (...args) => (await app.pushAs('reader', ...args)).stderr;
  const headOf = async (number) =>
    (await app.tree.git('ls-remote', 'origin', `refs/pull/${number}/head`)).slice(0, 40);
  const first = await app.tree.commit({ file: 'two' }, 'Count on\n\nOne is too few.');
  expect(await propose('HEAD:refs/heads/topic')).toContain('git push origin HEAD:refs/for/main');
  expect(await propose('HEAD:refs/for/main')).toContain('Opened pull request #1');
  expect(await headOf(1)).toBe(first);
  expect(await app.api('reader', 'pulls/1')).toMatchObject({
    title: 'Count on',
    body: 'One is too few.',
    user: { login: 'reader' },
    author_association: 'FIRST_TIME_CONTRIBUTOR',
    head: { sha: first, repo: { fork: true } },
  });

  await app.tree.commit({ file: 'three' });
  await app.tree.git('reset', '--soft', 'HEAD^');
  await app.tree.git('commit', '--amend', '--no-edit');
  expect(await propose('HEAD:refs/for/main')).toContain('Updated pull request #1');
  const amended = await app.tree.git('rev-parse', 'HEAD');
  expect((await app.pushAs('second', 'HEAD:refs/for/main')).stderr).toContain('Opened pull request #2');

  await app.tree.git('reset', '--hard', app.sha);
  await app.tree.commit({ other: 'work' });
  expect(await propose('-o', 'title=Other', '-o', 'draft', 'HEAD:refs/for/main/a/b')).toContain(
    'Opened pull request #3',
  );
  await app.tree.git('commit', '--amend', '--message', 'Reworded');
  expect(await propose('-o', 'topic=a/b', 'HEAD:refs/for/main')).toContain('Updated pull request #3');
  expect(await app.api('reader', 'pulls/3')).toMatchObject({ title: 'Other', draft: true });
  expect(await headOf(1)).toBe(amended);
  expect(await app.tree.git('ls-remote', 'origin', 'refs/for/*', 'refs/heads/*')).toBe(
    `${app.sha}\trefs/heads/main`,
  );
});

test('a proposal that cannot be a pull request is refused with the reason, and opens none', async () => {
  const app = await project();
  await app.tree.commit();
  await app.tree.git('tag', '--message', 'One', 'v1');
  const unrelated = await app.tree.git('commit-tree', '-m', 'Alone', 'HEAD^{tree}');
  for (const [args, reason] of [
    [['HEAD:refs/for/mian'], 'there is no branch "mian"'],
    [[`${app.sha}:refs/for/main`], 'has all of its commits'],
    [[`${unrelated}:refs/for/main`], 'no history in common'],
    [['v1:refs/for/main'], 'is not a commit'],
    [['HEAD:refs/for/main', 'HEAD:refs/heads/topic'], 'by itself'],
    [['-o', 'topic=a b', 'HEAD:refs/for/main'], 'named like a branch'],
  ])
    expect((await app.pushAs('reader', ...args)).stderr).toContain(reason);
  const { token } = await world.tenant.client.call(createPersonalToken, { login: 'reader', readOnly: true });
  const { stderr } = await app.tree.tryGit('push', withToken(app.clone_url, token), 'HEAD:refs/for/main');
  expect(stderr).toContain('this needs the role write');
  expect(await app.api('reader', 'pulls?state=all')).toEqual([]);
});
