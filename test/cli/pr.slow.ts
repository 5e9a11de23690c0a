/** `waggle pr`, as it is built, against a cell. The test holds each job itself, as its runner would. */
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { protect } from '../../protocol/git/protection-routes.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { filesOf } from '../github/fixtures.ts';
import { startWorld, type World } from '../hosted/fixtures.ts';
import { pullProject } from '../hosted/pull-fixtures.ts';
import { withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { ROOT } from './sandbox.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const ESCAPE = '\u001b]0;owned\u0007';

/** Somebody at a shell with a token, in a clone whose remote has none. Without a repository, in an empty folder. */
async function shell({ token }, app?) {
  const env = { WAGGLE_URL: world.stack.url, WAGGLE_TOKEN: token };
  const tree = app ? await world.clone(withToken(app.clone_url, token), [], env) : world.folder(env);
  if (app) await tree.git('remote', 'set-url', 'origin', app.clone_url);
  const tryPr = (args: string[], input?: string) =>
    tree.run(process.execPath, [join(ROOT, 'bin/waggle.js'), 'pr', ...args], input);
  async function pr(...args: string[]) {
    const { code, stdout, stderr } = await tryPr(args);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  async function refusal(...args: string[]) {
    const { code, stderr } = await tryPr(args);
    expect(code, stderr).toBe(2);
    return stderr;
  }
  return {
    ...tree,
    tryPr,
    pr,
    refusal,
    json: async (...args: string[]) => JSON.parse(await pr(...args, '--json')),
  };
}

const rule = (app, rules) =>
  world.tenant.client.call(protect, { owner: 'acme', repo: app.name, pattern: 'refs/heads/main', ...rules });

test('a branch is proposed, checked out, reviewed, tested and squashed', async () => {
  const app = await pullProject(
    world,
    filesOf({ ci: workflow({ build: {}, test: { needs: 'build' } }, { on: 'pull_request' }) }),
  );
  await rule(app, { approvals: 1, checks: ['ci.yml / build'] });
  const [author, reviewer] = [await app.someone('write'), await app.someone('write')];
  const [ada, bob] = [await shell(author, app), await shell(reviewer, app)];

  await ada.git('switch', '--create', 'fix/typo');
  const head = await ada.commit({ notes: `${ESCAPE}\n` }, `Mend a typo\n\nIt was wrong.`);
  const url = (
    await ada.pr('create', '--fill', '--draft', '--label', 'bug,docs', '-r', reviewer.login)
  ).trim();
  expect(url).toMatch(new RegExp(`${app.full_name}/pull/1$`));
  expect(await ada.refusal('create', '--fill')).toMatch(/already exists/);
  expect(
    (await ada.tryPr(['edit', '--body-file', '-', '--remove-label', 'docs'], `State: merged${ESCAPE}`)).code,
  ).toBe(0);
  expect(await ada.json('ready')).toMatchObject({
    draft: false,
    labels: [{ name: 'bug' }],
    requested_reviewers: [{ login: reviewer.login }],
  });

  expect(await bob.pr('list', '--author', author.login)).toMatch(
    /^#1 +open +write-\d+ +fix\/typo +Mend a typo$/m,
  );
  await bob.pr('checkout', url);
  expect(await bob.git('rev-parse', 'HEAD', '--symbolic-full-name', '@{upstream}')).toBe(
    `${head}\nrefs/remotes/origin/fix/typo`,
  );
  expect(await bob.pr('diff')).toContain('\n+<U+001B>]0;owned<U+0007>\n');
  expect(await bob.pr('diff', '--allow-escape-sequences')).toBe(`${await bob.git('diff', 'main')}\n`);
  expect(await bob.pr('diff', 'fix/typo', '--name-only')).toBe('notes\n');
  expect(await ada.refusal('review', '--approve')).toMatch(/own pull request/);
  await bob.pr('review', '--request-changes', '--body', `Not yet${ESCAPE}`);
  await ada.pr('comment', '--body', 'Why not?');
  const view = await ada.pr('view', '--comments');
  expect(view).toMatch(
    /^#1 Mend a typo\nState: open\n.*Blocked: .*\n> State: merged\n.*asked for changes at .*\n> Not yet\n/s,
  );
  expect(view).toContain('\n> Why not?\n');
  expect(view).not.toContain('\u001b');
  await bob.pr('review', '#1', '--approve');

  const build = await world.pool.claim();
  expect(await ada.refusal('merge')).toContain('ci.yml / build');
  expect((await ada.tryPr(['checks'])).code).toBe(8);
  const watching = ada.tryPr(['checks', '--watch', '--interval', '1', '--json']);
  await finish(build);
  await finish(await world.pool.claim(), 'failure');
  const watched = await watching;
  expect([watched.code, JSON.parse(watched.stdout)]).toMatchObject([
    1,
    [
      { bucket: 'pass', required: true },
      { bucket: 'fail', required: false },
    ],
  ]);
  await ada.pr('checks', '--required');

  expect(await ada.refusal('merge', '--match-head-commit', app.sha)).toMatch(/head/i);
  const { sha } = await ada.json(
    'merge',
    '--squash',
    '--delete-branch',
    '--subject',
    'Mend it',
    '--match-head-commit',
    head.slice(0, 8),
  );
  expect(await ada.git('log', '-1', '--format=%H %P %s')).toBe(`${sha} ${app.sha} Mend it`);
  expect(await ada.git('branch')).toBe('* main');
  await until(async () => (await app.tree.git('ls-remote', 'origin', 'refs/heads/fix/typo')) === '');
  expect(await bob.json('view')).toMatchObject({ merged: true, merge_commit_sha: sha });
});

test('outside a clone, --repo names the repository, and a merge waits, enters the queue or bypasses it', async () => {
  const app = await pullProject(
    world,
    filesOf({ ci: workflow({ test: { 'runs-on': 'nowhere' } }, { on: 'merge_group' }) }),
  );
  await rule(app, { approvals: 1, queue: true });
  const [admin, repo] = [await shell(world.tenant), ['--repo', app.name]];
  for (const name of ['one', 'two']) await app.branch(name);
  expect(await admin.refusal('list')).toContain('Name one with --repo');
  expect(await admin.refusal('view', ...repo)).toContain('Name a pull request');
  expect(await admin.refusal('merge', '9', ...repo)).toContain('has no pull request #9');
  expect(await admin.refusal('create', '--head', 'one', ...repo)).toContain('--title');
  for (const name of ['one', 'two']) await admin.pr('create', '--head', name, '--title', name, ...repo);

  expect(await admin.json('merge', '1', '--auto', ...repo)).toMatchObject({ outcome: 'waiting' });
  expect(await admin.json('merge', '1', '--disable-auto', ...repo)).toEqual({
    number: 1,
    stopped: 'auto-merge',
  });
  await rule(app, { queue: true });
  expect(await admin.pr('merge', '1', ...repo)).toBe('#1 is in place 1 of the merge queue of main\n');
  expect(await admin.json('merge', 'two', '--urgent', ...repo)).toMatchObject({
    outcome: 'queued',
    place: 1,
  });
  expect(await admin.pr('view', '1', ...repo)).toContain('Queue: place 2 of 2');
  expect(await admin.json('merge', '2', '--admin', '--rebase', ...repo)).toMatchObject({ outcome: 'merged' });

  await app.api('POST', '/pulls', { title: 'Stacked', head: 'two', base: 'one' });
  const closed = await admin.tryPr(['close', '1', '--comment', 'Later', '--delete-branch', ...repo]);
  expect(closed.stderr).toContain('Kept the branch one, which #3 needs');
  await app.api('PATCH', '/pulls/3', { state: 'closed' });
  await admin.pr('reopen', '1', ...repo);
  await admin.pr('close', '1', '--delete-branch', ...repo);
  expect(await app.tree.git('ls-remote', 'origin', 'refs/heads/one')).toBe('');
  expect(await admin.json('list', '--state', 'merged', ...repo)).toMatchObject([{ number: 2 }]);
});

test("somebody who may only read opens a proposal, and checking it out loses nobody's commits", async () => {
  const app = await pullProject(world, { file: 'text' });
  const [reader, writer] = [await shell(await app.someone('read'), app), await shell(world.tenant, app)];
  const head = await reader.commit({ file: 'better' });
  expect(await reader.json('create', '--title', 'Better', '--body', 'Much')).toMatchObject({
    number: 1,
    title: 'Better',
    body: 'Much',
    head: { sha: head, repo: { fork: true } },
  });
  expect(await reader.json('view')).toMatchObject({ number: 1 });

  expect(await writer.json('checkout', '1')).toEqual({ number: 1, branch: 'pr-1', sha: head });
  expect(await writer.git('rev-parse', 'main')).toBe(app.sha);
  await writer.git('commit', '--amend', '--message', 'Mine');
  expect(await writer.refusal('checkout', '1')).toContain('have diverged');
  expect((await writer.tryPr(['close', '--delete-branch'])).stderr).toContain('Kept the local branch pr-1');
  expect(await writer.json('checkout', '1', '--force')).toMatchObject({ sha: head });
});
