/** Direct merges, stacks and auto-merge, with races and crashes. */
import { beforeAll, describe, expect, test } from 'vitest';
import { listHistory } from '../../cells/git/history.ts';
import { changePull } from '../../cells/pulls/core/change.ts';
import { sweepPull } from '../../cells/pulls/core/outbox.ts';
import { AUTO_MERGE_MS } from '../../cells/pulls/core/record.ts';
import { stopMerge } from '../../cells/pulls/requests.ts';
import { placeOf } from '../../cells/pulls/reviews/anchors.ts';
import { Diffs } from '../../cells/pulls/reviews/diffs.ts';
import { keepCommit } from '../../cells/pulls/reviews/keep.ts';
import { startStorage } from '../support/git-store.ts';
import { project } from './fixtures.ts';

const storage = await startStorage();
const [instance, other] = [storage.instance(), storage.instance()];
beforeAll(() => storage.stop);

const fresh = () => project(storage, instance);
const edit = (p, number, fields) =>
  changePull(instance.cell, p.repository, number, (pull) => ({ pull: { ...pull, ...fields } }));

/** Runs `act` once, just before `other` stores its next pack: after a merge has been judged, and before it lands. */
function beforeNextPush(act) {
  other.intercept = async ({ name, input }, send) => {
    if (name === 'PutObject' && input.Key.includes('/packs/')) {
      other.intercept = (_call, send) => send();
      await act();
    }
    return send();
  };
}

describe('a merge', () => {
  test('is refused if the head changes after it was judged, and judged again if the base does', async () => {
    const p = await fresh();
    const number = await p.propose('a');
    const before = await p.tip('main');
    beforeNextPush(() => p.commit('a', { a: 'unseen' }));
    await expect(p.merge(number, {}, other)).rejects.toThrow('Head branch was modified');
    expect(await p.tip('main')).toBe(before);

    beforeNextPush(() => p.commit('main', { later: '1' }));
    await p.merge(number, { method: 'squash' }, other);
    expect(await p.git('ls-tree', '--name-only', 'main')).toBe('a\nlater\nshared');
    expect(await p.git('for-each-ref', '--format=%(refname)', 'refs/pull')).toBe(`refs/pull/${number}/head`);
  });

  test('lands once when several ask at once, beside others that land too', async () => {
    const p = await fresh();
    const numbers = [await p.propose('a'), await p.propose('b')];
    const asked = numbers.flatMap((number) =>
      [instance, other].map((on) => p.merge(number, { method: 'squash' }, on)),
    );
    const outcomes = (await Promise.allSettled(asked)).map(
      ({ value, reason }) => value?.outcome ?? reason.reason,
    );
    expect(outcomes.toSorted()).toEqual(['it is merged already', 'it is merged already', 'merged', 'merged']);
    expect(await p.git('rev-list', '--count', 'main')).toBe('3');
  });

  test('that meets a closing is merged, since its commit has landed', async () => {
    const p = await fresh();
    const number = await p.propose('a');
    beforeNextPush(async () => {
      await edit(p, number, { state: 'closed' });
      // It crashes before it can record the merge.
      other.intercept = ({ name, input }, send) =>
        name === 'GetItem' && input.Key.pk.S.startsWith('pull#')
          ? Promise.reject(new Error('crash'))
          : send();
    });
    await p.merge(number, { method: 'squash' }, other);
    other.intercept = (_call, send) => send();
    const [{ push }] = (await listHistory(instance.cell, p.repository, { limit: 1 })).updates;
    await p.handle([], { push });
    expect((await p.pull(number)).state).toBe('merged');
  });

  test('lands once or not at all, whichever write is its last, and the records come to agree', async () => {
    const p = await fresh();
    const seen = new Set();
    for (let last = 0, hasCrashed = true; hasCrashed; last++) {
      const [branch, before] = [`a${last}`, await p.tip('main')];
      const number = await p.propose(branch);
      const child = await p.propose(`b${last}`, { [branch]: 'child' }, branch);
      let writes = 0;
      hasCrashed = false;
      other.intercept = async ({ name, input }, send) => {
        if (hasCrashed) throw new Error('crash');
        const isDecisive = name === 'PutItem' && /^(pull|git-log)#/.test(input.Item.pk.S);
        if (!isDecisive || writes++ < last) return send();
        hasCrashed = true;
        await send();
        throw new Error('crash');
      };
      const order = { method: 'squash', options: { deleteBranch: true } };
      await p.merge(number, order, other).catch(() => {});
      await other.store.idle();
      other.intercept = (_call, send) => send();

      const hasLanded = (await p.tip('main')) !== before;
      seen.add(`${hasLanded} ${(await p.pull(number)).state}`);
      expect(
        await p.merge(number, order).then(
          () => false,
          () => true,
        ),
      ).toBe(hasLanded);
      await p.handle([number]);
      expect(await p.git('rev-parse', 'main^')).toBe(before);
      expect(await p.pull(number)).toMatchObject({
        state: 'merged',
        merged: { by: p.ada, commit: await p.tip('main') },
      });
      expect(await p.pull(child)).toMatchObject({ state: 'open', base: { branch: 'main' } });
      expect([await p.tip(branch), await p.tip(`refs/pull/${number}/merged`)]).toEqual([
        undefined,
        undefined,
      ]);
      await edit(p, child, { state: 'closed' });
    }
    expect([...seen]).toEqual(['false open', 'true open', 'true merged']);
  });
});

test('a reviewed commit that was pushed away is collected once its pull request has ended', async () => {
  const p = await fresh();
  const [base, anchors] = [await p.tip('main'), []];
  const numbers = [await p.propose('a'), await p.propose('b')];
  for (const [n, path] of ['a', 'b'].entries()) {
    anchors.push({ base, commit: await p.tip(path), path });
    await keepCommit(p.context, p.repository, numbers[n], anchors[n].commit);
    await p.commit(path, { [path]: 'without the secret' }, { from: base });
  }
  await p.handle();
  await p.merge(numbers[0]);
  await edit(p, numbers[1], { state: 'closed' });
  await p.handle([numbers[1]]);
  await instance.store.idle();
  storage.time.aheadMs += 40 * 24 * 3_600_000;
  await instance.store.collect(p.repository);

  await using copy = await instance.store.open(p.repository);
  for (const anchor of anchors) {
    await expect(copy.git(['cat-file', '-e', anchor.commit])).rejects.toThrow();
    const now = { base, commit: await p.tip(anchor.path) };
    expect(await placeOf(new Diffs(copy, p.context.signal), anchor, now)).toBeUndefined();
  }
});

describe('a stack', () => {
  test.each(['squash', 'rebase'])(
    "lands part by part by %s, with each parent's branch deleted at once",
    async (method) => {
      const p = await fresh();
      const [branches, numbers] = [['a', 'b', 'c'], []];
      for (const [n, branch] of branches.entries())
        numbers.push(await p.propose(branch, { [branch]: '1', shared: branch }, branches[n - 1]));
      await p.commit('main', { later: '1' });
      for (const [n, branch] of branches.entries()) {
        await p.handle();
        expect(await p.mergeability(numbers[n])).toMatchObject({ mergeable: true });
        expect(await p.filesOf(numbers[n])).toEqual([branch, 'shared']);
        await p.merge(numbers[n], { method });
        await p.move({ [branch]: undefined });
      }
      expect(await p.git('rev-list', '--count', 'main')).toBe('5');
      expect(await p.git('show', 'main:shared')).toBe('c');
      expect(await p.filesOf(numbers[1])).toEqual(['b', 'shared']);
    },
  );

  test('may land from the middle', async () => {
    const p = await fresh();
    const bottom = await p.propose('a', { shared: 'a' });
    const middle = await p.propose('b', { b: '1', shared: 'b' }, 'a');
    const top = await p.propose('c', { shared: 'c' }, 'b');
    for (const number of [middle, bottom]) await p.merge(number, { method: 'squash' });
    expect(await p.filesOf(top)).toEqual(['shared']);
    await p.merge(top, { method: 'squash' });
    expect(await p.git('show', 'main:shared')).toBe('c');
  });

  test('is not what is based on a lasting branch, and a branch that is still needed stays', async () => {
    const p = await fresh();
    await p.move({ release: await p.tip('main') });
    await p.commit('main', { later: '1' });
    const feature = await p.propose('a');
    const options = { deleteBranch: true };
    await p.merge(await p.open('main', 'release'), { options });
    expect((await p.pull(feature)).base.branch).toBe('main');
    await p.open('a', 'release');
    await p.merge(feature, { options });
    expect(await p.tip('a')).toBeDefined();
  });
});

describe('auto-merge', () => {
  async function waiting() {
    const p = await fresh();
    const [number, bob] = [await p.propose('a'), await p.person('bob', 'write')];
    await p.protect('main', { checks: ['lint'] });
    await expect(p.merge(number)).rejects.toThrow('the check "lint" has not been reported');
    const asked = await p.merge(number, {
      auto: true,
      by: bob,
      method: 'squash',
      options: { title: 'Own title' },
    });
    expect(asked).toEqual({ outcome: 'waiting', waitsFor: ['the check "lint" has not been reported'] });
    return { p, number, bob };
  }

  test("waits for the check of the latest head, through a writer's push, and is looked at again without a message", async () => {
    const { p, number, bob } = await waiting();
    await p.pass(await p.tip('a'));
    const head = await p.commit('a', { a: '2' });
    await p.handle();
    expect((await p.pull(number)).state).toBe('open');

    storage.time.aheadMs += AUTO_MERGE_MS;
    await instance.store.idle();
    instance.calls.length = 0;
    await sweepPull(instance.cell, p.repository, number);
    expect(instance.calls).toContainEqual(expect.stringMatching(/^SendMessage/));

    await p.pass(head);
    await p.handle();
    expect(await p.pull(number)).toMatchObject({ state: 'merged', merged: { by: bob } });
    expect(await p.git('log', '-1', '--format=%s', 'main')).toBe('Own title');
  });

  test('goes ahead although another pull request cannot be brought up to date', async () => {
    const { p, number } = await waiting();
    await p.handle();
    const broken = await p.propose('b');
    await p.pass(await p.tip('a'));
    other.intercept = ({ name, input }, send) =>
      name === 'PutItem' && input.Item.pk.S.startsWith('pull#') && input.Item.sk.S.endsWith(`0${broken}`)
        ? Promise.reject(new Error('broken'))
        : send();
    await expect(p.handle([], { on: other })).rejects.toThrow();
    other.intercept = (_call, send) => send();
    expect((await p.pull(number)).state).toBe('merged');
  });

  const KEY = { kind: 'deploy-key', id: 'k', login: 'ci[deploy-key]' };
  test.each(
    Object.entries({
      'a push by one who may not merge, though a writer pushes next': async (p) => {
        await p.commit('a', { a: '2' }, { by: KEY });
        await p.commit('a', { a: '3' });
      },
      "its owner's loss of the right": (p) => p.person('bob', 'read'),
      'another base': async (p, number) => {
        await p.move({ release: await p.tip('main') });
        await edit(p, number, { base: { branch: 'release', sha: await p.tip('main') } });
      },
      request: async (p, number) => stopMerge(p.context, p.repository, await p.pull(number), p.ada),
    }),
  )('is called off by %s', async (_cause, act) => {
    const { p, number } = await waiting();
    await act(p, number);
    await p.pass(await p.tip('a'));
    await p.handle();
    const { state, autoMerge } = await p.pull(number);
    expect([state, autoMerge]).toEqual(['open', undefined]);
    expect((await p.timeline(number)).at(-1)).toMatch(/^auto_merge_disabled/);
  });
});
