/** The real queue on commits and runs that are only models. */
import { describe, expect, test } from 'vitest';
import { outlookOf } from '../../cells/pulls/queue/decisions/outlook.ts';
import { withoutRequest, withRequest } from '../../cells/pulls/queue/decisions/requests.ts';
import { advance } from '../../cells/pulls/queue/worker/advance.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { WAGGLE } from '../../protocol/git/refs.ts';
import { Dice } from '../../scripts/sim/core/dice.ts';
import { MINUTE } from '../../scripts/sim/core/timeline.ts';
import { InMemoryQueue } from '../../scripts/sim/merge-queue/in-memory.ts';
import { BASE_REF, headRefOf } from '../../scripts/sim/merge-queue/project.ts';

const RUN_MS = 10 * MINUTE;
const BAD = { flaw: 'fails' };
const good = (count: number) => Array.from({ length: count }, () => ({}));

/** With an entry for each of `traits`, and their first groups started. */
async function queueOf(traits, settings = {}, runMs = () => RUN_MS) {
  const world = new InMemoryQueue(
    new Dice(1),
    { runs: 3, batchSize: 4, timeoutMs: 60 * MINUTE, ...settings },
    runMs,
  );
  const { project, host } = world;
  const changes = traits.map((each) => project.open(each));
  for (const change of changes) world.enqueue(change);
  await advance(host);
  const numbersIn = (sha) => project.changesIn(sha).map(({ number }) => number);
  return Object.assign(world, {
    changes,
    landed: () => numbersIn(world.refs.get(BASE_REF)),
    runsThat: (wanted) =>
      [...project.runs.values()].filter(({ state }) => state === wanted).map(({ sha }) => numbersIn(sha)),
    removals: () => changes.flatMap(({ number, removals }) => removals.map(({ reason }) => [number, reason])),
    outlook: () => outlookOf(world.queue, { now: world.timeline.now, checks: new Map() }, host.settings),
  });
}

/** Runs `act` just before the next push that would move the base. */
function beforeLanding(world, act) {
  const { push } = world.host;
  world.host.push = (make) =>
    push(async (merge) => {
      const updates = await make(merge);
      if (!updates.some(({ ref }) => ref === BASE_REF)) return updates;
      world.host.push = push;
      await act();
      return updates;
    });
}

describe('testing', () => {
  test('each entry is tested on those ahead of it, and shares a run only when runs are short', async () => {
    expect((await queueOf(good(3))).runsThat('pending')).toEqual([[1], [1, 2], [1, 2, 3]]);
    expect((await queueOf(good(20))).runsThat('pending').map(({ length }) => length)).toEqual([4, 8, 12]);
  });

  test('all land in order, and leave no branch', async () => {
    const world = await queueOf(good(9));
    await world.drain();
    expect(world.landed()).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
    expect(world.project.runs.size).toBe(3);
    expect([...world.refs.keys('refs/heads/gh-readonly-queue/')]).toEqual([]);
  });

  test('a group that passes waits for those ahead of it', async () => {
    const durations = [RUN_MS, MINUTE];
    const world = await queueOf(good(2), {}, () => durations.shift());
    await world.wait();
    expect(world.outlook().map(({ state }) => state)).toEqual(['testing', 'passed']);
    expect(world.landed()).toEqual([]);
  });
});

describe('a group is made anew', () => {
  test('when the instance that stored it crashed before its push', async () => {
    const world = await queueOf([]);
    const { push } = world.host;
    world.host.push = (make) => push((merge) => make(merge).then(() => Promise.reject(new Error('crashed'))));
    world.enqueue(world.project.open());
    await expect(advance(world.host)).rejects.toThrow('crashed');
    world.host.push = push;
    await world.wait(MINUTE / 2);
    expect(world.runsThat('pending')).toEqual([]);
    await world.wait(MINUTE);
    expect(world.runsThat('pending')).toEqual([[1]]);
  });

  test('in the cell that its tenant has moved to', async () => {
    const world = await queueOf(good(1));
    await advance({ ...world.host, cell: 'another' });
    expect([world.runsThat('cancelled'), world.runsThat('pending')]).toEqual([[[1]], [[1]]]);
  });
});

describe('a failure', () => {
  test('removes exactly the bad entries, wherever they are and however runs end', async () => {
    for (let seed = 0; seed < 25; seed++) {
      const dice = new Dice(seed);
      const traits = good(12).map(() => (dice.chance(0.25) ? BAD : {}));
      const settings = { runs: dice.between(1, 5), batchSize: dice.between(1, 8) };
      const world = await queueOf(traits, settings, () => dice.between(1, RUN_MS));
      await world.drain();
      const numbers = (flaw) =>
        world.changes.filter((change) => change.flaw === flaw).map(({ number }) => number);
      expect(world.landed()).toEqual(numbers(undefined));
      expect(world.removals()).toEqual(numbers('fails').map((number) => [number, 'checks-failed']));
    }
  });

  test('of a batch cancels the runs behind it, and one round of runs finds its cause', async () => {
    const world = await queueOf([{}, {}, BAD, ...good(9)]);
    await world.wait();
    expect(world.runsThat('cancelled').map(({ length }) => length)).toEqual([8, 12]);
    expect(world.runsThat('pending')).toEqual([[1], [1, 2], [1, 2, 3]]);
    expect(
      world
        .outlook()
        .slice(2, 5)
        .map(({ state }) => state),
    ).toEqual(['testing', 'isolating', 'waiting']);
  });

  test('by time-out is traced to the entry that hangs', async () => {
    const world = await queueOf([{}, { flaw: 'hangs' }, {}], { runs: 1 });
    await world.drain();
    expect([world.landed(), world.removals(), world.runsThat('pending')]).toEqual([
      [1, 3],
      [[2, 'timed-out']],
      [],
    ]);
  });

  test('is forgotten when the required checks change', async () => {
    const world = await queueOf([{}, BAD], { runs: 1 });
    await world.wait();
    world.changes[1].flaw = undefined;
    const { snapshot } = world.host;
    world.host.snapshot = async (queue) => ({ ...(await snapshot(queue)), checks: ['another'] });
    await world.drain();
    expect(world.landed()).toEqual([1, 2]);
  });
});

describe('a broken base', () => {
  /** An admin pushes a change past the queue. */
  function bypass(world, traits) {
    const { project, refs } = world;
    const change = project.open(traits);
    world.setRef(BASE_REF, project.commit(refs.get(BASE_REF), project.requestFor(change)));
    return advance(world.host).then(() => change.number);
  }

  async function brokenQueue() {
    const world = await queueOf(good(3), { timeoutMs: 100 * RUN_MS });
    const breakage = await bypass(world, BAD);
    for (const _ of good(4)) await world.wait();
    return { world, breakage };
  }

  test('is tested alone, and its entries keep their places with no run', async () => {
    const { world, breakage } = await brokenQueue();
    expect(world.runsThat('failed')).toContainEqual([breakage]);
    expect([world.removals(), world.runsThat('pending')]).toEqual([[], []]);
    expect(world.outlook().map(({ waitsFor }) => waitsFor)).toEqual(
      good(3).map(() => expect.stringContaining('main fails its checks without it')),
    );
  });

  test.each([
    ['an entry', (world, traits) => world.enqueue(world.project.open(traits))],
    ['an urgent entry', (world, traits) => world.enqueue(world.project.open(traits), true)],
    ['a push', bypass],
  ])('lands them in their order once %s has repaired it', async (_, repair) => {
    const { world, breakage } = await brokenQueue();
    await repair(world, { repairs: breakage });
    await world.drain();
    expect(world.landed()).toEqual([4, 5, 1, 2, 3]);
  });

  test('has them tested again when the required checks change', async () => {
    const { world } = await brokenQueue();
    const { snapshot } = world.host;
    await advance({
      ...world.host,
      snapshot: async (queue) => ({ ...(await snapshot(queue)), checks: ['other'] }),
    });
    expect([world.removals(), world.runsThat('pending').length]).toEqual([[], 3]);
  });

  test('lets them go if nobody repairs it', async () => {
    const { world } = await brokenQueue();
    await world.drain();
    expect(world.removals()).toEqual([1, 2, 3].map((number) => [number, 'base-broken']));
  });

  test('that was so before they came has only the first entry blamed', async () => {
    const world = await queueOf([]);
    await bypass(world, BAD);
    const changes = good(3).map(() => world.project.open());
    for (const change of changes) world.enqueue(change);
    await world.drain();
    expect(changes.map(({ removals: [{ reason }] }) => reason)).toEqual([
      'checks-failed',
      'base-broken',
      'base-broken',
    ]);
  });

  test('is no excuse for an entry that fails on a sound one', async () => {
    const world = await queueOf([BAD, {}]);
    await bypass(world, {});
    await world.drain();
    expect([world.landed(), world.removals()]).toEqual([[3, 2], [[1, 'checks-failed']]]);
  });
});

describe('a conflict with an entry ahead', () => {
  test('holds up nobody behind, and removes the entry once the other has landed', async () => {
    const world = await queueOf([{ file: 'a' }, { file: 'a' }, {}]);
    expect(world.runsThat('pending')).toEqual([[1], [1, 3]]);
    expect(world.outlook()[1].waitsFor).toContain('leaves if they land');
    await world.drain();
    expect([world.landed(), world.removals()]).toEqual([[1, 3], [[2, 'conflict']]]);
  });

  test('is no longer one if the other fails', async () => {
    const world = await queueOf([{ file: 'a', ...BAD }, { file: 'a' }]);
    await world.drain();
    expect(world.landed()).toEqual([2]);
  });
});

describe('an entry that leaves', () => {
  test.each([
    ['new-push', (world, change) => world.setRef(headRefOf(change), 'f'.repeat(40))],
    ['requirements-unmet', (_world, change) => Object.assign(change, { state: 'unapproved' })],
    ['requested', (world) => Object.assign(world, { queue: withoutRequest(world.queue, 2, WAGGLE, 0) })],
  ])('for %s keeps the runs ahead, and has those behind it made anew', async (reason, act) => {
    const world = await queueOf(good(3));
    act(world, world.changes[1]);
    await advance(world.host);
    expect(world.removals()).toEqual([[2, reason]]);
    expect(world.runsThat('cancelled')).toEqual([
      [1, 2],
      [1, 2, 3],
    ]);
    expect(world.runsThat('pending')).toEqual([[1], [1, 3]]);
  });

  test('for a push that was refused says why', async () => {
    const world = await queueOf([]);
    const { push } = world.host;
    world.host.push = async (make) =>
      push(async (merge) => make(merge).then(() => [])).then(() => 'there is no room');
    const change = world.project.open();
    world.enqueue(change);
    await advance(world.host);
    expect(change.removals).toEqual([
      { reason: 'unmergeable', message: expect.stringContaining('there is no room') },
    ]);
  });
});

describe('a request', () => {
  test('that is urgent goes first, in a run of its own', async () => {
    const world = await queueOf(good(3), { runs: 1 });
    world.enqueue(world.project.open(), true);
    world.enqueue(world.changes[2], true);
    await advance(world.host);
    expect(world.runsThat('pending')).toEqual([[4, 3]]);
    await world.drain();
    expect(world.landed()).toEqual([4, 3, 1, 2]);
  });

  test('that is repeated changes nothing, also once it has merged', async () => {
    const world = await queueOf(good(1));
    const request = world.project.requestFor(world.changes[0]);
    expect(withRequest(world.queue, request)).toBe(world.queue);
    await world.drain();
    expect(withRequest(world.queue, request)).toBe(world.queue);
  });

  test('is refused by a full queue', async () => {
    const world = await queueOf(good(1));
    const entries = good(LIMITS.mergeQueueEntries).map((_, n) => ({ ...world.queue.entries[0], number: -n }));
    expect(() =>
      withRequest({ ...world.queue, entries }, world.project.requestFor(world.changes[0])),
    ).toThrow('is full');
  });
});

describe('a landing', () => {
  test('that a direct push overtakes is tested again on top of that', async () => {
    const world = await queueOf(good(1));
    const direct = world.project.commit(world.refs.get(BASE_REF));
    beforeLanding(world, () => world.setRef(BASE_REF, direct));
    await world.drain();
    expect(world.project.commits.get(world.refs.get(BASE_REF)).parent).toBe(direct);
    expect(world.runsThat('passed')).toEqual([[1], [1]]);
  });

  test('that a push to its head overtakes does not happen', async () => {
    const world = await queueOf(good(1));
    beforeLanding(world, () => world.setRef(headRefOf(world.changes[0]), 'f'.repeat(40)));
    await world.drain();
    expect([world.landed(), world.removals()]).toEqual([[], [[1, 'new-push']]]);
  });

  test('cannot be made by a slow instance after another has called it off', async () => {
    const world = await queueOf(good(1));
    beforeLanding(world, async () => {
      expect(() => withoutRequest(world.queue, 1, WAGGLE, 0)).toThrow('is being merged now');
      world.changes[0].state = 'closed';
      await advance(world.host);
    });
    await world.drain();
    expect([world.landed(), world.removals()]).toEqual([[], [[1, 'closed']]]);
  });
});

test('an estimate follows from recent runs, and comes true if nothing fails', async () => {
  const world = await queueOf(good(1));
  expect(world.outlook()[0].estimatedAt).toBeUndefined();
  await world.drain();
  for (const _ of good(24)) world.enqueue(world.project.open());
  await advance(world.host);
  const { now } = world.timeline;
  const outlook = world.outlook();
  expect([0, 11, 12, 23].map((n) => (outlook[n].estimatedAt - now) / RUN_MS)).toEqual([1, 1, 2, 2]);
  expect(outlook[12]).toMatchObject({ place: 13, waitsFor: expect.stringContaining('a free run') });
  await world.drain();
  expect(world.timeline.now).toBe(outlook[23].estimatedAt);
});
