/** When runs have passed a required check, and which checks a merge group can expect. */
import { describe, expect, test } from 'vitest';
import { isNameOf } from '../../cells/ci/checks/naming.ts';
import { verdictOf } from '../../cells/ci/checks/verdicts.ts';
import { Tree } from '../../cells/ci/runs/tree.ts';
import { checksOfGroup } from '../../cells/sources/hosted/expected-checks.ts';
import { wantsQueuePush } from '../../cells/sources/hosted/queue-branches.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { workflow } from '../cells/fixtures.ts';

const file = '.github/workflows/ci.yml';
const done = (conclusion, rest = {}) => ({ state: 'done', conclusion, ...rest });

/** A job without a `leg` has yet to be planned. */
function run(jobs, root = done('success')) {
  const parent = { node: 0, leg: 0 };
  const nodes = jobs.map(({ leg, needs = [] }, n) => ({
    number: n + 1,
    key: `job${n + 1}`,
    parent,
    needs,
    legs: leg ? [leg] : [],
  }));
  const tree = new Tree({
    id: '0123456789abcdef',
    file,
    event: 'pull_request',
    ref: 'refs/pull/1/merge',
    nodes: [{ number: 0, legs: [root] }, ...nodes],
  });
  return { tree, jobs: jobs.map(({ name = 'test' }, n) => ({ name, address: { node: n + 1, leg: 0 } })) };
}
const only = (conclusion, rest = {}) => run([{ leg: done(conclusion, rest) }]);
const stateOf = (...runs) => verdictOf('ci.yml / test', runs).state;
const ACTIVE = { state: 'active' };

describe('a required check', () => {
  test('passes when its job has, whatever the other jobs do', () => {
    expect(stateOf(run([{ leg: done('success') }, { name: 'slow', leg: ACTIVE }], ACTIVE))).toBe('passed');
    expect([stateOf(), stateOf(only('failure', { tolerant: true })), stateOf(only('cancelled'))]).toEqual([
      'missing',
      'failed',
      'failed',
    ]);
  });

  test('needs every job of its name, also one that has no check yet', () => {
    expect(stateOf(run([{ leg: done('success') }, {}], ACTIVE))).toBe('pending');
    const twins = run([{ leg: done('success') }, { leg: done('failure') }]);
    expect(stateOf(twins)).toBe('failed');
    expect(verdictOf('ci.yml / test [job1]', [twins]).state).toBe('passed');
  });

  test('passes if its own "if" skips the job, but not if a failure or the lack of a runner does', () => {
    const after = (leg) =>
      run([
        { name: 'build', leg },
        { name: 'pack', leg: done('skipped'), needs: [1] },
        { leg: done('skipped'), needs: [2] },
      ]);
    expect([stateOf(only('skipped')), stateOf(after(done('skipped')))]).toEqual(['passed', 'passed']);
    const unmatched = done('skipped', { unmatched: true });
    for (const each of [
      after(done('failure')),
      after(done('cancelled')),
      after(unmatched),
      run([{ leg: unmatched }]),
    ])
      expect(stateOf(each)).toBe('failed');
  });

  test('follows the newest run, unless that skips the job', () => {
    expect(stateOf(only('success'), only('failure'))).toBe('passed');
    expect(stateOf(run([], { state: 'approval' }), only('success'))).toBe('pending');
    expect(stateOf(only('skipped'), only('failure'))).toBe('failed');
    expect(stateOf(only('skipped'), run([{ leg: ACTIVE }], ACTIVE))).toBe('pending');
  });

  test("is not passed by a label's run that skips the job, while the run of the push has yet to start", () => {
    const forLabel = (conclusion) => ({ ...only(conclusion), secondary: true });
    expect(stateOf(forLabel('skipped'))).toBe('pending');
    expect([stateOf(forLabel('skipped'), only('skipped')), stateOf(forLabel('success'))]).toEqual([
      'passed',
      'passed',
    ]);
  });

  test('fails once its run has ended without such a job', () => {
    expect(verdictOf('ci.yml / test (22)', [only('skipped')])).toMatchObject({
      state: 'failed',
      reason: 'its run ended without a job of that name',
    });
    expect(stateOf(run([], done('failure')), only('success'))).toBe('failed');
  });

  test("with a workflow's name alone needs the whole run", () => {
    const states = [ACTIVE, done('failure'), done('success')].map(
      (root) => verdictOf('ci.yml', [run([{ leg: done('success') }], root)]).state,
    );
    expect(states).toEqual(['pending', 'failed', 'passed']);
  });

  test('is of one file and one event', () => {
    const eventsOf = (name) =>
      ['pull_request', 'merge_group', 'push', 'pull_request_target', 'release'].filter((event) =>
        isNameOf({ file, event }, name),
      );
    expect(eventsOf('ci.yml / test (release)')).toEqual(['pull_request', 'merge_group']);
    expect(eventsOf('ci.yml / test (push)')).toEqual(['push']);
    expect(eventsOf('ci.yml (pull_request_target)')).toEqual(['pull_request_target']);
    expect(eventsOf('ci.yml.yml / test')).toEqual([]);
  });
});

describe('a merge group', () => {
  const parsed = (name, jobs, on) => parseWorkflow(`.github/workflows/${name}.yml`, workflow(jobs, { on }));

  test('expects the checks of the workflows that it starts, and rules out only what is certain', () => {
    const jobs = {
      test: { strategy: { matrix: { node: [22, 24] } } },
      e2e: { name: 'End to end', strategy: { matrix: '${{ fromJSON(vars.MATRIX) }}' } },
      call: { uses: './.github/workflows/inner.yml' },
    };
    const expected = checksOfGroup(
      {
        parsed: [
          parsed('ci', jobs, ['pull_request', 'merge_group']),
          parsed('named', { a: { name: '${{ vars.NAME }}' } }, 'merge_group'),
          parsed('pulls', { a: {} }, 'pull_request'),
          parsed('release', { a: {} }, { merge_group: { branches: ['release'] } }),
          parsed('pushes', { a: {} }, 'push'),
          parsed('deploy', { a: {} }, { push: { branches: ['main'] } }),
        ],
        broken: ['.github/workflows/broken.yml'],
      },
      'main',
    );
    expect(expected.workflows).toEqual(['ci.yml', 'named.yml', 'broken.yml']);
    const possible = [
      'ci.yml',
      'ci.yml / test (22)',
      'ci.yml / End to end (x)',
      'ci.yml / call / a',
      'named.yml / any',
      'pushes.yml / a (push)',
      'jenkins',
    ];
    const impossible = [
      'ci.yml / test (20)',
      'ci.yml / tests',
      'pulls.yml / a',
      'release.yml / a',
      'pushes.yml / a',
      'deploy.yml / a (push)',
      'broken.yml',
      'gone.yml / a',
    ];
    expect([...possible, ...impossible].filter(expected.mayReport)).toEqual(possible);
  });

  test('starts a workflow for its push only if that names the branches, or its base requires it', () => {
    const repository = { protections: [{ pattern: 'refs/heads/v/1', checks: ['needed.yml / a (push)'] }] };
    const wants = (name, on, base = 'v/1') =>
      wantsQueuePush(
        repository,
        `refs/heads/gh-readonly-queue/${base}/pr-1-abc`,
        parsed(name, { a: {} }, on),
      );
    expect([wants('needed', 'push'), wants('a', { push: { branches: ['gh-readonly-queue/**'] } })]).toEqual([
      true,
      true,
    ]);
    expect([
      wants('a', 'push'),
      wants('a', { push: { branches: ['**'] } }),
      wants('needed', 'push', 'main'),
    ]).toEqual([false, false, false]);
  });
});
