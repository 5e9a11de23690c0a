import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { applyCut, CUTS } from '../../scripts/sim/sabotage.ts';

function sim(flags: string) {
  const args = ['--import', './scripts/from-source.ts', 'scripts/sim/main.ts', ...flags.split(' ')];
  return spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 64 << 20 });
}

test('a few seeds run jobs under faults and break no rule', () => {
  const { status, stdout, stderr } = sim('--seeds 3 --json');
  expect([status, stderr]).toEqual([0, '']);
  const counts = JSON.parse(stdout);
  expect(counts).toEqual({ seeds: 3, jobs: expect.any(Number), faults: expect.any(Number), violations: 0 });
  expect(Math.min(counts.jobs, counts.faults)).toBeGreaterThan(0);
});

test('without the epoch check a stale write is reported, and its seed replays it', () => {
  // Any first seed would do. One that is known to fail only makes the search short.
  const found = sim('--seed 22 --seeds 100 --bail --without epoch-check');
  expect(found.status).toBe(1);
  const [violation] = found.stdout.split('\n');
  expect(violation).toMatch(/fence: the stale attempt \S+ wrote to job/);

  const replay = sim(/replay: npm run sim -- (.*)/.exec(found.stdout)?.[1] ?? '');
  expect(replay.stdout).toContain('VIOLATION fence');
  expect(replay.stdout.split('\n')).toContain(violation);
});

test('without the sweeper the cell does not drain', () => {
  const { status, stdout, stderr } = sim('--seeds 100 --bail --json --without sweeper');
  expect(status).toBe(1);
  expect(JSON.parse(stdout).violations).toBeGreaterThan(0);
  expect(stderr).toMatch(/ (drains|promptness): /);
});

test('a count of seeds that is no number is refused', () => {
  const { status, stderr } = sim('--seeds many');
  expect([status, stderr]).toEqual([2, expect.stringContaining('whole number')]);
});

test.each([...CUTS])('the sabotage "%s" still applies, and says so once it does not', (_, cut) => {
  const sabotaged = applyCut(cut, readFileSync(cut.file, 'utf8'));
  expect(() => applyCut(cut, sabotaged)).toThrow('no longer applies');
});
