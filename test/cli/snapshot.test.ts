import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { describeEvent } from '../../cli/event/event.ts';
import { openRepository } from '../../cli/repository/repository.ts';
import { type Pack, packSnapshot } from '../../cli/snapshot/pack.ts';
import { snapshotScope } from '../../cli/snapshot/scope.ts';
import { commitWorkingTree, type WorkingCommit } from '../../cli/snapshot/working-tree.ts';
import { CI, sandbox, workflow } from './sandbox.ts';

const SHALLOW = { uploaded: true, history: false, names: new Set<string>() };
const FULL = { ...SHALLOW, history: true };

type Box = ReturnType<typeof sandbox>;

function contentsOf(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(
    paths.map((path) => [path, createHash('sha1').update(readFileSync(path)).digest('hex')]),
  );
}

/** Git in an empty repository that has been given the pack and nothing else. */
function unpack(box: Box, { file, shallow }: Pack) {
  const bare = join(box.base, 'unpacked');
  rmSync(bare, { recursive: true, force: true });
  mkdirSync(bare);
  box.git('init --bare', bare);
  if (shallow.length > 0) box.write({ shallow: `${shallow.join('\n')}\n` }, bare);
  copyFileSync(file, join(bare, 'objects/pack/pack-1.pack'));
  box.git('index-pack objects/pack/pack-1.pack', bare);
  return (args: string) => box.git(args, bare);
}

function packOf(commit: WorkingCommit, scope: typeof SHALLOW) {
  return packSnapshot(commit, { ref: 'refs/heads/main', sha: commit.sha }, scope);
}

async function filesOf(box: Box, dir: string, secretFiles: string[] = []) {
  await using commit = await commitWorkingTree(await openRepository(dir), secretFiles);
  return unpack(box, await packOf(commit, SHALLOW))(`ls-tree -r --name-only ${commit.sha}`).split('\n');
}

async function eventOf(box: Box, name: string, payload = {}) {
  const repository = await openRepository(box.repo);
  await using commit = await commitWorkingTree(repository);
  return await describeEvent({ event: name, given: payload }, repository, commit);
}

test('a clean tree is HEAD itself, without its history', async () => {
  const box = sandbox({ 'a.txt': 'one' });
  const head = box.commit({ 'a.txt': 'two' });
  await using commit = await commitWorkingTree(await openRepository(box.repo));
  const git = unpack(box, await packOf(commit, SHALLOW));

  expect(commit.sha).toBe(head);
  expect(git(`show ${head}:a.txt`)).toBe('two');
  expect(() => git(`cat-file -e ${box.git('rev-parse HEAD^')}`)).toThrow();
});

test('uncommitted changes go in, ignored files stay out, and the repository is not altered', async () => {
  const box = sandbox({ 'edited.txt': 'old', 'deleted.txt': '', 'tracked.log': '' });
  box.write({ '.gitignore': '*.log\n', 'edited.txt': 'staged' });
  box.git('add edited.txt');
  box.write({ 'edited.txt': 'newest', 'new.txt': '', 'ignored.log': '' });
  rmSync(join(box.repo, 'deleted.txt'));
  const before = contentsOf(box.repo);

  const commit = await commitWorkingTree(await openRepository(box.repo));
  const pack = await packOf(commit, FULL);
  const git = unpack(box, pack);
  await commit[Symbol.asyncDispose]();

  expect(git(`ls-tree --name-only ${commit.sha}`).split('\n')).toEqual([
    '.gitignore',
    'edited.txt',
    'new.txt',
    'tracked.log',
  ]);
  expect(git(`show ${commit.sha}:edited.txt`)).toBe('newest');
  expect(git(`rev-parse ${commit.sha}^`)).toBe(box.git('rev-parse HEAD'));
  expect(contentsOf(box.repo)).toEqual(before);
  expect(existsSync(pack.file)).toBe(false);
});

test('a list of over 3,000 changed files is left out, and not cut short', async () => {
  const box = sandbox({ 'a.txt': '' });
  const listed = async (length: number) =>
    (await eventOf(box, 'push', { commits: [{ added: Array.from({ length }, (_, n) => `${n}`) }] }))
      .changedFiles;
  expect(await listed(3000)).toHaveLength(3000);
  expect(await listed(3001)).toBeUndefined();
});

test('a repository with no commit yet has a snapshot', async () => {
  const box = sandbox();
  box.write({ 'a.txt': '' });
  expect(await filesOf(box, box.repo)).toEqual(['a.txt']);
  expect(await eventOf(box, 'push')).toMatchObject({ ref: 'refs/heads/main', changedFiles: ['a.txt'] });
});

test('a folder deep in a linked work tree with a detached HEAD gives that whole tree', async () => {
  const box = sandbox({ 'top.txt': '', 'deep/a.txt': '' });
  box.git('worktree add --detach ../linked');
  box.write({ 'linked/new.txt': '' }, box.base);
  const before = contentsOf(box.repo);

  expect(await filesOf(box, join(box.base, 'linked/deep'))).toEqual(['deep/a.txt', 'new.txt', 'top.txt']);
  expect((await openRepository(join(box.base, 'linked'))).ref).toBe('refs/heads/main');
  expect(contentsOf(box.repo)).toEqual(before);
});

test('a full snapshot has the history and its tags, as far as the clone has them', async () => {
  const box = sandbox({ 'a.txt': '1' });
  const second = box.commit({ 'a.txt': '2' });
  box.git('tag -a v1 -m v1');
  box.commit({ 'a.txt': '3' });
  box.write({ '.git/shallow': `${second}\n` });
  await using commit = await commitWorkingTree(await openRepository(box.repo));
  const pack = await packOf(commit, FULL);
  const git = unpack(box, pack);

  expect(pack.shallow).toEqual([second]);
  expect(git(`rev-list --count ${commit.sha}`)).toBe('2');
  expect(git(`rev-parse ${pack.refs['refs/tags/v1']}^{commit}`)).toBe(second);
});

test('an event names its repository and branch, and has the files that the branch changes', async () => {
  const box = sandbox({ 'old.txt': '' });
  box.git('remote add origin git@example.com:acme/app.git');
  box.git('switch -c topic');
  box.commit({ 'first.txt': '' });
  const sha = box.commit({ 'sécond.txt': '' });

  expect(await eventOf(box, 'push')).toMatchObject({
    repository: 'acme/app',
    ref: 'refs/heads/topic',
    changedFiles: ['first.txt', 'sécond.txt'],
    payload: { after: sha, head_commit: { message: 'change' } },
  });
  expect(await eventOf(box, 'pull_request', { pull_request: { number: 7, draft: true } })).toMatchObject({
    ref: 'refs/pull/7/merge',
    changedFiles: ['first.txt', 'sécond.txt'],
    payload: {
      action: 'opened',
      pull_request: { draft: true, head: { ref: 'topic', sha }, base: { ref: 'main' } },
    },
  });
});

test("a payload's own ref and files win", async () => {
  const payload = { ref: 'refs/tags/v2', commits: [{ added: ['a'], removed: ['b'] }] };
  expect(await eventOf(sandbox({}), 'push', payload)).toMatchObject({
    ref: 'refs/tags/v2',
    changedFiles: ['a', 'b'],
  });
});

test('a checkout can name a tag, a branch or a commit, and full history has the default branch', async () => {
  const box = sandbox({ file: 'tagged' });
  box.git('tag -a v1 -m v1');
  const loose = box.commit({ file: 'loose' });
  box.git('switch -c other');
  box.commit({ file: 'other' });
  box.git('switch main');
  box.git(`update-ref refs/remotes/origin/pushed ${box.commit({ file: 'pushed' })}`);
  box.git('switch -c topic');
  const checkout = (inputs: string) => `{ uses: actions/checkout@v5, with: { ${inputs} } }`;
  const refs = ['refs/tags/v1', "'${{ vars.BRANCH }}'", 'pushed', loose];
  const job = (steps: string[]) => workflow(`  a: { runs-on: ubuntu-latest, steps: [${steps}] }`);
  const waggle = async () => (await box.waggle(['run', '--var', 'BRANCH=other'])).stdout;

  box.write({
    [CI]: job([
      ...refs.map((ref, n) => checkout(`ref: ${ref}, path: p${n}`)),
      'run: grep -h . p?/file | xargs',
    ]),
  });
  expect(await waggle()).toContain('tagged other pushed loose');
  box.write({
    [CI]: job([checkout('fetch-depth: 0'), 'run: echo ahead $(git rev-list --count origin/main..)']),
  });
  expect(await waggle()).toContain('ahead 1');
});

test('a branch stays out of the snapshot unless a checkout may ask for it', async () => {
  const box = sandbox({ file: '' });
  for (const branch of ['private', 'named', 'v5']) box.git(`branch ${branch}`);
  await using commit = await commitWorkingTree(await openRepository(box.repo));
  const refsFor = async (source: string) =>
    Object.keys((await packOf(commit, snapshotScope([source], {}, { uploaded: true }))).refs);

  expect(await refsFor('branches: [named]')).toEqual([]);
  expect(await refsFor('{ uses: actions/checkout@v5, with: { ref: named } }')).toEqual(['refs/heads/named']);
});

test('a secret file stays out under each of its names, whether it is new, staged or tracked', async () => {
  const box = sandbox({ 'kept.txt': '', tracked: 'A=template', hidden: 'A=template' });
  const at = (path: string) => join(box.repo, path);
  const secret = 'A=hunter2';
  box.write({
    new: secret,
    staged: secret,
    tracked: secret,
    hidden: secret,
    'deep/[t]*': secret,
    'deep/t': '',
  });
  box.write({ outside: secret, linked: secret }, box.base);
  box.git('add staged');
  box.git('update-index --assume-unchanged hidden');
  symlinkSync(at('deep'), join(box.base, 'folder'));
  symlinkSync(at('new'), join(box.base, 'inward'));
  symlinkSync(join(box.base, 'outside'), at('outward'));
  symlinkSync('loop', at('loop'));
  linkSync(join(box.base, 'linked'), at('hard'));
  const outer = ['inward', 'outside', 'linked', 'folder/[t]*'].map((path) => join(box.base, path));
  const inner = [relative('.', at('staged')), `${box.repo}/deep/../tracked`, at('hidden')];

  expect(await filesOf(box, at('deep'), [...outer, ...inner])).toEqual(['deep/t', 'kept.txt', 'loop']);
  expect(box.git('cat-file --batch-all-objects --batch', join(box.base, 'unpacked'))).not.toContain(
    'hunter2',
  );
});

test('a run says which secret file it left out, and its jobs get the secret but not the file', async () => {
  const steps = `[uses: actions/checkout@v5, run: 'test ! -e .secrets && test \${{ secrets.A }} = hunter2']`;
  const box = sandbox({ [CI]: workflow(`  a: { runs-on: ubuntu-latest, steps: ${steps} }`) });
  box.write({ '.secrets': 'A=hunter2' });
  const args = ['run', '-C', 'my repo', '--secret-file', 'my repo/.secrets'];

  expect(await box.waggle(args, { cwd: box.base })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Left out of the snapshot: .secrets'),
  });
});

/** On the branch `topic`, with `main` one commit further than where they parted. */
function diverged(onMain: Record<string, string>, onTopic: Record<string, string>) {
  const box = sandbox({ 'shared.txt': 'old' });
  box.git('branch topic');
  const base = box.commit(onMain);
  box.git('switch topic');
  return { box, base, head: box.commit(onTopic) };
}

test('a pull request tests its merge into the base, and the repository is not altered', async () => {
  const { box, base, head } = diverged({ 'main.txt': '' }, { 'topic.txt': '' });
  const before = contentsOf(box.repo);
  const repository = await openRepository(box.repo);
  await using commit = await commitWorkingTree(repository);
  const event = await describeEvent({ event: 'pull_request', given: {} }, repository, commit);
  const git = unpack(box, await packSnapshot(commit, event, FULL));

  expect(git(`log -1 --format=%P ${event.sha}`)).toBe(`${base} ${head}`);
  expect(git(`ls-tree --name-only ${event.sha}`)).toBe('main.txt\nshared.txt\ntopic.txt');
  expect(event).toMatchObject({
    changedFiles: ['topic.txt'],
    payload: { pull_request: { head: { sha: head }, base: { sha: base }, merge_commit_sha: event.sha } },
  });
  expect(contentsOf(box.repo)).toEqual(before);
});

test('a conflict names its files, and stops every pull request event but the one for the base', async () => {
  const { box, base } = diverged({ 'shared.txt': 'main', 'né w': 'main' }, { 'shared.txt': 'topic' });
  box.write({ 'né w': 'uncommitted' });

  await expect(eventOf(box, 'pull_request')).rejects.toThrow(
    /conflicts with main .*\n {2}né w\n {2}shared.txt$/,
  );
  expect(await eventOf(box, 'pull_request_target')).toMatchObject({ sha: base, ref: 'refs/heads/main' });
});

test("an event for a tag tests the tag's commit, or the working tree if there is no such tag yet", async () => {
  const box = sandbox({ file: 'tagged' });
  box.git('tag -a v1 -m v1');
  const [tagged, later] = [box.git('rev-parse HEAD'), box.commit({ file: 'later' })];

  expect(await eventOf(box, 'release', { release: { tag_name: 'v1' } })).toMatchObject({ sha: tagged });
  expect(await eventOf(box, 'push', { ref: 'refs/tags/v1' })).toMatchObject({ payload: { after: tagged } });
  expect(await eventOf(box, 'release', { release: { tag_name: 'v2' } })).toMatchObject({ sha: later });
});
