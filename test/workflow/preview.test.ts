import { describe, expect, test } from 'vitest';
import { portabilityWarnings } from '../../workflow/lint/portability.ts';
import { previewRun } from '../../workflow/plan/preview.ts';
import { job, refusal, workflowOf } from './fixtures.ts';

describe('a preview', () => {
  const lines = (jobs, { callee, ...request } = {}) =>
    previewRun(workflowOf({ jobs }), {
      github: { event_name: 'push' },
      vars: {},
      inputs: {},
      calls: new Map(callee && [['b.yml', workflowOf(callee, 'b.yml')]]),
      ...request,
    }).map((entry) => `${entry.name}: ${entry.state} ${entry.reason ?? entry.labels}`);
  const setup = job({ 'runs-on': 'x', outputs: { o: '${{ steps.s.outputs.o }}' } });
  const after = (settings) => job({ 'runs-on': 'x', needs: 'setup', ...settings });

  test('runs always() after a skipped need, and still skips a plain job after that, naming the origin', () => {
    const jobs = {
      plain: job({ needs: 'cleanup' }),
      origin: job({ if: "github.event_name == 'release'" }),
      cleanup: job({ needs: 'origin', if: 'always()' }),
    };
    expect(lines(jobs)).toEqual([
      'plain: skipped it depends on "origin", which is skipped',
      `origin: skipped its "if" is false: github.event_name == 'release'`,
      'cleanup: planned ubuntu-latest',
    ]);
  });

  test('lists once a job that outputs decide', () => {
    const jobs = {
      setup,
      m: after({ strategy: { matrix: '${{ fromJSON(needs.setup.outputs.o) }}' } }),
      i: after({ if: "needs.setup.outputs.o == 'yes'", strategy: { matrix: { n: [1, 2] } } }),
      r: after({ 'runs-on': '${{ needs.setup.outputs.o }}' }),
    };
    expect(lines(jobs).slice(1)).toEqual([
      "m: undecided its matrix depends on another job's outputs",
      `i: undecided its "if" depends on another job's outputs`,
      `r: undecided its "runs-on" depends on another job's outputs`,
    ]);
  });

  test('decides a job that mentions outputs without depending on them', () => {
    const jobs = {
      setup,
      a: after({ if: "github.event_name == 'push' || needs.setup.outputs.o" }),
      b: after({ if: "${{ !contains(needs.*.result, 'failure') }}" }),
      c: after({ name: 'Ship ${{ needs.setup.outputs.o }}', concurrency: '${{ needs.setup.outputs.o }}' }),
    };
    expect(lines(jobs).slice(1)).toEqual(['a: planned x', 'b: planned x', 'c: planned x']);
  });

  test('follows each leg of a call, with the inputs that are known', () => {
    const callee = {
      on: { workflow_call: { inputs: { os: { type: 'string' }, late: { type: 'boolean' } } } },
      jobs: { build: job({ 'runs-on': '${{ inputs.os }}' }), ship: job({ if: 'inputs.late' }) },
    };
    const inputs = { os: '${{ matrix.os }}', late: '${{ fromJSON(needs.setup.outputs.o) }}' };
    const jobs = {
      setup,
      call: { needs: 'setup', uses: './b.yml', with: inputs, strategy: { matrix: { os: ['p', 'q'] } } },
    };
    expect(lines(jobs, { callee }).map((line) => line.split(' its ')[0])).toEqual([
      'setup: planned x',
      'call (p) / build: planned p',
      'call (p) / ship: undecided',
      'call (q) / build: planned q',
      'call (q) / ship: undecided',
    ]);
  });

  test('leaves open a call of a workflow that is not at hand, and what its outputs decide', () => {
    const jobs = { setup: { uses: 'o/r/w.yml@v1' }, a: after({ if: 'needs.setup.outputs.anything' }) };
    expect(lines(jobs)).toEqual([
      'setup: undecided it calls o/r/w.yml@v1, which is not at hand',
      `a: undecided its "if" depends on another job's outputs`,
    ]);
  });

  test('heeds the jobs and matrix values that were asked for', () => {
    const jobs = { setup, a: after({ strategy: { matrix: { n: [1, 2] } } }), other: job() };
    expect(lines(jobs, { jobs: ['a'], matrix: { n: ['2'] } })).toEqual([
      'setup: planned x',
      'a (2): planned x',
    ]);
  });

  test('reports an error that no output could mend', () => {
    expect(refusal(() => lines({ a: job({ 'timeout-minutes': '${{ github.event_name }}' }) }))).toMatch(
      /expected a number/,
    );
  });
});

describe('portability', () => {
  const warnings = (settings) => portabilityWarnings(workflowOf(settings)).map(({ message }) => message);
  const withJob = (settings) => ({ jobs: { a: job(settings) } });
  const withStep = (step) => withJob({ steps: [step] });
  const TOKEN = '${{ secrets.GITHUB_TOKEN }}';

  test.for([
    [/does not filter "release" by "branches"/, { on: { release: { branches: ['main'] } } }],
    [/Windows or macOS/, withJob({ 'runs-on': ['self-hosted', 'macOS'] })],
    [
      /Windows or macOS/,
      withJob({ 'runs-on': '${{ matrix.os }}', strategy: { matrix: { include: [{ os: 'windows-2025' }] } } }),
    ],
    [/"container".*Docker engine/, withJob({ container: 'node:24' })],
    [/"snapshot" is not supported/, withJob({ snapshot: 'image' })],
    [/Waggle's issuer/, { permissions: { 'id-token': 'write' } }],
    [/"env" holds GITHUB_TOKEN/, { env: { GH_TOKEN: TOKEN } }],
    [/Docker engine/, withStep({ uses: 'docker://alpine' })],
    [/"ssh-key"/, withStep({ uses: 'actions/checkout@v5', with: { 'ssh-key': 'k' } })],
    [/LFS/, withStep({ uses: 'actions/checkout@v5', with: { lfs: true } })],
    [/submodules unless/, withStep({ uses: 'actions/checkout@v5', with: { submodules: 'recursive' } })],
    [/no credential/, withStep({ uses: 'actions/checkout@v5', with: { 'persist-credentials': true } })],
    [/host's network/, withStep({ uses: 'docker/build-push-action@v6', with: { 'cache-to': 'type=gha' } })],
    [/fails before v4/, withStep({ uses: 'actions/upload-artifact@v3' })],
    [/finds no artifact/, withStep({ uses: 'actions/download-artifact@v4', with: { 'github-token': 't' } })],
    [/needs GitHub's API/, withStep({ uses: 'actions/github-script@v7' })],
    [/is given GITHUB_TOKEN/, withStep({ run: 'gh pr list', env: { GH_TOKEN: '${{ github.token }}' } })],
  ])('warns of %s', ([message, settings]) => {
    expect(warnings(settings)).toEqual([expect.stringMatching(message)]);
  });

  test('has nothing to say of a workflow that runs the same', () => {
    const steps = [
      { uses: 'actions/checkout@v4', with: { token: TOKEN } },
      { uses: 'actions/setup-node@v4' },
      { uses: 'actions/github-script@v7', with: { 'github-token': '${{ secrets.BOT }}' } },
    ];
    const strategy = { matrix: { os: ['ubuntu-latest'], target: ['windows-gnu'] } };
    expect(warnings(withJob({ 'runs-on': '${{ matrix.os }}', strategy, steps }))).toEqual([]);
  });
});
