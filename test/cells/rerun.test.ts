import { expect, test } from 'vitest';
import { nextAttempt } from '../../cells/runs/rerun.ts';
import { rootNode } from '../../cells/runs/run.ts';

test('a job that a cancelled re-run never opened belongs to the next attempt, and a kept one to its own', () => {
  const root = { ...rootNode([]), legs: [{ state: 'done', conclusion: 'cancelled' }] };
  const legs = [{ state: 'done', conclusion: 'success', attempt: 1 }, { state: 'held' }];
  const matrix = {
    number: 1,
    key: 'm',
    parent: { node: 0, leg: 0 },
    needs: [],
    call: false,
    plan: 'p',
    legs,
  };
  const cancelled = { id: '0123456789abcdef.2', firstCreatedAt: 0, nodes: [root, matrix] };

  expect(nextAttempt(cancelled, true, 0).nodes[1].legs).toEqual(legs);
});
