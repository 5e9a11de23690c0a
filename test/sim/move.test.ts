import { expect, test } from 'vitest';
import { simulate } from '../../scripts/sim/simulate.ts';

test('a tenant is moved under load and faults, and no rule is broken', async () => {
  const { jobs, faults, violations } = await simulate(2, { move: true });
  expect(violations).toEqual([]);
  expect(Math.min(jobs, faults.size)).toBeGreaterThan(0);
});
