import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { applyCut, CUTS } from '../../scripts/sim/sabotage.ts';
import { sim } from './fixtures.ts';

test('a few seeds run jobs under faults and break no rule', () => {
  const { status, stdout, stderr } = sim('--seeds 3 --json');
  expect([status, stderr]).toEqual([0, '']);
  const counts = JSON.parse(stdout);
  expect(counts).toEqual({ seeds: 3, jobs: expect.any(Number), faults: expect.any(Number), violations: 0 });
  expect(Math.min(counts.jobs, counts.faults)).toBeGreaterThan(0);
});

test('a count of seeds that is no number is refused', () => {
  const { status, stderr } = sim('--seeds many');
  expect([status, stderr]).toEqual([2, expect.stringContaining('whole number')]);
});

test.each([...CUTS])('the sabotage "%s" still applies, and says so once it does not', (_, cut) => {
  const sabotaged = applyCut(cut, readFileSync(cut.file, 'utf8'));
  expect(() => applyCut(cut, sabotaged)).toThrow('no longer applies');
});
