/** What pushes do to open pull requests. */
import { beforeAll, expect, test } from 'vitest';
import { parseMessage } from '../../cells/platform/dead-letters.ts';
import { wakePulls } from '../../cells/pulls/core/arrival.ts';
import { changePull } from '../../cells/pulls/core/change.ts';
import { readRecord } from '../../cells/pulls/core/record.ts';
import { reconcile } from '../../cells/pulls/reconcile.ts';
import { PullsMessage } from '../../protocol/git/work.ts';
import { startStorage } from '../support/git-store.ts';
import { project } from './fixtures.ts';

const storage = await startStorage();
const instance = storage.instance();
beforeAll(() => storage.stop);

const fresh = () => project(storage, instance);

async function callsOf(act) {
  await instance.store.idle();
  instance.calls.length = 0;
  await act();
  await instance.store.idle();
  return [...instance.calls];
}

test('a repository with no open pull request costs one read', async () => {
  const p = await fresh();
  expect(await callsOf(p.handle)).toEqual(['GetItem']);
});

test('a push to the base makes every test merge anew in one entry, and rewrites only the records that conflict', async () => {
  const p = await fresh();
  const clean = [await p.propose('a'), await p.propose('b'), await p.propose('c')];
  const clashing = await p.propose('d', { shared: 'mine\n' });
  expect(await p.mergeability(clashing)).toMatchObject({ mergeable: null });
  await p.handle();
  expect(await p.mergeability(clashing)).toMatchObject({ mergeable: true });
  // Their `opened` has waited for this.
  expect((await readRecord(instance.cell, p.repository, clashing)).outbox).toEqual([]);

  await p.commit('main', { other: '1' });
  const main = await p.commit('main', { shared: 'theirs\n' });
  expect(await p.mergeability(clean[0])).toMatchObject({ mergeable: null });
  const { sequence } = await instance.store.readRefs(p.repository);
  const calls = await callsOf(p.handle);
  expect((await instance.store.readRefs(p.repository)).sequence).toBe(sequence + 1);
  expect(calls.filter((name) => name === 'PutItem')).toHaveLength(2);
  for (const number of clean) {
    const { head } = await p.pull(number);
    expect(await p.git('rev-parse', `refs/pull/${number}/merge^@`)).toBe(`${main}\n${head.sha}`);
    expect(await p.mergeability(number)).toMatchObject({ mergeable: true });
  }
  expect(await p.mergeability(clashing)).toMatchObject({ mergeable: false, conflicts: ['shared'] });
  expect(await p.tip(`refs/pull/${clashing}/merge`)).toBeUndefined();
  expect((await callsOf(() => p.handle(clean))).filter((name) => /Put|Send/.test(name))).toEqual([]);

  await p.commit('main', { shared: 'first\n' });
  await p.handle();
  expect((await p.pull(clashing)).testMerge.commit).toBe(await p.tip(`refs/pull/${clashing}/merge`));
});

test('a push to the head is followed in the name of whoever pushed, and a forced one is noted', async () => {
  const p = await fresh();
  const [number, bob] = [await p.propose('a'), await p.person('bob', 'write')];
  await p.commit('a', { a: '2' }, { by: bob });
  await p.handle();
  const head = await p.commit('a', { a: '3' }, { from: 'main' });
  await Promise.all([p.handle(), p.handle([], { on: storage.instance() })]);
  await p.handle();
  expect(await p.timeline(number)).toEqual(['head_ref_pushed bob', 'head_ref_force_pushed ada']);
  expect(await p.tip(`refs/pull/${number}/head`)).toBe(head);
  expect(await p.pull(number)).toMatchObject({ head: { sha: head }, testMerge: { head } });
});

test('an unrelated head, or a merge that is too large to store, holds up no other', async () => {
  const p = await project(storage, storage.instance({ settings: { fileBytes: 1500 } }));
  const [text, long] = ['1\n2\n3\n4\n5\n', `${'x'.repeat(1000)}\n`];
  await p.commit('main', { shared: text });
  const numbers = [
    await p.propose('large', { shared: long + text }),
    await p.propose('alien'),
    await p.propose('fine'),
  ];
  await p.commit('main', { shared: text + long });
  await p.commit('alien', { alien: '1' }, { from: 'nowhere' });
  await p.handle();
  expect(await Promise.all(numbers.map(p.mergeability))).toMatchObject([
    { mergeable: false, refusal: expect.stringMatching(/could not be stored.*(large|limit)/) },
    { mergeable: false, refusal: 'it has no history in common with its base' },
    { mergeable: true },
  ]);
  await p.handle();
  expect(await p.tip(`refs/pull/${numbers[0]}/head`)).toBe(await p.tip('large'));
});

test('deleting its head or its base closes it, and so does emptying it', async () => {
  const p = await fresh();
  await p.commit('release', { release: '1' }, { from: 'main' });
  const numbers = [await p.propose('a'), await p.propose('b', { b: '1' }, 'release'), await p.propose('c')];
  await p.handle();
  const last = await p.commit('a', { a: '2' });
  await p.move({ a: undefined, release: undefined, c: await p.commit('main', { later: '1' }) });
  await p.handle();
  await p.handle(numbers);
  expect(await Promise.all(numbers.map(p.timeline))).toEqual([
    ['head_ref_deleted ada', 'closed ada'],
    ['base_ref_deleted ada', 'closed ada'],
    ['closed ada'],
  ]);
  expect(await p.tip(`refs/pull/${numbers[0]}/head`)).toBe(last);
  expect(await p.git('for-each-ref', 'refs/pull/*/merge')).toBe('');
});

test('one that is closed before it was ever looked at still gets its head', async () => {
  const p = await fresh();
  const number = await p.propose('a');
  await changePull(instance.cell, p.repository, number, (pull) => ({ pull: { ...pull, state: 'closed' } }));
  await p.handle([number]);
  expect(await p.tip(`refs/pull/${number}/head`)).toBe(await p.tip('a'));
});

test('a head that lands by a plain push is merged, even if it was rewritten and deleted at once', async () => {
  const p = await fresh();
  const [parent, bob] = [await p.propose('a'), await p.person('bob', 'write')];
  await p.commit('main', { later: '1' });
  await p.handle();
  const head = await p.commit('a', { a: '2' }, { from: 'main' });
  const child = await p.propose('b', { b: '1' }, 'a');
  await p.move({ main: head }, bob);
  await p.move({ a: undefined });
  await p.commit('main', { latest: '1' });
  await p.handle();
  expect(await p.pull(parent)).toMatchObject({
    state: 'merged',
    merged: { by: bob, commit: head },
    head: { sha: head },
  });
  expect(await p.filesOf(parent)).toEqual(['a']);
  expect(await p.pull(child)).toMatchObject({ state: 'open', base: { branch: 'main' } });
});

test('a proposal gets its ref, and then follows it', async () => {
  const p = await fresh();
  const sha = await p.commit('scratch', { a: '1' }, { from: 'main' });
  const number = await p.open('scratch', 'main', { head: { topic: 'idea', sha } });
  await p.handle();
  expect(await p.mergeability(number)).toMatchObject({ mergeable: true });
  const head = await p.commit(`refs/pull/${number}/head`, { a: '2' });
  await p.handle();
  expect(await p.pull(number)).toMatchObject({ state: 'open', head: { sha: head } });
  await p.merge(number);
  expect(await p.git('log', '-1', '--format=%s', 'main')).toBe(`Merge pull request #${number} from ada/idea`);
});

test("a tenant's arrival in a cell brings a look at its pull requests", async () => {
  const p = await fresh();
  const number = await p.propose('a');
  const messages = [];
  instance.intercept = ({ input }, send) => {
    messages.push(...(input.Entries ?? [input]).flatMap(({ MessageBody }) => MessageBody ?? []));
    return send();
  };
  await wakePulls(instance.cell, 'acme');
  const own = messages
    .map((body) => parseMessage(body, PullsMessage).message)
    .filter((message) => message?.kind === 'arrived' && message.repositoryId === p.repository.id);
  await reconcile(own, p.context);
  expect(await p.mergeability(number)).toMatchObject({ mergeable: true });
});

test('with many open, a push that follows closely goes first, and shares the work', async () => {
  const p = await fresh();
  const head = await p.commit('a', { a: '1' }, { from: 'main' });
  const branches = Array.from({ length: 10 }, (_, n) => `a${n}`);
  await p.move(Object.fromEntries(branches.map((branch) => [branch, head])));
  for (const branch of branches) await p.open(branch);
  const pushes = [() => p.commit('main', { later: '1' })];
  const clock = { ...instance.cell.clock, sleep: async () => pushes.shift()?.() };
  await p.handle([], { on: { ...instance, cell: { ...instance.cell, clock } } });
  expect(pushes).toEqual([]);
  expect(await p.mergeability(10)).toMatchObject({ mergeable: true });
});
