import { expect, test } from 'vitest';
import { admit, age, type Breaker, closedBreaker, observe } from '../../cells/ci/intake/breaker.ts';
import { Settings } from '../../cells/platform/config/config.ts';

const limits = Settings.parse({}).breaker;
const CALLS = {
  good: { ms: 5, troubled: false },
  slow: { ms: 900, troubled: false },
  throttled: { ms: 5, troubled: true },
};

const after = (breaker: Breaker, calls: (keyof typeof CALLS)[], now = 0) =>
  calls.reduce((state, call) => observe(state, CALLS[call], limits, now), breaker);

function admittedAt(breaker: Breaker, now: number) {
  let count = 0;
  for (let state = admit(breaker, limits, now); state && count < 1000; state = admit(state, limits, now))
    count++;
  return count;
}

const open = after(closedBreaker(0), Array(5).fill('slow'));
const halfOpen = age(open, limits, 10_000);
const ramping = after(halfOpen, ['good', 'good', 'good'], 10_000);

test('a few bad calls among good ones leave it closed', () => {
  expect(after(closedBreaker(0), Array(50).fill(['good', 'good', 'slow']).flat()).state).toBe('closed');
});

test('slow calls open it, and so do throttled ones', () => {
  expect(open).toMatchObject({ state: 'open', cause: 'the table is slow' });
  expect(
    after(closedBreaker(0), [...Array(20).fill('good'), ...Array(10).fill('throttled')]).cause,
  ).toContain('throttling');
});

test('it admits nothing while open, then one probe a second, then ever more', () => {
  expect([age(open, limits, 9999).state, halfOpen.state, ramping.state]).toEqual([
    'open',
    'half-open',
    'ramping',
  ]);
  expect([admittedAt(open, 0), admittedAt(halfOpen, 10_000)]).toEqual([0, 1]);
  expect([10_000, 25_000, 39_000].map((now) => admittedAt(ramping, now))).toEqual([2, 20, 172]);
  expect(admittedAt(age(ramping, limits, 40_000), 40_000)).toBe(1000);
});

test('a bad probe opens it again, and so does trouble on the ramp', () => {
  expect(after(halfOpen, ['good', 'slow']).state).toBe('open');
  expect(after(ramping, Array(5).fill('throttled')).state).toBe('open');
});
