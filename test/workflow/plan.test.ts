import { describe, expect, test } from 'vitest';
import { evaluateString } from '../../workflow/expressions/evaluate.ts';
import { expandJob, jobRuns, planRun, selectJobs } from '../../workflow/plan/plan.ts';
import { chooser, job, NO_CONTEXTS, refusal, workflowOf } from './fixtures.ts';

function expand(settings, { outputs = {}, filter = {} } = {}) {
  const workflow = workflowOf({ jobs: { a: job(settings) } });
  return expandJob(workflow.jobs[0], { ...NO_CONTEXTS, needs: { setup: { outputs } } }, filter);
}

const legs = (matrix, options) => expand({ strategy: { matrix } }, options).legs;
const values = (matrix, options) => legs(matrix, options).map((leg) => leg.matrix);
const OUTPUT = '${{ fromJSON(needs.setup.outputs.json) }}';
const output = (value) => ({ outputs: { json: JSON.stringify(value) } });
const range = (length) => Array.from({ length }, (_, i) => i);

describe('a matrix', () => {
  test('varies its last key fastest, and names its jobs after the values', () => {
    expect(legs({ os: ['x', 'y'], node: [22, 24] }).map(({ name }) => name)).toEqual([
      'a (x, 22)',
      'a (x, 24)',
      'a (y, 22)',
      'a (y, 24)',
    ]);
  });

  test('extends the jobs that an include fits, and adds one that fits none', () => {
    const expanded = legs({ os: ['a', 'b'], include: [{ os: 'a', x: 1 }, { os: 'c' }] });
    expect(expanded.map(({ matrix }) => matrix)).toEqual([{ os: 'a', x: 1 }, { os: 'b' }, { os: 'c' }]);
    expect(expanded.map(({ name }) => name)).toEqual(['a (a)', 'a (b)', 'a (c)']);
  });

  test('lets a later include overwrite added values, but never extend an added job', () => {
    const include = [{ x: 1 }, { os: 'a', x: 2 }, { os: 'c' }, { os: 'c', x: 3 }];
    expect(values({ os: ['a', 'b'], include })).toEqual([
      { os: 'a', x: 2 },
      { os: 'b', x: 1 },
      { os: 'c' },
      { os: 'c', x: 3 },
    ]);
  });

  test('of includes alone has one job for each', () => {
    expect(values({ include: [{ x: 1 }, { x: 2 }] })).toEqual([{ x: 1 }, { x: 2 }]);
  });

  test('excludes by part of a value, comparing as == does, before it includes', () => {
    const target = [
      { os: 'Linux', arch: 'arm' },
      { os: 'mac', arch: 'arm' },
    ];
    const matrix = {
      target,
      node: [22, 24],
      exclude: [{ target: { os: 'linux' } }, { node: '22' }],
      include: [{ node: 22 }],
    };
    expect(values(matrix)).toEqual([{ target: target[1], node: 24 }, { node: 22 }]);
  });

  test('comes from an output: whole, as one key, or spliced into a list', () => {
    expect(values({ os: OUTPUT }, output(['a', 'b']))).toEqual([{ os: 'a' }, { os: 'b' }]);
    expect(values(OUTPUT, output({ include: [{ os: 'a' }] }))).toEqual([{ os: 'a' }]);
    expect(values({ os: ['x', OUTPUT] }, output(['a', 'b']))).toEqual([
      { os: 'x' },
      { os: 'a' },
      { os: 'b' },
    ]);
  });

  test('has at most 256 jobs, counted after exclude and include', () => {
    expect(legs({ n: OUTPUT }, output(range(256)))).toHaveLength(256);
    expect(legs({ n: range(257), exclude: [{ n: 0 }] })).toHaveLength(256);
    for (const matrix of [
      { n: range(257) },
      { n: range(256), include: [{ n: -1 }] },
      { n: range(300), exclude: [{ n: 0 }] },
    ]) {
      expect(refusal(() => legs(OUTPUT, output(matrix)))).toMatch(/257 jobs, more than the limit of 256/);
    }
  });

  test('of 256 jobs reads a large payload once, not once for each', () => {
    let reads = 0;
    const commits = new Proxy(
      range(10_000).map((id) => ({ id })),
      {
        get: (target, key) => {
          if (key === '0') reads++;
          return target[key];
        },
      },
    );
    const name = '${{ github.event.commits[matrix.n].id }}';
    const workflow = workflowOf({ jobs: { a: job({ name, strategy: { matrix: { n: range(256) } } }) } });
    const expansion = expandJob(workflow.jobs[0], { ...NO_CONTEXTS, github: { event: { commits } } }, {});
    expect(expansion.legs.map((leg) => leg.name)).toEqual(range(256).map(String));
    expect(reads).toBe(1);
  });

  test('with an astronomical product is refused without being built', () => {
    const axes = Object.fromEntries(range(20).map((i) => [`k${i}`, range(100)]));
    expect(refusal(() => legs(axes))).toMatch(/limit of 256/);
    expect(refusal(() => legs({ ...axes, exclude: [{ k0: 0 }] }))).toMatch(
      /limit is 65536 before it and 256 after/,
    );
  });

  test.for([
    [{ os: [] }, 'matrix key "os" has no values'],
    [{ os: 'a' }, 'matrix key "os" must be a list, not a string'],
    [{ include: [] }, 'the matrix is empty'],
    [['a'], 'the matrix must be a mapping, not a list'],
    [{ os: ['a'], include: ['b'] }, 'each entry of "include" must be a mapping'],
    [{ node: [1], exclude: [{ nod: 1 }] }, 'Did you mean "node"?'],
  ])('%j is refused', ([matrix, message]) => {
    expect(refusal(() => legs(OUTPUT, output(matrix)))).toContain(message);
  });

  test('can be filtered by value, keeping the indexes of the whole', () => {
    const matrix = {
      python: [3.9, 3.1],
      target: [{ os: 'x' }],
      include: [{ python: 'pypy' }, { python: 2 }],
    };
    const indexes = (filter) => legs(matrix, { filter }).map(({ strategy }) => strategy['job-index']);
    expect(indexes({ python: ['3.10', 'pypy'] })).toEqual([1, 2]);
    expect(indexes({ 'target.os': ['x'] })).toEqual([0, 1]);
    expect(indexes({ other: ['x'] })).toEqual([0, 1, 2, 3]);
    expect(indexes({ python: ['4'] })).toEqual([]);
  });

  test('agrees with the documented rules on random cases', () => {
    const choose = chooser(11);
    const entry = (keys) =>
      Object.fromEntries(choose.several(1, 2, () => [choose.one(keys), choose.below(4)]));
    for (let round = 0; round < 300; round++) {
      const axes = Object.fromEntries(choose.several(1, 3, (i) => [`k${i}`, range(1 + choose.below(3))]));
      const exclude = choose.several(0, 2, () => entry(Object.keys(axes)));
      const include = choose.several(0, 3, () => entry([...Object.keys(axes), 'x', 'y']));

      const agrees = (combination, wanted) =>
        Object.keys(axes).every((key) => !(key in wanted) || wanted[key] === combination[key]);
      const originals = Object.entries(axes)
        .reduce(
          (all, [key, list]) => all.flatMap((some) => list.map((value) => ({ ...some, [key]: value }))),
          [{}],
        )
        .filter((combination) => !exclude.some((wanted) => agrees(combination, wanted)));
      const wanted = [
        ...originals.map((combination) =>
          Object.assign({}, combination, ...include.filter((extra) => agrees(combination, extra))),
        ),
        ...include.filter((extra) => !originals.some((combination) => agrees(combination, extra))),
      ];
      expect(values({ ...axes, exclude, include }), JSON.stringify({ axes, exclude, include })).toEqual(
        wanted,
      );
    }
  });
});

describe('a job', () => {
  test("without settings has GitHub's defaults", () => {
    expect(expand({})).toEqual({
      failFast: true,
      legs: [
        {
          name: 'a',
          matrix: null,
          labels: ['ubuntu-latest'],
          timeoutMinutes: 360,
          continueOnError: false,
          strategy: { 'fail-fast': true, 'job-index': 0, 'job-total': 1, 'max-parallel': 1 },
        },
      ],
    });
  });

  test('evaluates its settings for each of its legs', () => {
    const expansion = expand({
      name: 'On ${{ matrix.os }}',
      strategy: {
        'fail-fast': false,
        'max-parallel': 1,
        matrix: { os: ['X', 'Y'], include: [{ os: 'Y', shaky: true }] },
      },
      'runs-on': { group: 'Big', labels: ['self-hosted', '${{ matrix.os }}'] },
      'timeout-minutes': '${{ matrix.shaky && 5 || 10 }}',
      'continue-on-error': '${{ matrix.shaky }}',
      environment: { name: "${{ matrix.shaky && 'staging' || '' }}", url: '${{ steps.s.outputs.url }}' },
      concurrency: { group: 'deploy-${{ strategy.job-index }}', queue: 'max' },
    });
    expect(expansion).toMatchObject({ failFast: false, maxParallel: 1 });
    expect(expansion.legs).toMatchObject([
      {
        name: 'On X',
        labels: ['group:big', 'self-hosted', 'x'],
        timeoutMinutes: 10,
        continueOnError: false,
        environment: undefined,
      },
      {
        timeoutMinutes: 5,
        continueOnError: true,
        environment: 'staging',
        concurrency: { group: 'deploy-1', cancelInProgress: false, queue: 'max' },
      },
    ]);
  });

  test('takes labels and a whole environment from an expression', () => {
    expect(expand({ 'runs-on': OUTPUT }, output(['A', 'b'])).legs[0].labels).toEqual(['a', 'b']);
    const given = output({ name: 'live', url: 'https://example.com' });
    expect(expand({ environment: OUTPUT }, given).legs[0].environment).toBe('live');
    const { environmentUrl } = workflowOf({ jobs: { a: job({ environment: OUTPUT }) } }).jobs[0];
    expect(evaluateString(environmentUrl, { contexts: { needs: { setup: given } } })).toBe(
      'https://example.com',
    );
  });

  test.for([
    [{ 'runs-on': '${{ vars.UNSET }}' }, 'a label of "runs-on" is empty'],
    [{ 'runs-on': [] }, '"runs-on" has no labels'],
    [{ 'timeout-minutes': -1 }, 'cannot be negative'],
    [{ concurrency: '${{ vars.UNSET }}' }, 'the concurrency group is empty'],
    [
      { concurrency: { group: 'g', queue: 'max', 'cancel-in-progress': true } },
      '"queue: max" cannot go with',
    ],
    [{ snapshot: 'image' }, '"snapshot" is not supported'],
    [{ 'cancel-timeout-minutes': 1 }, '"cancel-timeout-minutes" is not supported'],
  ])('with %j is refused', ([settings, message]) => {
    expect(refusal(() => expand(settings))).toContain(message);
  });

  test('runs after a skipped need only if its condition calls a status function', () => {
    const contexts = { ...NO_CONTEXTS, needs: { x: { result: 'skipped' }, y: { result: 'success' } } };
    const status = { success: false, failure: false, cancelled: false };
    const conditions = [
      undefined,
      "needs.x.result == 'skipped'",
      'always()',
      '${{ !failure() }}',
      "success('y')",
      "success('x')",
    ];
    const runs = (condition) =>
      jobRuns(workflowOf({ jobs: { a: job({ if: condition }) } }).jobs[0], contexts, status);
    expect(conditions.map(runs)).toEqual([false, false, true, true, true, false]);
  });
});

test('a run has its title and concurrency group evaluated', () => {
  const workflow = workflowOf({
    'run-name': 'Deploy ${{ inputs.target }}',
    concurrency: { group: '${{ github.ref }}', 'cancel-in-progress': "${{ github.ref != 'main' }}" },
  });
  expect(planRun(workflow, { github: { ref: 'topic' }, vars: {}, inputs: { target: 'eu' } })).toEqual({
    title: 'Deploy eu',
    concurrency: { group: 'topic', cancelInProgress: true, queue: 'single' },
  });
});

test('selecting a job brings along what it needs', () => {
  const workflow = workflowOf({
    jobs: { c: job({ needs: 'b' }), b: job({ needs: 'a' }), a: job(), d: job() },
  });
  const keys = (wanted) => selectJobs(workflow, wanted).map(({ key }) => key);
  expect([keys(['c', 'unknown']), keys([]), keys(['unknown'])]).toEqual([
    ['c', 'b', 'a'],
    ['c', 'b', 'a', 'd'],
    [],
  ]);
});
