import { expect, test } from 'vitest';
import { History } from '../../cells/ci/fleet/policy/history.ts';
import { decide, type Observation, type PoolRules } from '../../cells/ci/fleet/policy/policy.ts';
import { Dice } from '../../scripts/sim/core/dice.ts';

const MINUTE = 60;
const HOUR = 3600;
const ANY = { min: 0, max: 100_000 };
const NOTHING = { now: 0, queued: 0, started: 0, booting: 0, idle: 0, busy: 0, bootMs: 40_000 };

/** The warm pool that the policy asks for, by the second of each tick, if `jobsAt` each second start at once. */
function watch(
  seconds: number,
  jobsAt: (second: number) => number,
  { rules = {}, gap = (): number => 5 } = {},
) {
  const warm = new Map<number, number>();
  let history: History | undefined;
  for (let second = 0, counted = 0; second <= seconds; second += gap()) {
    let started = 0;
    for (; counted < second; counted++) started += jobsAt(counted);
    const decision = decide({ ...ANY, ...rules }, { ...NOTHING, now: second * 1000, started }, history);
    warm.set(second, decision.warm);
    history = decision.history;
  }
  return { warm, last: [...warm.values()].at(-1) ?? 0, history };
}

test.each<[string, Partial<PoolRules>, Partial<Observation>, { launch: number; retire: number }]>([
  ['launches for each queued job', {}, { queued: 100, busy: 7 }, { launch: 100, retire: 0 }],
  ['counts what is on its way', {}, { queued: 100, booting: 70, idle: 5 }, { launch: 25, retire: 0 }],
  ['stops at the maximum', { max: 10 }, { queued: 100, busy: 6 }, { launch: 4, retire: 0 }],
  ['fills up to the minimum', { min: 3 }, { busy: 1 }, { launch: 2, retire: 0 }],
  ['retires down to the minimum', { min: 3 }, { idle: 9, busy: 1 }, { launch: 0, retire: 7 }],
  ['keeps idle machines for queued jobs', {}, { queued: 4, idle: 5, booting: 9 }, { launch: 0, retire: 1 }],
  ['drains only the idle', { max: 0 }, { queued: 9, idle: 2, busy: 5, booting: 1 }, { launch: 0, retire: 2 }],
])('a new pool %s', (_, rules, seen, expected) => {
  expect(decide({ ...ANY, ...rules }, { ...NOTHING, ...seen }, undefined)).toMatchObject(expected);
});

test("a steady pool keeps a boot's worth of arrivals, and a margin, however its ticks fall", () => {
  const dice = new Dice(1);
  for (const gap of [() => 5, () => dice.spread(1, 90)]) {
    // 10 a second for 45 s, and twice the root of that.
    expect(watch(20 * MINUTE, () => 10, { gap }).last).toBe(492);
  }
});

test('a slower boot needs more machines', () => {
  const { history } = watch(20 * MINUTE, () => 10);
  expect(decide(ANY, { ...NOTHING, now: 20 * 60_000, bootMs: 85_000 }, history).launch).toBe(960);
});

test('jobs that still wait count as arrivals, once', () => {
  const first = decide(ANY, { ...NOTHING, queued: 10 }, undefined);
  const second = decide(ANY, { ...NOTHING, now: 5000, queued: 8, started: 5 }, first.history);
  expect(second.history.open).toBe(13);
});

test('a change of rate is followed within two minutes', () => {
  const after = (rate: number) => watch(22 * MINUTE, (second) => (second < 20 * MINUTE ? 10 : rate)).last;
  expect(after(30)).toBeGreaterThan(30 * 45);
  expect(after(0)).toBeLessThan(150);
});

test('a rare pool stays at zero', () => {
  const { warm } = watch(4 * HOUR, (second) => Number(second % 1370 === 0));
  expect(new Set(warm.values())).toEqual(new Set([0]));
});

test('one large matrix keeps few machines warm, for 15 minutes, and is not expected again', () => {
  const { warm } = watch(3 * HOUR, (second) => (second === 100 ? 200 : 0));
  expect(Math.max(...warm.values())).toBeLessThanOrEqual(20);
  expect([...warm].findLast(([, machines]) => machines > 0)?.[0]).toBeLessThan(100 + 15 * MINUTE + 5);
});

test('an hourly burst is ready a boot ahead from its third time, and is forgotten after two misses', () => {
  const { warm } = watch(7 * HOUR, (second) => (second % HOUR === 0 && second <= 4 * HOUR ? 80 : 0));
  const ahead = (seconds: number) => [1, 2, 3, 4, 5, 6, 7].map((hour) => warm.get(hour * HOUR - seconds));
  expect(ahead(45)).toEqual([0, 100, 100, 100, 100, 100, 0]);
  expect(ahead(120)).toEqual([0, 0, 0, 0, 0, 0, 0]);
  expect(warm.get(4 * HOUR + 5)).toBe(0);
});

test('a pool stays warm only as long as it is told to', () => {
  const jobsAt = (second: number) => (second < 10 * MINUTE ? 1 : 0);
  const { warm } = watch(11 * MINUTE, jobsAt, { rules: { warmForMs: 20_000 } });
  expect(warm.get(10 * MINUTE + 15)).toBeGreaterThan(0);
  expect(warm.get(10 * MINUTE + 20)).toBe(0);
  expect(Math.max(...watch(11 * MINUTE, jobsAt, { rules: { warmForMs: 0 } }).warm.values())).toBe(0);
});

test('whatever it sees and however time jumps, it keeps its bounds and its history stays small', () => {
  const dice = new Dice(2);
  let history: History | undefined;
  for (let tick = 0, now = 1_800_000_000_000; tick < 3000; tick++) {
    now += dice.chance(0.002) ? 400 * 24 * HOUR * 1000 : dice.between(-2000, 40_000);
    const count = () => (dice.chance(0.3) ? 0 : dice.spread(1, 9000));
    const seen = {
      ...NOTHING,
      now,
      queued: count(),
      started: count(),
      booting: count(),
      idle: count(),
      busy: count(),
    };
    const min = count();
    const rules = { min, max: min + count() };
    const decision = decide(rules, seen, history);
    const before = seen.booting + seen.idle + seen.busy;
    const after = before + decision.launch - decision.retire;
    expect(decision.launch * decision.retire).toBe(0);
    expect(decision.retire).toBeLessThanOrEqual(seen.idle);
    expect(after).toBeGreaterThanOrEqual(min);
    expect(after).toBeLessThanOrEqual(Math.max(rules.max, seen.booting + seen.busy));
    history = History.parse(decision.history);
    expect(JSON.stringify(history).length).toBeLessThan(2500);
  }
});
