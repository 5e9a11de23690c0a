/** The ref log's decisions, which need neither git nor a store. */
import { describe, expect, test } from 'vitest';
import { judge, judgeAll } from '../../cells/git/log/judge.ts';
import { RefMap } from '../../cells/git/log/ref-map.ts';
import { whyForbidden, whyUnfit } from '../../cells/git/log/ref-names.ts';
import { advanced, checksumOf, EMPTY_LOG, entryFor, replayed, restored } from '../../cells/git/log/state.ts';
import {
  needsCollection,
  needsCompaction,
  planCompaction,
  planDeletion,
} from '../../cells/git/upkeep/plan.ts';
import { GitSettings } from '../../cells/platform/config/git.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { NO_OBJECT } from '../../protocol/git/refs.ts';
import { Dice } from '../../scripts/sim/core/dice.ts';

const [A, B, C] = ['a', 'b', 'c'].map((digit) => digit.repeat(40));
const SETTINGS = GitSettings.parse({});

const update = (name, before = NO_OBJECT, after = NO_OBJECT) => ({
  ref: `refs/heads/${name}`,
  before,
  after,
});
const create = (name) => update(name, NO_OBJECT, A);
const refsOf = (...names) => new RefMap().with(names.map(create));
const packOf = (id, bytes, objects = 1) => ({ id, objects, files: [{ name: 'pack/p', bytes, sha256: '' }] });
const after = (state, change, at = 0, updates = []) => advanced(state, { change, updates }, { id: 'id', at });
const pushed = (state, at, pack) =>
  after(state, { kind: 'pushes', pushes: [{ id: `push-${at}`, pack }] }, at);

function refused(refs, updates, { atomic = false, maxRefs = 100 } = {}) {
  const { refusals } = judge(refs, { updates, atomic, refusals: new Map() }, maxRefs);
  return Object.fromEntries([...refusals].map(([ref, why]) => [ref.replace('refs/heads/', ''), why]));
}

function proposal(id, updates, more = {}) {
  return {
    id,
    updates,
    atomic: false,
    options: [],
    refusals: new Map(),
    defaultBranch: 'main',
    collection: 0,
    ...more,
  };
}

test('refs and their checksum follow any series of updates, and earlier states stay as they were', () => {
  const dice = new Dice(1);
  const model = new Map();
  const sorted = () => [...model].sort(([a], [b]) => (a < b ? -1 : 1));
  const earlier = [];
  let state = EMPTY_LOG;
  for (let push = 0; push < 120; push++) {
    const names = new Set(
      Array.from({ length: dice.spread(1, 80) }, () => `refs/heads/${dice.between(0, 900)}`),
    );
    const updates = [...names].map((ref) => ({
      ref,
      before: model.get(ref) ?? NO_OBJECT,
      after: dice.chance(0.3) ? NO_OBJECT : dice.hex(40),
    }));
    for (const { ref, after } of updates) after === NO_OBJECT ? model.delete(ref) : model.set(ref, after);
    state = after(state, { kind: 'pushes', pushes: [] }, push, [updates]);
    expect(state.refs.size).toBe(model.size);
    expect(updates.map(({ ref }) => state.refs.get(ref))).toEqual(updates.map(({ ref }) => model.get(ref)));
    if (push % 20 === 0) earlier.push([state, sorted()]);
  }
  for (const [{ refs, checksum }, expected] of earlier) {
    expect([...refs]).toEqual(expected);
    expect([...refs.entries('refs/heads/12')]).toEqual(
      expected.filter(([ref]) => ref.startsWith('refs/heads/12')),
    );
    expect(checksum).toBe(checksumOf(expected));
  }
});

test('a missing entry, or refs that do not match their checksum, are never taken for the log', () => {
  const change = { kind: 'pushes', pushes: [] };
  const state = after(EMPTY_LOG, change, 0, [[create('main')]]);
  const entry = entryFor(state, change);
  expect(replayed(EMPTY_LOG, entry, [[create('main')]]).refs.get('refs/heads/main')).toBe(A);
  expect(() => replayed(EMPTY_LOG, entry, [[create('other')]])).toThrow('do not match its checksum');
  expect(() => replayed(EMPTY_LOG, { ...entry, sequence: 2 }, [])).toThrow(
    'entry 1 of the ref log is missing',
  );
  expect(() => restored({ ...state, refs: [['refs/heads/main', B]] })).toThrow('do not match its checksum');
});

describe('a push', () => {
  test('loses only the refs that another has changed, unless it is atomic', () => {
    const updates = [update('main', B, C), update('mine', A, C), update('gone', A, C)];
    const lost = { main: expect.stringContaining(`now at ${A}`), gone: expect.stringContaining('deleted') };
    expect(refused(refsOf('main', 'mine'), updates)).toEqual(lost);
    expect(refused(refsOf('main', 'mine'), updates, { atomic: true })).toEqual({
      ...lost,
      mine: 'atomic push failed',
    });
  });

  test('cannot make a ref that is also a folder of refs, but may replace one with the other', () => {
    expect(Object.keys(refused(refsOf('a', 'b/c/d'), ['a/x', 'b', 'b/c', 'a-b', 'b/e'].map(create)))).toEqual(
      ['a/x', 'b', 'b/c'],
    );
    expect(Object.keys(refused(refsOf(), ['a', 'a/b', 'c/d', 'c'].map(create)))).toEqual(['a/b', 'c']);
    expect(
      refused(refsOf('a', 'b/c'), [create('a/b'), create('b'), update('a', A), update('b/c', A)]),
    ).toEqual({});
    expect(Object.keys(refused(refsOf('a'), [create('a/b'), update('a', B)]))).toEqual(['a', 'a/b']);
  });

  test('cannot name a ref twice', () => {
    expect(refused(refsOf(), [create('a'), update('a', NO_OBJECT, B)])).toEqual({
      a: expect.stringContaining('more than once'),
    });
  });

  test('cannot add refs beyond the limit, and can always move and delete them', () => {
    const updates = [create('c'), create('d'), update('a', A, B), update('b', A)];
    expect(refused(refsOf('a', 'b'), updates, { maxRefs: 2 })).toEqual({
      d: expect.stringContaining('may have 2 refs'),
    });
  });

  test('neither count the refs of pull requests, nor refuse them', () => {
    const ofPull = (number) => ({ ref: `refs/pull/${number}/head`, before: NO_OBJECT, after: A });
    const refs = refsOf('a').with([ofPull(1), ofPull(2)]);
    expect(refused(refs, [ofPull(3), create('b'), create('c'), ofPull(4)], { maxRefs: 2 })).toEqual({
      c: expect.stringContaining('may have 2 refs'),
    });
  });

  test.each([
    ['HEAD', 'not a valid name'],
    ['refs/stash', 'not a valid name'],
    ['refs/heads/a..b', 'not a valid name'],
    ['refs/heads/a\nb', 'not a valid name'],
    ['refs/heads/caf\ufffd', 'UTF-8'],
    [`refs/heads/${'é'.repeat(125)}`, '255 bytes'],
    ['refs/pull/1/head', 'reserved'],
    ['refs/heads/gh-readonly-queue', 'reserved'],
    ['refs/heads/gh-readonly-queue/main/pr-1', 'reserved'],
    ['refs/heads/HEAD', 'cannot be named'],
    ['refs/heads/refs/heads/main', 'cannot be named'],
    [`refs/tags/${A}`, 'cannot be named'],
  ])('cannot write %j', (ref, why) => {
    expect(whyForbidden({ ref, before: NO_OBJECT, after: A }, 'main')).toContain(why);
  });

  test('may write notes and other namespaces, and delete any branch but the default', () => {
    for (const ref of [
      'refs/notes/commits',
      'refs/remotes/origin/HEAD',
      'refs/pulls/1',
      'refs/heads/ünï/çode',
    ]) {
      expect(whyForbidden({ ref, before: NO_OBJECT, after: A }, 'main')).toBeUndefined();
    }
    expect(whyForbidden(update('main', A), 'trunk')).toBeUndefined();
    expect(whyForbidden(update('main', A), 'main')).toContain('default branch');
  });

  test('must point a branch at a commit, and a tag at anything that exists', () => {
    const tag = { ...create('x'), ref: 'refs/tags/x' };
    expect([whyUnfit(create('x'), 'commit'), whyUnfit(tag, 'blob')]).toEqual([undefined, undefined]);
    expect(whyUnfit(create('x'), 'tag')).toContain('must point at a commit');
    expect(whyUnfit(tag, undefined)).toContain('missing necessary objects');
  });
});

describe('pushes that share an entry', () => {
  const kindsOf = (state, proposals) => judgeAll(state, proposals, 100).verdicts.map(({ kind }) => kind);

  test('have one winner for each ref, and commit once for each id', () => {
    const proposals = [
      proposal('1', [create('main')]),
      proposal('2', [update('main', NO_OBJECT, B)]),
      proposal('3', [update('main', A, C)]),
      proposal('1', [create('main')]),
    ];
    expect(kindsOf(EMPTY_LOG, proposals)).toEqual(['committed', 'unchanged', 'committed', 'repeated']);
  });

  test('are checked again after a collection, or if their upload may have been deleted', () => {
    const collected = after(EMPTY_LOG, {
      kind: 'compaction',
      removed: [],
      added: [],
      collection: { keptSince: 0 },
    });
    expect(
      kindsOf(collected, [proposal('1', [create('a')]), proposal('2', [create('b')], { collection: 1 })]),
    ).toEqual(['outdated', 'committed']);
    const withPack = (id) => proposal(id, [create(id)], { pack: packOf(id, 1) });
    const state = after(EMPTY_LOG, { kind: 'horizon', before: 100 });
    expect(kindsOf(state, [withPack('99-x'), withPack('100-x')])).toEqual(['outdated', 'committed']);
  });

  test.each([
    [['dev', 'master'], 'master'],
    [['dev', 'topic'], 'dev'],
    [['dev', 'main'], undefined],
  ])('make one of the first branches %j the default', (names, to) => {
    const { accepted } = judgeAll(
      EMPTY_LOG,
      [proposal('1', names.map(create)), proposal('2', [create('late')])],
      100,
    );
    expect(accepted.map(({ defaultBranch }) => defaultBranch?.to)).toEqual([to, undefined]);
  });
});

describe('upkeep', () => {
  test('keeps the packs few, and rewrites each byte a few times, however many pushes there are', () => {
    const dice = new Dice(2);
    const bytesIn = (packs) => packs.reduce((total, { files }) => total + files[0].bytes, 0);
    let [state, rewritten, mostPacks] = [EMPTY_LOG, 0, 0];
    for (let push = 1; push <= 5000; push++) {
      state = pushed(state, push, packOf(`${push}`, dice.spread(300, 30_000), 3));
      mostPacks = Math.max(mostPacks, state.packs.length);
      if (!needsCompaction(state, SETTINGS)) continue;
      const { merge, reindex } = planCompaction(state);
      const added =
        merge.length > 0
          ? [
              packOf(
                `merged-${push}`,
                bytesIn(merge),
                merge.reduce((n, { objects }) => n + objects, 0),
              ),
            ]
          : [];
      const packs = [...added, ...state.packs.filter((pack) => !merge.includes(pack))].map(({ id }) => id);
      const index = reindex ? { packs } : state.index;
      state = after(state, { kind: 'compaction', removed: merge.map(({ id }) => id), added, index }, push);
      rewritten += bytesIn(merge);
      expect(state.packs.map(({ id }) => id)).toEqual(expect.arrayContaining(state.index?.packs ?? []));
      expect(needsCompaction(state, SETTINGS)).toBe(false);
    }
    expect(mostPacks).toBeLessThan(62);
    expect(rewritten / bytesIn(state.packs)).toBeLessThan(10);
  });

  test('collects once a push is older than the retention, weekly at most, and then leaves an idle repository alone', () => {
    const isDue = (state, day) => needsCollection(state, SETTINGS, day * DAY_MS);
    const collected = (state, day, nextPushAt) =>
      after(
        state,
        { kind: 'compaction', removed: [], added: [], collection: { keptSince: 0, nextPushAt } },
        day * DAY_MS,
      );
    const state = pushed(EMPTY_LOG, DAY_MS);
    expect([isDue(EMPTY_LOG, 999), isDue(state, 30), isDue(state, 32)]).toEqual([false, false, true]);
    const busy = collected(state, 32, 3 * DAY_MS);
    expect([isDue(busy, 35), isDue(busy, 40), isDue(collected(busy, 40), 999)]).toEqual([false, true, false]);
  });

  test('deletes an upload only a grace period after a horizon that found it unneeded', () => {
    const uploads = ['10-live', '10-orphan', '950-arriving'];
    const state = pushed(EMPTY_LOG, 20, packOf('10-live', 1));
    expect(planDeletion(state, uploads, 100, 1000)).toEqual({ dead: [], horizon: 900 });
    const marked = after(state, { kind: 'horizon', before: 900 }, 1000);
    const replaced = after(marked, { kind: 'compaction', removed: ['10-live'], added: [] }, 1090);
    expect(planDeletion(replaced, uploads, 100, 1099)).toEqual({ dead: [] });
    expect(planDeletion(replaced, uploads, 100, 1100)).toEqual({ dead: ['10-orphan'], horizon: 1000 });
  });
});
