/** Steps that run side by side share one download of the run's snapshot. */
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { Repositories } from '../../runner/actions/repositories.ts';
import { scratch } from '../support/scratch.ts';
import { assignmentOf, hostIn, repository } from './harness.ts';

test('a step that is stopped neither fails the others nor waits for them', async () => {
  const folder = scratch();
  const snapshot = repository(scratch(), { file: 'a' }).snapshot();
  let downloads = 0;
  const execution = {
    assignment: assignmentOf('', { snapshot }),
    host: hostIn(folder),
    async snapshot(signal) {
      // The first download hangs.
      if (downloads++ === 0) await once(signal, 'abort');
      signal.throwIfAborted();
      return { ...snapshot, bytes: [snapshot.pack] };
    },
  };
  const repositories = new Repositories(execution, { scratch: folder });
  const steps = Array.from({ length: 4 }, () => new AbortController());
  const [first, second, third, fourth] = steps.map(({ signal }) => repositories.snapshot(signal));

  steps[1].abort('second');
  await expect(second).rejects.toBe('second');
  steps[0].abort('first');
  await expect(first).rejects.toBe('first');
  expect(await third).toBe(await fourth);
  expect(downloads).toBe(2);
});
