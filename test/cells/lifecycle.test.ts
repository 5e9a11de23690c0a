import { expect, test } from 'vitest';
import { create, NO_WORK, renew, review, start } from '../../cells/ci/jobs/lifecycle.ts';
import { JOB } from '../../cells/ci/jobs/store.ts';
import { Settings } from '../../cells/platform/config/config.ts';
import { encode } from '../../cells/platform/store/item.ts';

const HOUR = 3600_000;
const settings = Settings.parse({});
const routes = [{ pool: 'general-purpose-linux', spill: false }];
const at = (now: number, graceUntil = 0) => ({ now, settings, routes, graceUntil });
const name = { tenant: 'a-tenant-with-a-long-name', id: '0123456789abcdef-12-123' };
const queued = create(
  {
    ...name,
    ...NO_WORK,
    plan: 'p'.repeat(16),
    labels: ['ubuntu-latest'],
    repeatable: true,
    timeoutMs: 6 * HOUR,
    routes,
  },
  at(0),
);
const running = start(
  queued,
  { pool: routes[0].pool, shard: 0, runner: 'i-0123456789abcdef0', claim: 'c'.repeat(32) },
  at(0),
);

test('a heartbeat writes under a kilobyte and moves no index key', () => {
  const renewed = renew(running, at(Date.now()));
  const item = encode(JOB, { pk: `job#${name.tenant}#${name.id}`, sk: '-' }, renewed, 'r'.repeat(12));
  expect(
    Object.entries(item)
      .map(([key, value]) => key + (value.S ?? value.N))
      .join('').length,
  ).toBeLessThan(900);
  expect(renewed.dueAt).toBe(running.dueAt);
});

test('a lapse keeps the job its place in the queue, under a new epoch', () => {
  expect(review(running, at(60_000))).toMatchObject({ state: 'queued', epoch: 2, queuedAt: 0, owing: true });
});

test('no lease lapses during the grace after an outage', () => {
  expect(review(running, at(90_000, 120_000))).toMatchObject({ state: 'running', dueAt: 120_000 });
  expect(review({ ...running, dueAt: 120_000 }, at(120_000, 120_000)).state).toBe('queued');
});

test('by default a job may run 6 hours and wait 24', () => {
  const alive = (now: number) => review(renew(running, at(now)), at(now)).state;
  expect([alive(6 * HOUR - 1), alive(6 * HOUR)]).toEqual(['running', 'cancelling']);
  expect([review(queued, at(24 * HOUR - 1)).state, review(queued, at(24 * HOUR)).state]).toEqual([
    'queued',
    'completed',
  ]);
});
