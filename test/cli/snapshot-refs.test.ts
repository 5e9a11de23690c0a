import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openRepository } from '../../cli/repository/repository.ts';
import { readOwnActions } from '../../cli/snapshot/own-actions.ts';
import { packSnapshot } from '../../cli/snapshot/pack.ts';
import { snapshotScope } from '../../cli/snapshot/scope.ts';
import { commitWorkingTree } from '../../cli/snapshot/working-tree.ts';
import { sandbox } from './sandbox.ts';

test('full history has every branch and tag, but a server gets no unpushed work that is not named', async () => {
  const box = sandbox({ file: 'first' });
  const commitOn = (branch: string, from = 'main') => {
    box.git(`switch -C ${branch} ${from}`);
    return box.commit({ file: `${branch} from ${from}` });
  };
  const pushed = commitOn('shared');
  box.git(`update-ref refs/remotes/origin/shared ${pushed}`);
  box.git(`update-ref refs/remotes/origin/fix/typo ${pushed}`);
  box.git('symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/shared');
  box.git('tag released');
  const unpushed = [commitOn('shared', 'shared'), commitOn('wip')];
  box.git('tag -a draft -m draft');
  commitOn('named');
  box.git('branch fix main');
  box.git('switch main');
  await using commit = await commitWorkingTree(await openRepository(box.repo));
  const packOf = (uploaded: boolean) =>
    packSnapshot(
      commit,
      { ref: 'refs/heads/main', sha: commit.sha },
      snapshotScope(['wip: { with: { fetch-depth: 0, ref: named } }'], [], { uploaded }),
    );
  const namesOf = ({ refs }) => Object.keys(refs).map((ref) => ref.replace(/^refs\/\w+\//, ''));

  const sent = await packOf(true);
  expect(namesOf(sent)).toEqual(['named', 'fix/typo', 'shared', 'released']);
  expect(sent.refs['refs/heads/shared']).toBe(pushed);
  const objects = execFileSync('git', ['verify-pack', '-v', sent.file], { encoding: 'utf8' });
  expect([pushed, ...unpushed].filter((id) => objects.includes(id))).toEqual([pushed]);
  expect(namesOf(await packOf(false))).toEqual(['named', 'fix/typo', 'shared', 'wip', 'draft', 'released']);
});

test('a secret that an unpushed commit holds is refused an upload with that commit', async () => {
  const box = sandbox({ 'old.env': 'A=hunter2' });
  box.git('mv old.env .secrets');
  await using commit = await commitWorkingTree(await openRepository(box.repo), [join(box.repo, '.secrets')]);
  const packFor = (source: string, uploaded = true) =>
    packSnapshot(
      commit,
      { ref: 'refs/heads/main', sha: commit.sha },
      snapshotScope([source], [], { uploaded }),
    );

  await expect(packFor('fetch-depth: 0')).rejects.toThrow('an unpushed commit as old.env');
  await expect(packFor('fetch-depth: 0', false)).resolves.toBeDefined();
  await expect(packFor('fetch-depth: 1')).resolves.toBeDefined();
  box.git('update-ref refs/remotes/origin/main main');
  await expect(packFor('fetch-depth: 0')).resolves.toBeDefined();
});

test.each([
  ['ref: >-\n  wanted', []],
  ['ref: ${{ matrix.branch }}\nmatrix: { branch: [wanted] }', []],
  ['ref: ${{ github.head_ref }}', [{ pull_request: { head: { ref: 'wanted' } } }]],
  ['ref: ${{ github.event.inputs.branch }}', [{}, { branch: 'refs/heads/wanted' }]],
  ['fetch-depth: 0\nrun: git diff origin/wanted...HEAD', []],
  ['run: git fetch origin wanted:wanted', []],
])('a branch is named by %j', (source, values) => {
  expect(snapshotScope([source], values, { uploaded: true }).names).toContain('wanted');
});

test('a ref that a step works out may be any, so it takes the whole history', () => {
  const scopeOf = (ref: string) => snapshotScope([`ref: \${{ ${ref} }}`], [], { uploaded: true });
  expect(scopeOf('steps.latest.outputs.tag').history).toBe(true);
  expect(scopeOf('env.TAG }}\nrun: echo TAG=$(git describe) >> $GITHUB_ENV').history).toBe(true);
  expect(scopeOf('env.TAG').history).toBe(false);
  expect(scopeOf('github.sha').history).toBe(false);
});

test('a step that fetches takes the whole history', () => {
  expect(snapshotScope(['run: git fetch --unshallow'], [], { uploaded: true }).history).toBe(true);
});

test('uncommitted changes on a checked-out annotated tag leave it annotated', async () => {
  const box = sandbox({ file: 'tagged' });
  box.git('tag -a v1 -m note');
  box.write({ file: 'edited' });
  await using commit = await commitWorkingTree(await openRepository(box.repo));
  const scope = snapshotScope([], [], { uploaded: true });
  const { refs } = await packSnapshot(commit, { ref: 'refs/tags/v1', sha: commit.sha }, scope);

  expect(await commit.git(['cat-file', 'tag', refs['refs/tags/v1']])).toMatch(
    new RegExp(`^object ${commit.sha}\\n.*tag v1\\n.*note$`, 's'),
  );
});

test("a checkout inside one of the repository's own actions counts", async () => {
  const box = sandbox({ 'setup/action.yml': 'with:\n  fetch-depth: 0\n' });
  const { git } = await openRepository(box.repo);
  const actions = await readOwnActions(git, 'HEAD', ['uses: ./setup']);

  expect(snapshotScope([actions], [], { uploaded: true }).history).toBe(true);
  expect(await readOwnActions(git, 'HEAD', ['uses: acme/setup@v1'])).toBe('');
});
