import { expect, onTestFinished, test, vi } from 'vitest';
import { JobClock } from '../../runner/job/clock.ts';

test("time during which any step is paused does not count against a job's limits", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const clock = new JobClock();
  const expired = [];
  clock.limit(100, () => expired.push('job'));
  vi.advanceTimersByTime(60);

  const [first, second] = [clock.pause(), clock.pause()];
  clock.limit(50, () => expired.push('clean-up'));
  first[Symbol.dispose]();
  vi.advanceTimersByTime(1000);
  second[Symbol.dispose]();
  vi.advanceTimersByTime(39);
  expect(expired).toEqual([]);
  vi.advanceTimersByTime(1);
  expect(expired).toEqual(['job']);

  clock.stop();
  vi.advanceTimersByTime(1000);
  expect(expired).toEqual(['job']);
});
