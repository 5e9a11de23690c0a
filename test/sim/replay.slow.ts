import { expect, test } from 'vitest';
import { simulate } from '../../scripts/sim/simulate.ts';

test('a seed takes the same course each time, whatever ran before it, and another seed does not', async () => {
  let first = await simulate(1);
  while (!first.faults.has('crash')) first = await simulate(first.seed + 1);
  const other = await simulate(first.seed + 1);
  expect(await simulate(first.seed)).toEqual(first);
  expect(other.digest).not.toBe(first.digest);
});
