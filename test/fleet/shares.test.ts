import { expect, test } from 'vitest';
import { dues } from '../../cells/ci/scheduler/shares.ts';
import { queueTimeOf, withWaits } from '../../cells/ci/scheduler/waits.ts';

test('what a tenant does not want is due to the others, by weight', () => {
  const claimants = [
    { weight: 1, wants: 100 },
    { weight: 4, wants: 2 },
    { weight: 3, wants: 100 },
  ];
  expect(dues(claimants, 22)).toEqual([5, 2, 15]);
});

test('queue times are right to within a fifth, and fade', () => {
  const claims = Array.from({ length: 100 }, (_, n) => ({ tenant: 'a', waitedMs: (n + 1) * 100 }));
  let waits = withWaits([], [...claims, { tenant: 'b', waitedMs: 0 }], 0);
  const { jobs, p50Ms, p95Ms, p99Ms } = queueTimeOf(waits, 'a');
  expect(jobs).toBe(100);
  for (const ratio of [p50Ms / 5000, p95Ms / 9500, p99Ms / 9900])
    expect(Math.abs(ratio - 1)).toBeLessThan(0.2);

  for (let minutes = 5; minutes <= 30; minutes += 5) waits = withWaits(waits, [], minutes * 60_000);
  expect(waits).toEqual([]);
});
