import { expect, test } from 'vitest';
import {
  begun,
  dueAtOf,
  ended,
  LEASE_MS,
  MOST_TRIES,
  renewed,
  requested,
  stateOf,
} from '../../cells/repositories/mirrors/schedule.ts';
import { DAY_MS, MINUTE_MS } from '../../protocol/core/time.ts';

const EVERY = 5 * MINUTE_MS;
const [SYNCED, FAILED] = [{ kind: 'synced' }, { kind: 'failed', message: 'no' }];
const running = () => begun(requested(undefined, 0), 'a', 0);

test('a sync begins when it is due, and for one instance', () => {
  expect(begun(running(), 'b', LEASE_MS - 1).lease.id).toBe('a');
  expect(begun(renewed(running(), 'a', LEASE_MS - 1), 'b', LEASE_MS).lease.id).toBe('a');
  const idle = ended(running(), 'a', SYNCED, 10, EVERY);
  expect([stateOf(idle), idle.syncedAt, dueAtOf(idle)]).toEqual(['idle', 0, 10 + EVERY]);
  expect(begun(idle, 'b', 9 + EVERY)).toBe(idle);
  expect(stateOf(begun(idle, 'b', 10 + EVERY))).toBe('syncing');
});

test('a lease that lapses is taken over, and its holder can then change nothing', () => {
  const taken = begun(running(), 'b', LEASE_MS);
  expect(taken).toMatchObject({ lease: { id: 'b' }, tries: 2 });
  expect(ended(taken, 'a', SYNCED, LEASE_MS, EVERY)).toBe(taken);
  expect(renewed(taken, 'a', LEASE_MS)).toBe(taken);
});

test.each([SYNCED, FAILED])('a request during a sync brings another: %j', (outcome) => {
  const after = ended(requested(running(), 5), 'a', outcome, 10, EVERY);
  expect([stateOf(after), dueAtOf(after)]).toEqual(['queued', 5]);
});

test('a service that stops hands the sync on, and that is no try', () => {
  const after = ended(running(), 'a', { kind: 'interrupted' }, 10, EVERY);
  expect([stateOf(after), after.tries, after.failure]).toEqual(['queued', 0, undefined]);
});

test.each([
  ['failures', (schedule, now) => ended(schedule, 'a', FAILED, now, EVERY), 2.5 * DAY_MS],
  ['crashes', (schedule) => schedule, 0],
])('%s use up the tries, until somebody asks again', (_, end, leastMs) => {
  let [schedule, now, syncs] = [requested(undefined, 0), 0, 0];
  while (dueAtOf(schedule) !== undefined) {
    now = dueAtOf(schedule);
    schedule = begun(schedule, 'a', now);
    if (schedule.lease) syncs++;
    schedule = end(schedule, now);
  }
  expect([syncs, stateOf(schedule), now > leastMs]).toEqual([MOST_TRIES, 'given-up', true]);
  expect(schedule.failure).toBeDefined();
  const healed = ended(begun(requested(schedule, now), 'a', now), 'a', SYNCED, now, EVERY);
  expect([stateOf(healed), healed.failure]).toEqual(['idle', undefined]);
});
