/** When `waggle run` stops waiting. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { catchInterrupts } from '../../cli/core/interrupts.ts';
import { watchFaults } from '../../cli/run/cell-faults.ts';

function afterErrors(seconds: number[], record = {}) {
  let now = 0;
  const { broken, see } = watchFaults(() => now);
  for (const second of seconds) {
    now = second * 1000;
    see({ level: 'ERROR', service: 'intake', message: 'failed', error: { message: 'no disk' }, ...record });
  }
  return broken.reason?.message;
}

test('a function that fails at each retry ends the run, with its error', () => {
  expect(afterErrors([0, 1, 3, 7])).toContain('intake keeps failing: no disk');
});

test.for([
  ['a few retries', [0, 1, 3], {}],
  ['one bad moment', [0, 0, 0, 0, 1, 1, 1, 1], {}],
  ['errors far apart', [0, 60, 120, 180, 240], {}],
  ['warnings', [0, 1, 3, 7], { level: 'WARN' }],
  ['a function that no run needs', [0, 1, 3, 7], { service: 'keeper' }],
])('it goes on after %s', ([, seconds, record]) => {
  expect(afterErrors(seconds, record)).toBeUndefined();
});

test.for([
  ['SIGTERM', 30_000, true],
  ['SIGINT', 30_000, false],
  ['SIGTERM', undefined, false],
])('one %s with a grace of %s ms becomes the second too: %s', ([signal, graceMs, forced]) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  using interrupts = catchInterrupts(graceMs);
  process.listeners(signal).at(-1)(signal);
  vi.advanceTimersByTime(29_999);
  expect([interrupts.first.aborted, interrupts.second.aborted]).toEqual([true, false]);
  vi.advanceTimersByTime(1);
  expect(interrupts.second.aborted).toBe(forced);
});
