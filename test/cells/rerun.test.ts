import { expect, test } from 'vitest';
import { nextAttempt } from '../../cells/ci/orchestrator/rerun.ts';
import { Draft } from '../../cells/ci/runs/draft.ts';
import { progress } from '../../cells/ci/runs/progress.ts';
import { ROOT, rootNode } from '../../cells/ci/runs/run.ts';

const KEPT = { state: 'done', conclusion: 'success', attempt: 1 };
const HELD = { state: 'held' };

const node = (number: number, legs: object[], rest = {}) => ({
  ...{ number, key: `n${number}`, parent: ROOT, needs: [], call: false, legs },
  ...(legs.length > 0 && { plan: 'p' }),
  ...rest,
});

/** A re-run of failed jobs, cancelled before its first turn. */
function cancelled(...nodes: object[]) {
  const run = { id: '0123456789abcdef.2', createdAt: 0, firstCreatedAt: 0, nodes: [rootNode([]), ...nodes] };
  const draft = new Draft(run, { by: '', now: 0, followUpMs: 0 });
  draft.cancel(ROOT, { reason: 'the run was cancelled', force: false });
  return draft;
}

test('a job that a cancelled re-run never opened belongs to the next attempt, and a kept one to its own', () => {
  const { run } = cancelled(node(1, [KEPT, HELD]));
  expect(nextAttempt(run, true, 0).nodes[1].legs).toEqual([KEPT, HELD]);
});

test('a re-run that is cancelled before its turn ends every job that it brought along, at any depth', () => {
  const draft = cancelled(
    node(1, [HELD], { call: true }),
    node(2, [KEPT, HELD], { parent: { node: 1, leg: 0 } }),
    node(3, [], { needs: [1] }),
  );
  const ended = { state: 'done', conclusion: 'cancelled', reason: 'the run was cancelled' };
  expect(progress(draft)).toEqual([]);
  expect(draft.run.nodes.map(({ legs }) => legs)).toMatchObject([[ended], [ended], [KEPT, ended], [ended]]);
});
