import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseCheckoutInputs } from '../../runner/checkout/inputs.ts';
import { scratch } from '../support/scratch.ts';
import { repository, run, writeFiles } from './harness.ts';

const checkout = (inputs = {}) => ({ uses: 'actions/checkout@v5', with: inputs });
const always = (step) => ({ ...step, if: 'always()' });

function project() {
  const repo = repository(scratch(), {
    'a.txt': 'old',
    'src/b.txt': 'b',
    'docs/c.txt': 'c',
    'run.sh': '#!/bin/sh',
  });
  repo.git('tag', '--annotate', '--message', 'One', 'v1');
  repo.commit({ 'a.txt': 'new', '.gitignore': 'ignored' });
  return repo;
}

test('the snapshot becomes a clean work tree on its branch, one commit deep', async () => {
  const snapshot = project().snapshot({ tags: ['v1'] });
  const job = await run(
    [
      { ...checkout(), id: 'code' },
      {
        run: `cat a.txt; echo; test -x run.sh; git status --porcelain; git fsck; git tag
          git rev-parse HEAD --abbrev-ref HEAD @{upstream}; git rev-list --count HEAD; git remote get-url origin
          echo \${{ steps.code.outputs.ref }} \${{ steps.code.outputs.commit }}`,
      },
    ],
    { snapshot, ref: 'refs/heads/feature/x' },
  );
  expect(job.printed.slice(1)).toEqual([
    'new',
    snapshot.sha,
    'feature/x',
    'origin/feature/x',
    '1',
    'https://github.com/acme/app',
    `refs/heads/feature/x ${snapshot.sha}`,
  ]);
});

test('a shallow snapshot of a pull request is checked out detached, and cannot give more history', async () => {
  const snapshot = project().snapshot({ shallow: true });
  const job = await run(
    [checkout(), { run: 'git rev-parse HEAD --abbrev-ref HEAD' }, checkout({ 'fetch-depth': 0 })],
    {
      snapshot,
      ref: 'refs/pull/4/merge',
    },
  );
  expect(job.printed.slice(1)).toEqual([snapshot.sha, 'HEAD']);
  expect(job.reason).toContain('"fetch-depth: 0" asks for more history than the 1 commit(s)');
});

test("a pull request's branch can be named when the snapshot has its commit", async () => {
  const snapshot = project().snapshot({ shallow: true });
  const sides = { head: { ref: 'topic', sha: snapshot.sha }, base: { ref: 'main', sha: 'b'.repeat(40) } };
  const job = await run(
    [checkout({ ref: 'topic' }), { run: 'git branch --show-current' }, checkout({ ref: 'main' })],
    {
      snapshot,
      ref: 'refs/pull/4/merge',
      payload: { pull_request: { number: 4, ...sides } },
    },
  );
  expect(job.printed.at(-1)).toBe('topic');
  expect(job.reason).toContain('the ref "main" is not in');
});

test('fetch-depth, ref and path choose what is checked out where', async () => {
  const repo = project();
  const job = await run(
    [
      checkout(),
      checkout({ 'fetch-depth': 0 }),
      checkout({ ref: 'v1', path: 'by tag' }),
      checkout({ ref: repo.first, path: 'by/commit' }),
      {
        run: 'echo $(git rev-list --count HEAD) $(git describe --abbrev=0) $(cat "by tag/a.txt" by/commit/a.txt)',
      },
    ],
    { snapshot: repo.snapshot({ tags: ['v1'] }) },
  );
  expect(job.printed.at(-1)).toBe('2 v1 oldold');
});

test('clean decides what a second checkout keeps, and sparse-checkout what it writes', async () => {
  const list = { run: 'echo = $(ls)' };
  const job = await run(
    [
      checkout({ 'sparse-checkout': 'src' }),
      { run: 'touch ignored; echo = $(ls)' },
      checkout({ clean: false }),
      list,
      checkout({ 'sparse-checkout': '/docs/\n\n', 'sparse-checkout-cone-mode': false }),
      list,
    ],
    { snapshot: project().snapshot() },
  );
  expect(job.printed.filter((line) => line.startsWith('='))).toEqual([
    '= a.txt ignored run.sh src',
    '= a.txt docs ignored run.sh src',
    '= docs',
  ]);
});

test('an input that cannot be honoured fails by name, and an unknown one warns', async () => {
  const repo = project();
  const refused = {
    'the ref "other" is not in this run\'s snapshot': { ref: 'other' },
    'is not in this run': { ref: 'b'.repeat(40) },
    'must be written in full': { ref: repo.first.slice(0, 8) },
    'outside the workspace': { path: '../up' },
    'the input "token" is empty': { token: '' },
    '"github-server-url" must be an address': { 'github-server-url': 'example.com' },
    'is not a repository': { repository: '../x' },
    'has no input "fetch_depth"': { fetch_depth: 0 },
  };
  const job = await run(Object.values(refused).map(checkout).map(always), { snapshot: repo.snapshot() });
  expect(job.annotations.map(({ message }) => message)).toEqual(
    Object.keys(refused).map((text) => expect.stringContaining(text)),
  );
  expect(job.conclusions.at(-1)).toBe('success');
});

test.each([
  ['fetch-depth', { '': 1, ' 2.9 ': 2, '1e1': 10, '-1': 0, '0.5': 0, false: 0 }],
  ['clean', { '': true, ' TRUE ': true, yes: false, 1: false }],
  ['lfs', { '': false, True: true, on: false }],
  ['persist-credentials', { '': false, true: true, 0: false }],
  ['submodules', { '': 'false', TRUE: 'true', Recursive: 'recursive', yes: 'false' }],
  ['sparse-checkout', { '': [], ' a b \r\n\nc\n': ['a b', 'c'] }],
])('loose values of %s are read as the real action reads them', (name, values) => {
  for (const [given, read] of Object.entries(values))
    expect(parseCheckoutInputs({ [name.toUpperCase()]: given })[name], given).toEqual(read);
});

test("the event's tag stays annotated, and the output names a ref as it was given", async () => {
  const repo = project();
  repo.git('tag', '--annotate', '--message', 'Two', 'v1.1');
  const steps = [{}, { ref: 'v1', path: 'short' }, { ref: repo.first, path: 'commit' }];
  const job = await run(
    [
      ...steps.map((inputs, n) => ({ ...checkout(inputs), id: `s${n}` })),
      {
        run: 'echo $(git tag) $(git describe) $(git -C short tag) $(git config gc.auto) $(ls .git/FETCH_HEAD)',
      },
      { run: "echo '${{ join(steps.*.outputs.ref) }}' ${{ steps.s1.outputs.commit }}" },
    ],
    { snapshot: repo.snapshot({ tags: ['v1', 'v1.1'] }), ref: 'refs/tags/v1.1' },
  );
  expect(job.printed.slice(-2)).toEqual([
    'v1.1 v1.1 v1 v1.1 0 .git/FETCH_HEAD',
    `refs/tags/v1.1,v1, ${repo.first}`,
  ]);
});

test("git's settings come from earlier steps and from the step's env", async () => {
  const repo = project();
  repo.commit({ text: 'line\n' });
  const env = { GIT_CONFIG_COUNT: 1, GIT_CONFIG_KEY_0: 'core.autocrlf', GIT_CONFIG_VALUE_0: true };
  const job = await run(
    [
      checkout({ path: 'plain' }),
      { ...checkout({ path: 'env' }), env },
      { run: 'git config --global core.autocrlf true' },
      checkout({ path: 'global' }),
      { run: "echo $(grep -l $'\\r' */text)" },
    ],
    { snapshot: repo.snapshot() },
  );
  expect(job.printed.at(-1)).toBe('env/text global/text');
});

test('a checkout clears locks, branches, a file in its place and a repository that is beyond repair', async () => {
  const job = await run(
    [
      checkout(),
      {
        run: `git branch stale; touch .git/kept; git update-ref -d refs/remotes/origin/main
          git update-ref refs/remotes/origin/main/old HEAD; touch .git/index.lock .git/shallow.lock`,
      },
      checkout(),
      { run: "echo = $(git for-each-ref --format='%(refname)') .git/kept*; echo broken > .git/index" },
      checkout(),
      { run: 'touch file; ln -s nowhere link' },
      checkout({ path: 'file' }),
      checkout({ path: 'link' }),
      { run: 'test ! -e .git/kept; echo = $(cat a.txt file/a.txt link/a.txt)' },
    ],
    { snapshot: project().snapshot() },
  );
  expect(job.printed.filter((line) => line.startsWith('='))).toEqual([
    '= refs/heads/main refs/remotes/origin/main .git/kept',
    '= newnewnew',
  ]);
  expect(job.annotations).toMatchObject([{ message: expect.stringContaining('cannot be reused') }]);
});

test("a later step's fetch is answered by a whole snapshot, until origin is changed or has credentials", async () => {
  const repo = project();
  // Git is kept off the network, so a transfer that makes for the real origin names its protocol.
  const refused = (command) => `echo = $(${command} 2>&1 | grep -o "takes no push\\|'https' not allowed")`;
  const job = await run(
    [
      { run: 'git config --global protocol.https.allow never' },
      checkout(),
      {
        run: `git fetch -q --unshallow --tags; git fetch -q origin ${repo.first}; git pull -q
          echo = $(git rev-list --count HEAD) $(git describe --abbrev=0) $(git remote get-url origin)
          echo = $(git remote show origin | grep 'HEAD branch')
          git config --unset-all http.https://github.com/.extraheader
          ${refused('git push')}`,
      },
      checkout({ token: 'of-the-user' }),
      { run: refused('git fetch') },
      checkout(),
      { run: `git remote set-url origin https://127.0.0.1:1/acme/app; ${refused('git push')}` },
    ],
    { snapshot: repo.snapshot({ tags: ['v1'] }), payload: { repository: { default_branch: 'main' } } },
  );
  expect(
    job.printed.filter((line) => line.startsWith('=')),
    job.everything,
  ).toEqual([
    '= 2 v1 https://github.com/acme/app',
    '= HEAD branch: main',
    '= takes no push',
    "= 'https' not allowed",
    "= 'https' not allowed",
  ]);
});

test('a run without a snapshot says so', async () => {
  expect((await run([checkout()])).reason).toContain('this run came without a snapshot of acme/app');
});

test('another repository comes from WAGGLE_ACTIONS_URL', async () => {
  const folder = scratch();
  const other = repository(join(folder, 'remote/acme/lib'), { file: 'first' });
  other.commit({ file: 'second' });
  const job = await run(
    [
      checkout({ repository: 'acme/lib', path: 'head', submodules: true, lfs: true }),
      checkout({ repository: 'acme/lib', path: 'old', ref: other.first }),
      { run: 'echo $(cat head/file) $(git -C head branch --show-current) $(cat old/file)' },
    ],
    { folder },
  );
  expect(job.printed.at(-1)).toBe('second main first');
});

test("the operator's git settings open a private host to a checkout, but not to a fork's", async () => {
  const folder = scratch();
  repository(join(folder, 'private/acme/lib'), { file: 'private' });
  writeFiles(folder, { settings: `[url "${folder}/private/"]\ninsteadOf = file://${folder}/remote/\n` });
  const options = { folder, env: { GIT_CONFIG_GLOBAL: join(folder, 'settings') } };
  const steps = [checkout({ repository: 'acme/lib' })];

  expect((await run(steps, options)).conclusions).toEqual(['success']);
  expect((await run(steps, { ...options, assignment: { fork: true } })).conclusions).toEqual(['failure']);
});
