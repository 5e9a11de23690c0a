/** A pull request's items under races, crashes, lost answers and a hand-over. */
import { beforeAll, expect, test } from 'vitest';
import { changePull, openPull } from '../../cells/pulls/core/change.ts';
import { listEntries } from '../../cells/pulls/core/entries.ts';
import { mergedAs } from '../../cells/pulls/core/merged.ts';
import { listOpenPulls, PullExists } from '../../cells/pulls/core/open-pulls.ts';
import { sweepPull } from '../../cells/pulls/core/outbox.ts';
import { readPull, readRecord } from '../../cells/pulls/core/record.ts';
import { sizeOf } from '../../cells/pulls/core/size.ts';
import { associationOf } from '../../cells/pulls/listing.ts';
import { addComment, deleteComment } from '../../cells/pulls/reviews/comments.ts';
import { editTenant, readTenant } from '../../cells/tenancy/tenants.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { PUSHER, pushOf, startStorage } from '../support/git-store.ts';

let storage: Awaited<ReturnType<typeof startStorage>>;

beforeAll(async () => {
  storage = await startStorage();
  return storage.stop;
});

const [HEAD, BASE] = ['1'.repeat(40), '2'.repeat(40)];

const open = ({ cell }, repository, branch = 'topic') =>
  openPull(cell, repository, {
    title: 'T',
    author: PUSHER,
    association: 'MEMBER',
    head: { branch, sha: HEAD },
    base: { branch: 'main', sha: BASE },
  });

const edit = ({ cell }, repository, fields, number = 1) =>
  changePull(cell, repository, number, (pull) => ({ pull: { ...pull, ...fields } }));

const conversation = ({ cell }, repository) => ({
  cell,
  repository,
  number: 1,
  who: { author: PUSHER, isWriter: true, teams: [] },
});

const writes = ({ name, input }, kind) => name === 'PutItem' && input.Item.pk.S.startsWith(`${kind}#`);
const openNumbers = async (repository) =>
  (await listOpenPulls(storage.cell, repository)).map(({ number }) => number);

/** Runs `act` once, just before the instance's next write of that kind. */
function before(instance, kind, act) {
  instance.intercept = async (call, send) => {
    if (!writes(call, kind)) return send();
    instance.intercept = (_, send) => send();
    await act();
    return send();
  };
}

/** The ids of the events that the instances hand to workflows. */
function eventsOf(...instances) {
  const ids = new Set();
  for (const instance of instances) {
    const { intercept } = instance;
    instance.intercept = (call, send) =>
      intercept(call, async () => {
        const answer = await send();
        if (writes(call, 'received')) ids.add(call.input.Item.pk.S);
        return answer;
      });
  }
  return ids;
}

async function sweep({ cell }, repository) {
  storage.time.aheadMs += 3_600_000;
  await sweepPull(cell, repository, 1);
}

test('instances that open at once give each head one pull request, and skip no number', async () => {
  const repository = await storage.repository();
  const instances = [storage.instance(), storage.instance(), storage.instance()];
  const tries = instances.flatMap((instance) =>
    ['a', 'b', 'c'].map((branch) => open(instance, repository, branch)),
  );
  const refused = (await Promise.allSettled(tries)).flatMap(({ reason }) => reason ?? []);
  expect(refused).toEqual(Array(6).fill(expect.any(PullExists)));
  expect(await openNumbers(repository)).toEqual([1, 2, 3]);
});

test('an opening that crashed after its claim can be repeated at once', async () => {
  const [repository, a] = [await storage.repository(), storage.instance()];
  before(a, 'pull', () => Promise.reject(new Error('crash')));
  await expect(open(a, repository)).rejects.toThrow();
  expect(await openNumbers(repository)).toEqual([]);
  expect(await open(a, repository)).toMatchObject({ number: 1 });
});

test('one that is reopened while its closing is still being finished stays listed', async () => {
  const [repository, a, b] = [await storage.repository(), storage.instance(), storage.instance()];
  await open(a, repository);
  before(a, 'open-pulls', () => edit(b, repository, { state: 'open' }));
  await edit(a, repository, { state: 'closed' });
  expect(await openNumbers(repository)).toEqual([1]);
  await expect(open(a, repository)).rejects.toThrow(PullExists);
});

test('a comment is made once, with one event, whichever call fails or loses its answer', async () => {
  const [repository, a, b] = [await storage.repository(), storage.instance(), storage.instance()];
  await open(a, repository);
  await edit(a, repository, { state: 'closed' });
  let made = 0;
  for (let [at, isReached] = [1, true]; isReached; at++) {
    let calls = 0;
    isReached = false;
    a.intercept = (_, send) => {
      isReached = ++calls >= at;
      return isReached ? Promise.reject(new Error('crash')) : send();
    };
    b.intercept = (_, send) => send();
    const events = eventsOf(a, b);
    const comment = await addComment(conversation(a, repository), `${at}`).catch(() => undefined);
    const listed = await listEntries(b.cell, repository, 1, 'comment');
    const isMade = listed.at(-1)?.body === `${at}`;
    if (comment) expect(isMade).toBe(true);
    await sweep(b, repository);
    made += Number(isMade);
    expect([events.size, (await readRecord(b.cell, repository, 1)).outbox]).toEqual([Number(isMade), []]);
    expect(await listEntries(b.cell, repository, 1, 'comment')).toEqual(listed);
  }
  expect(made).toBeGreaterThan(3);

  // The write lands, another follows it, and the SDK's second try is refused.
  a.intercept = async (call, send) => {
    if (!writes(call, 'pull')) return send();
    a.intercept = (_, send) => send();
    await send();
    await addComment(conversation(b, repository), 'between');
    return send();
  };
  await addComment(conversation(a, repository), 'once');
  expect((await readPull(b.cell, repository, 1)).conversation.comments).toBe(made + 2);
});

test('a late write does not bring back a deleted comment', async () => {
  const [repository, a, b] = [await storage.repository(), storage.instance(), storage.instance()];
  await open(a, repository);
  before(a, 'pull-entry', async () => {
    const [{ id }] = await listEntries(b.cell, repository, 1, 'comment');
    await deleteComment(conversation(b, repository), id);
  });
  await addComment(conversation(a, repository), 'A secret');
  expect(await listEntries(b.cell, repository, 1, 'comment')).toEqual([]);
});

test('events wait for the test merge of their head, or until there will be none', async () => {
  const [repository, a] = [await storage.repository(), storage.instance()];
  const events = eventsOf(a);
  await open(a, repository);
  await sweep(a, repository);
  expect(events.size).toBe(0);
  await edit(a, repository, { testMerge: { head: HEAD, base: BASE, commit: '3'.repeat(40) } });
  expect(events.size).toBe(1);
  await edit(a, repository, { base: { branch: 'other', sha: BASE } });
  expect(events.size).toBe(1);
  await edit(a, repository, { state: 'closed' });
  // The new base makes an `edited` and a `synchronize`.
  expect(events.size).toBe(4);
});

test('a full conversation refuses comments, and can still be trimmed and closed', async () => {
  const [repository, a] = [await storage.repository(), storage.instance()];
  await open(a, repository);
  const { id } = await addComment(conversation(a, repository), 'First');
  const fill = (more) =>
    edit(a, repository, { conversation: { entries: 1, comments: 1, reviewComments: 0, bytes: 5, ...more } });
  await fill({ bytes: LIMITS.pullTextBytes });
  await expect(addComment(conversation(a, repository), 'x')).rejects.toThrow('may take 16');
  await fill({ entries: LIMITS.pullEntries });
  await expect(addComment(conversation(a, repository), 'x')).rejects.toThrow('may have 10000');
  await deleteComment(conversation(a, repository), id);
  await fill({ entries: 2 * LIMITS.pullEntries });
  expect(await edit(a, repository, { state: 'closed' })).toMatchObject({ state: 'closed' });
  expect(await listEntries(a.cell, repository, 1, 'event')).toEqual([]);
});

test('a closed one still has its changes once its base has been deleted and collected', async () => {
  const [repository, a, clone] = [await storage.repository(), storage.instance(), storage.clone()];
  const root = clone.commit({ file: 'one\n' });
  const [head, base] = [clone.commit({ file: 'two\n' }, root), clone.commit({ other: 'x' }, root)];
  await a.store.push(repository, pushOf(clone, 'topic', undefined, head));
  await a.store.push(repository, pushOf(clone, 'release', undefined, base));
  await open(a, repository);
  const sized = async (pull) => {
    await using copy = await a.store.open(repository);
    return await sizeOf(copy, pull);
  };
  const size = await sized(
    await edit(a, repository, {
      head: { branch: 'topic', sha: head },
      base: { branch: 'release', sha: base },
    }),
  );
  const closed = await edit(a, repository, { state: 'closed', size });
  await a.store.push(repository, pushOf(clone, 'release', base, undefined));
  await a.store.idle();
  storage.time.aheadMs += 40 * 24 * 3_600_000;
  await a.store.collect(repository);
  await using copy = await a.store.open(repository);
  await expect(copy.git(['cat-file', '-e', base])).rejects.toThrow();
  expect(await sized(closed)).toEqual({
    commits: 1,
    additions: 1,
    deletions: 1,
    changed_files: 1,
    diff_base_sha: root,
  });
});

test('a write that a hand-over may have missed ends the pause, or is not acknowledged', async () => {
  const repository = await storage.repository('leaving');
  const move = { id: 1, since: 0 };
  const enter = (phase, more) =>
    editTenant(storage.cell, 'leaving', (tenant) => ({
      ...tenant,
      gitDeparture: { ...move, phase, ...more },
    }));
  await enter('copying');
  storage.time.aheadMs += 3_600_000;
  const a = storage.instance();
  await open(a, repository);

  before(a, 'pull', () => enter('paused', { pause: 'p', pausedAt: a.cell.clock.now() }));
  await edit(a, repository, { title: 'During the pause' });
  expect((await readTenant(a.cell, 'leaving')).gitDeparture.phase).toBe('copying');

  before(a, 'open-pulls', () => enter('handed-over'));
  await expect(open(a, repository, 'late')).rejects.toMatchObject({ code: 'unavailable' });
  expect(await readPull(a.cell, repository, 2)).toBeUndefined();
});

test('a merged one is found by its commit and its author without a listing, also after a crash', async () => {
  const [repository, a] = [await storage.repository(), storage.instance()];
  await open(a, repository);
  const association = () => associationOf(a.cell, repository, PUSHER, 'read');
  expect(await association()).toBe('FIRST_TIME_CONTRIBUTOR');
  before(a, 'merged-pull', () => Promise.reject(new Error('crash')));
  await edit(a, repository, { state: 'merged', merged: { by: PUSHER, commit: HEAD } });
  await sweep(a, repository);

  a.intercept = ({ name }, send) => (name === 'Query' ? Promise.reject(new Error('a listing')) : send());
  expect(await association()).toBe('CONTRIBUTOR');
  expect(await mergedAs(a.cell, repository, [BASE, HEAD])).toEqual([1]);
});
