/** The merges that random histories seldom reach. */
import { afterAll, expect, test } from 'vitest';
import { arrivalOf } from '../../cells/git/merge/ancestry.ts';
import { forkPointOf } from '../../cells/git/merge/landed.ts';
import { mergeCommits, testMerges } from '../../cells/git/merge/merge.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { history, SIGNED } from './histories.ts';

const h = history();
afterAll(() => h[Symbol.dispose]());

const merge = (method, change) => mergeCommits(h.bare, { ...SIGNED, method, ...change });
const show = ({ commit }, path) => h.git('show', `${commit}:${path}`);
const rootWith = (files) => h.git('commit-tree', '-m', 'Root', `${h.commitOn(h.first, files)}^{tree}`);

test('an unrelated history is refused, and spoils no other test merge', async () => {
  const [onto, good, unrelated] = [
    h.commitOn(h.first, { a: '1' }),
    h.commitOn(h.first, { b: '1' }),
    rootWith({}),
  ];
  const changes = [good, unrelated, good].map((head) => ({ onto, head }));
  expect(await testMerges(h.bare, changes, SIGNED.committer)).toEqual([
    { commit: expect.any(String) },
    { refusal: 'it has no history in common with its base', conflicts: [] },
    { commit: expect.any(String) },
  ]);
  expect(await forkPointOf(h.bare, { onto, head: unrelated })).toBeUndefined();
});

test('a file that meets a folder is named as it was committed', async () => {
  const [onto, head] = [h.commitOn(h.first, { 'x/y': '1' }), h.commitOn(h.first, { x: '1' })];
  expect(await merge('merge', { onto, head })).toEqual({ refusal: 'it conflicts in x', conflicts: ['x'] });
});

test("a repository's attributes choose no merge driver", async () => {
  const base = h.commitOn(h.first, { '.gitattributes': 'a merge=union\nb merge=own\n', a: '0\n', b: '0\n' });
  const [onto, head] = ['1\n', '2\n'].map((text) => h.commitOn(base, { a: text, b: text }));
  await h.bare.git(['update-ref', 'refs/heads/main', onto]);
  await h.bare.git(['config', 'merge.own.driver', 'true']);
  expect(await merge('merge', { onto, head })).toMatchObject({ conflicts: ['a', 'b'] });
});

test('a rebase keeps authors and messages, and drops what is or becomes empty', async () => {
  const onto = h.commitOn(h.first, { a: '1', b: '1' });
  const becomesEmpty = h.commitOn(h.commitOn(h.first, {}), { a: '1' });
  const head = h.commitOn(becomesEmpty, { c: '1' }, 'Größe\n\n# Not a comment');
  const { commit } = await merge('rebase', { onto, head });
  const format = '--format=%an %ae %ad %B';
  expect(h.git('log', format, `${onto}..${commit}`)).toBe(h.git('log', '-1', format, head));
  expect(h.git('log', '-1', '--format=%cn', commit)).toBe('Grace');
  expect((await merge('rebase', { onto, head: becomesEmpty })).refusal).toMatch(/nothing to rebase/);
});

test("a rebase that would lose a merge commit's own changes is refused", async () => {
  const [left, right] = [h.commitOn(h.first, { a: '1' }), h.commitOn(h.first, { b: '1' })];
  const tree = `${h.commitOn(left, { b: '1', fix: '1' })}^{tree}`;
  const change = { onto: h.first, head: h.git('commit-tree', '-m', 'Merge', '-p', left, '-p', right, tree) };
  expect((await merge('rebase', change)).refusal).toMatch(/other files than a merge/);
  expect(show(await merge('squash', change), 'fix')).toBe('1');
});

test('a rebase takes the root of a history that was merged into the head', async () => {
  const root = rootWith({ imported: '1' });
  const head = h.git('commit-tree', '-m', 'Import', '-p', h.first, '-p', root, `${root}^{tree}`);
  expect(show(await merge('rebase', { onto: h.first, head }), 'imported')).toBe('1');
});

test('a rebase of too many commits is refused', async () => {
  const commit = `commit refs/heads/long\ncommitter A <a@example.test> 1 +0000\ndata 0\n`;
  const input = `${commit}from ${h.first}\n${commit.repeat(LIMITS.rebasedCommits)}`;
  await h.bare.git(['fast-import'], { input });
  const head = (await h.bare.git(['rev-parse', 'long'])).toString().trim();
  expect((await merge('rebase', { onto: h.first, head })).refusal).toMatch(/more than 250 commits/);
});

async function squashedStack() {
  const parent = h.commitOn(h.first, { a: 'parent\n', p: '1' });
  const head = h.commitOn(parent, { a: 'child\n' });
  const { commit: squash } = await merge('squash', { onto: h.first, head: parent });
  return { head, squash, landed: { heads: [parent], as: squash } };
}

test("a child that changes its squashed parent's lines merges, and brings back nothing that was removed since", async () => {
  const { head, squash, landed } = await squashedStack();
  const onto = h.commitOn(squash, { p: null });
  expect(await merge('merge', { onto, head })).toMatchObject({ conflicts: ['a'] });
  for (const method of ['merge', 'squash', 'rebase']) {
    const merged = await merge(method, { onto, head, landed });
    expect(h.lines('diff', '--name-only', onto, merged.commit)).toEqual(['a']);
  }
});

test('a child that has taken in the squash is merged from there', async () => {
  const { head: earlier, squash, landed } = await squashedStack();
  const main = h.commitOn(squash, { p: '2' });
  const { commit: updated } = await merge('merge', { onto: main, head: earlier, landed });
  const change = { onto: h.commitOn(main, { q: '1' }), head: h.commitOn(updated, { p: '3' }), landed };
  expect(await forkPointOf(h.bare, change)).toBe(main);
  for (const method of ['merge', 'rebase']) expect(show(await merge(method, change), 'p')).toBe('3');
});

test("a base that was rewound past the squash gets the parent's changes too", async () => {
  const { head, landed } = await squashedStack();
  for (const method of ['squash', 'rebase'])
    expect(show(await merge(method, { onto: h.first, head, landed }), 'p')).toBe('1');
});

test('a head arrives with the merge that took it in, or as itself', async () => {
  const head = h.commitOn(h.first, { a: '1' });
  const { commit } = await merge('merge', { onto: h.commitOn(h.first, { b: '1' }), head });
  expect(await arrivalOf(h.bare, head, h.commitOn(commit))).toBe(commit);
  expect(await arrivalOf(h.bare, head, h.commitOn(head))).toBe(head);
  expect(await arrivalOf(h.bare, head, head)).toBe(head);
});
