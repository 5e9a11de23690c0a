import { expect, test } from 'vitest';
import { afterSync, needOf, slotsToKeep, TURN_MS, withPromisesKept } from '../../cells/ci/scheduler/loans.ts';
import { Dice } from '../../scripts/sim/core/dice.ts';

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Two cells that follow the rules, with shards of these sizes. */
function cellsOf(capacities: number[]) {
  const cap = sum(capacities);
  const clock = { now: 0 };
  const cell = (isOldCell: boolean) => {
    const self = {
      waiting: 0,
      shares: capacities.map((capacity) => {
        const away = isOldCell ? 0 : capacity;
        const loan = { move: 1, revision: 0, away, given: 0, taken: 0, takenAt: 0 };
        return { capacity, jobs: 0, standIns: away, loan };
      }),
      running: () => sum(self.shares.map(({ jobs }) => jobs)),
      usable: () => sum(self.shares.map(({ capacity, loan }) => capacity - loan.away)),
      message: () => ({
        need: needOf(self.running(), self.waiting),
        given: self.shares.map(({ loan }) => loan.given),
        sentAt: clock.now,
      }),
      read({ need, given, sentAt }) {
        const needs = { cap, own: self.message().need, theirs: need, isOldCell };
        self.shares = afterSync(self.shares, { given, needs, sentAt, now: clock.now }).map(withPromisesKept);
      },
      start() {
        const share = self.shares.find(({ capacity, jobs, standIns }) => jobs + standIns < capacity);
        if (!share || self.waiting === 0) return false;
        share.jobs++;
        self.waiting--;
        return true;
      },
      end(shard = self.shares.findIndex(({ jobs }) => jobs > 0)) {
        if (self.shares[shard]?.jobs > 0) self.shares[shard].jobs--;
      },
    };
    return self;
  };
  const [old, fresh] = [cell(true), cell(false)];
  const exchange = () => {
    clock.now += 1000;
    old.read(fresh.message());
    fresh.read(old.message());
  };
  return { cap, old, fresh, clock, exchange };
}

test.each([[[1]], [[2]], [[5]], [[20, 20, 3]]])(
  'shards of %j: lost, repeated and late messages never make a slot, and lose none',
  (capacities) => {
    const dice = new Dice(sum(capacities));
    const { cap, old, fresh, clock, exchange } = cellsOf(capacities);
    const post = new Map([old, fresh].map((cell) => [cell, []]));
    let most = 0;
    for (let step = 0; step < 5000; step++) {
      const [cell, other] = dice.chance(0.5) ? [old, fresh] : [fresh, old];
      clock.now += 100;
      dice.pick([
        () => (cell.waiting = dice.pick([0, 1, 50])),
        () => Array.from({ length: dice.between(1, 20) }, cell.start),
        () => cell.end(dice.between(0, capacities.length - 1)),
        () => post.get(other).push(cell.message()),
        () => cell.read(dice.pick([other.message(), ...post.get(cell).slice(-dice.pick([2, 1000]))])),
      ])();
      most = Math.max(most, old.running() + fresh.running(), old.usable() + fresh.usable());
    }
    expect(most).toBe(cap);
    expect(Math.min(sum(old.message().given), sum(fresh.message().given))).toBeGreaterThan(cap);
    for (const cell of [old, fresh]) while (cell.running() > 0) cell.end();
    old.waiting = fresh.waiting = 0;
    for (let n = 0; n < 3; n++) exchange();
    expect(old.usable() + fresh.usable()).toBe(cap);
  },
);

test.each([1, 2, 7, 20])('with a cap of %i and endless queues, both cells keep starting jobs', (cap) => {
  const { old, fresh, exchange } = cellsOf([cap]);
  old.waiting = fresh.waiting = 1000;
  for (let second = 0; second < 200; second++) {
    for (const cell of [old, fresh]) {
      if (second % 3 === 0) cell.end();
      while (cell.start());
    }
    exchange();
  }
  expect(Math.max(old.waiting, fresh.waiting)).toBeLessThan(1000 - 25);
});

test('a late message does not withdraw the slot that a newer one was promised', () => {
  const { old, fresh, exchange } = cellsOf([3]);
  old.waiting = 9;
  while (old.start());
  const fromWhenIdle = fresh.message();
  fresh.waiting = 9;
  exchange();
  old.read(fromWhenIdle);
  old.end();
  expect(old.start()).toBe(false);
  exchange();
  expect(fresh.start()).toBe(true);
});

test('a queue that no runner serves keeps one slot, and the only one for no more than a turn', () => {
  for (const [cap, expected] of [
    [20, 19],
    [1, 1],
  ]) {
    const { old, fresh, exchange } = cellsOf([cap]);
    old.waiting = fresh.waiting = 100;
    for (let second = 0; second <= TURN_MS / 1000; second++) {
      exchange();
      while (fresh.start());
    }
    expect(fresh.running()).toBe(expected);
  }
});

test('an idle cell leaves the other all that it needs', () => {
  const keeps = (own, theirs) => slotsToKeep({ cap: 10, own, theirs, isOldCell: true }, false);
  expect([keeps(0, 0), keeps(0, 10), keeps(10, 0), keeps(3, 50), keeps(50, 50)]).toEqual([5, 0, 10, 3, 5]);
});
