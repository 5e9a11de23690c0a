import { expect, test } from 'vitest';
import { sim } from './fixtures.ts';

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
