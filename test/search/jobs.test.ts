import { expect, test } from 'vitest';
import { Results } from '../../cells/search/answering/results.ts';
import { toMerge } from '../../cells/search/core/merging.ts';
import { newGeneration, readyAtOf, repaired } from '../../cells/search/state/generations.ts';
import {
  afterStep,
  begun,
  isLate,
  readyJob,
  withClaim,
  withRequests,
} from '../../cells/search/state/jobs.ts';
import { DAY_MS } from '../../protocol/core/time.ts';

test('a job that is asked for while it runs is run again, and otherwise ends', () => {
  const jobs = withRequests({}, [7], 100);
  const claim = { name: '7', job: jobs[7], at: 110 };
  expect(afterStep(jobs, claim, {}, 130)).toEqual({});
  expect(afterStep(withRequests(jobs, [7], 120), claim, {}, 130)).toMatchObject({
    7: { since: 110, readyAt: 130 },
  });
});

test('a job is late once a try has failed, also if that ended its process and left no error', () => {
  const first = begun(withRequests({}, [7], 100)[7], 100, 10);
  const jobs = [undefined, first, { ...first, error: 'no room' }, begun(first, 200, 10)];
  expect(jobs.map(isLate)).toEqual([false, false, true, true]);
});

test('an unfinished job loses its progress as soon as a collection begins', () => {
  const progress = { branch: 'main', from: 'a', to: 'b', offset: 100 };
  const jobs = withRequests({}, [7, 'check', 'collect'], 100);
  jobs[7].progress = progress;
  const during = (name: string) => withClaim(jobs, { name, job: jobs[name], at: 110 }, 10)[7].progress;
  expect([during('check'), during('collect')]).toEqual([progress, undefined]);
});

test('repositories take turns, after the index is made and before it is collected', () => {
  let jobs = withRequests(withRequests(withRequests({}, ['collect'], 1), [7], 2), [8], 3);
  expect(readyJob(withRequests(jobs, ['create'], 50), 10)).toBeUndefined();
  const order = [true, true, false, false, false].map((more, n) => {
    const [name, job] = readyJob(jobs, 10 + n);
    jobs = afterStep(jobs, { name, job, at: 10 + n }, { more }, 10 + n);
    return name;
  });
  expect(order).toEqual(['7', '8', '7', '8', 'collect']);
});

test('an index that keeps being damaged is made again ever later, and a late report changes nothing', () => {
  let state = { live: newGeneration('0', 0) };
  const waits = [0, 0, 0, 0, DAY_MS].map((now, n) => {
    state = repaired(state, `${n}`, `${n + 1}`, now, 10);
    return readyAtOf(state) - now;
  });
  expect(waits).toEqual([0, 10, 20, 40, 0]);
  expect(repaired(state, '0', 'another', DAY_MS, 10)).toBe(state);
});

test('merging keeps segments few, and rewrites each push a few times', () => {
  let [segments, most, written] = [[], 0, 0];
  for (let push = 0; push < 4096; push++) {
    segments.unshift({ bytes: 1 });
    const inputs = toMerge(segments);
    const bytes = inputs.reduce((sum, each) => sum + each.bytes, 0);
    if (inputs.length > 0) segments = [{ bytes }, ...segments.slice(inputs.length)];
    [most, written] = [Math.max(most, segments.length), written + bytes];
  }
  expect(most).toBeLessThanOrEqual(14);
  expect(written / 4096).toBeLessThanOrEqual(12);
});

test('a reply that would be too large keeps its best files, and says so', () => {
  const results = new Results(100_000);
  const lines = Array.from({ length: 5000 }, (_, n) => ({ line: n + 1, text: 'x'.repeat(2000), ranges: [] }));
  for (const rank of [5, 3, 1, 0]) results.add({ id: '', listing: 1, path: 'a', rank, lines, more: false });
  expect(results.cutBy).toBe('size');
  expect(results.files.map(({ rank, lines }) => [rank, lines.length])).toEqual([
    [0, 5000],
    [1, 5000],
    [3, 1250],
  ]);
});
