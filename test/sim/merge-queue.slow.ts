import { expect, test } from 'vitest';
import { simulate } from '../../scripts/sim/simulate.ts';
import { sim } from './fixtures.ts';

test('a merge queue under faults breaks no rule, and a seed takes the same course each time', async () => {
  const results = [];
  for (const seed of [1, 2, 1]) results.push(await simulate(seed, { queue: true }));
  expect(results.flatMap(({ violations }) => violations)).toEqual([]);
  expect(results.some(({ merges, faults }) => merges > 0 && faults.size > 0)).toBe(true);
  expect(results.at(-1)).toEqual(results[0]);
});

// Any first seed would do. One that is known to fail only makes the search short.
test.each([
  ['own-result', 'only-tested', 3],
  ['landing-record', 'lands-once', 11],
  ['cause-removal', 'drains', 1],
])('without %s, the rule %s is broken', (safeguard, rule, seed) => {
  const { status, stdout } = sim(`--queue --seed ${seed} --seeds 100 --bail --without ${safeguard}`);
  expect(status).toBe(1);
  expect(stdout).toContain(` s, ${rule}: `);
});

test("a group that rests on another instance's late push is made anew, and no entry is blamed", () => {
  const { status, stdout } = sim('--queue --seed 79 --seeds 1');
  expect(status, stdout).toBe(0);
});
