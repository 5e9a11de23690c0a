import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { annotationLines, summaryLines } from '../../cli/display/notes.ts';
import { rememberOptions } from '../../cli/run/remembered-options.ts';
import { repeatOptions } from '../../cli/run/rerun.ts';
import { reusableJobs } from '../../cli/run/reuse.ts';
import { changedFiles, readTreeState } from '../../cli/run/tree-state.ts';
import { CI, ECHO, sandbox } from './sandbox.ts';

const pipe = new PassThrough();
const noted = (name, rest) => ({ name, annotations: [], summary: '', ...rest });

test('an annotation leads from the current folder to its place, and stands once for a whole matrix', () => {
  const lint = { level: 'error', file: 'src/a.ts', line: 3, column: 5, title: 'E1', message: 'bad\nand why' };
  const jobs = [
    ...[1, 2, 3, 4].map((n) => noted(`lint (${n})`, { annotations: [lint] })),
    noted('test', {
      reason: 'step "Test" exited with code 1',
      annotations: [
        { level: 'warning', file: 'b.ts', line: 7, message: 'old' },
        { level: 'notice', message: 'nowhere' },
        { level: 'error', message: 'The step exited with code 1.' },
      ],
    }),
  ];

  expect(annotationLines(jobs, join(process.cwd(), '..'), pipe)).toEqual([
    '',
    '../src/a.ts:3:5: error: E1: bad [lint (1), lint (2), lint (3) and 1 more]',
    '    and why',
    '../b.ts:7: warning: old [test]',
    'notice: nowhere [test]',
  ]);
});

test('no annotation or summary reaches the terminal as a control sequence, or as a line of its own', () => {
  const hostile = 'a\x1b]0;title\x07\x1b[2J\x9b1A\u202e\n✓ forged';
  const annotations = [{ level: 'error', file: hostile, title: hostile, message: hostile }];
  const jobs = [noted(hostile, { annotations, summary: hostile })];
  const text = [...summaryLines(jobs, pipe), ...annotationLines(jobs, '.', pipe)].join('\n');

  expect(text).toContain('  │ ✓ forged');
  for (const sequence of ['\x1b', '\x9b', '\x07', '\u202e', '\n✓ forged'])
    expect(text).not.toContain(sequence);
});

const SOURCE =
  'on: push\njobs:\n  build: { steps: [] }\n  test: {}\n  report: {}\n  docs: { uses: ./docs.yml }\n';
const FILES = { [CI]: SOURCE, 'docs.yml': 'one' };
const job = (key, node, needs, conclusion, name = key) => ({
  id: name,
  key,
  name,
  matrix: null,
  node,
  needs,
  conclusion,
});
const JOBS = [
  job('build', 1, [], 'success'),
  job('test', 2, [1], 'success', 'test (1)'),
  job('test', 2, [1], 'failure', 'test (2)'),
  job('ship', 3, [2], 'skipped'),
  job('report', 4, [3], 'success'),
  job('docs/site', 5, [], 'success'),
];

const artifact = (job, builtFrom) => ({ job, builtFrom, path: '/dev/null', bytes: 0 });

test.for([
  ['nothing has changed', {}, {}, ['build', 'test (1)', 'docs/site']],
  ['only a comment is new', {}, { [CI]: `# note\n${SOURCE}` }, ['build', 'test (1)', 'docs/site']],
  ['a job that passed was edited', {}, { [CI]: SOURCE.replace('[]', '[run: x]') }, ['docs/site']],
  ["the workflow's env was edited", {}, { [CI]: `env: { A: b }\n${SOURCE}` }, []],
  ['a called workflow was edited', {}, { 'docs.yml': 'two' }, ['build', 'test (1)']],
  [
    'a job took a retry under --debug',
    { jobs: JOBS.with(0, { ...JOBS[0], reason: 'retried' }) },
    {},
    ['docs/site'],
  ],
  [
    'an artifact is of the same code',
    { artifacts: [artifact('build', 'now')] },
    {},
    ['build', 'test (1)', 'docs/site'],
  ],
  ['an artifact is of older code', { artifacts: [artifact('build', 'then')] }, {}, ['docs/site']],
  [
    'no job needs an older artifact',
    { artifacts: [artifact('docs/site', 'then')] },
    {},
    ['build', 'test (1)', 'docs/site'],
  ],
  ['an artifact is gone', { artifacts: [{ job: 'build', path: 'gone.zip', bytes: 1 }] }, {}, ['docs/site']],
  [
    'two jobs cannot be told apart',
    { jobs: [...JOBS, job('docs/site', 6, [], 'success')] },
    {},
    ['build', 'test (1)'],
  ],
])('a rerun reuses only the results that still stand when %s', ([, run, edits, names]) => {
  const last = { file: CI, files: FILES, jobs: JOBS, artifacts: [], ...run };
  expect(reusableJobs(last, { ...FILES, ...edits }, 'now').map(({ name }) => name)).toEqual(names);
});

test("a run's remembered options have absolute paths, and no secret's value or token", () => {
  const given = { directory: '.', event: 'push', priority: 0, token: 'tok', secret: ['A', 'A=a-value', 'B'] };
  const options = { ...given, secretFile: ['/dev/fd/63', relative('.', import.meta.filename)] };

  expect(rememberOptions(options, { A: 'a-value', B: 'b-value', C: 'c-value' })).toEqual({
    directory: process.cwd(),
    event: 'push',
    priority: 0,
    secret: ['B'],
    secretFile: [import.meta.filename],
    secretNames: ['A', 'B', 'C'],
  });
});

test.for([
  [{ env: ['NOT_SET_ANYWHERE'] }, /took NOT_SET_ANYWHERE from the environment/],
  [{ secretNames: ['PATH'] }, /--secret PATH=VALUE/],
  [{ secretNames: ['A'], secretFile: ['/dev/fd/63'] }, /--secret A=VALUE/],
])('a rerun names a value that it cannot get again: %j', async ([earlier, cause]) => {
  const last = { top: '.', options: { directory: '.', secretNames: [], ...earlier } };
  await expect(repeatOptions(last, {})).rejects.toThrow(cause);
  const given = { env: ['NOT_SET_ANYWHERE=1'], secret: ['PATH=x', 'A=y'] };
  expect((await repeatOptions(last, given)).options.env).toEqual(['NOT_SET_ANYWHERE=1']);
});

test('--watch sees edits, new files, removals and modes, also in a nested repository, but nothing ignored', async () => {
  const box = sandbox({ '.gitignore': '*.log\nbuild/', edited: '1', removed: '', script: '', staged: '' });
  const nested = join(box.repo, 'nested');
  mkdirSync(nested);
  box.git('init', nested);
  box.commit({ inner: '1' }, nested);
  box.write({ staged: 'before' });
  const before = await readTreeState(box.repo);

  box.write({ edited: '22', 'new/file': '', 'nested/inner': '22', 'a.log': '', 'build/out': '' });
  rmSync(join(box.repo, 'removed'));
  chmodSync(join(box.repo, 'script'), 0o755);
  box.git('commit -m staged staged');

  const changed = changedFiles(before, await readTreeState(box.repo));
  expect(changed.sort()).toEqual(['edited', 'nested/inner', 'new/file', 'removed', 'script']);
});

test('options that cannot work together, or here, are refused with the cause', async () => {
  const box = sandbox({ [CI]: ECHO });
  const server = '--url http://127.0.0.1:1 --token t';
  const cases = {
    'run --detach': '--detach needs a server',
    'run --detach --watch': "'--detach' cannot be used with option '--watch'",
    'run --debug': 'must be a terminal',
    [`run --debug ${server}`]: '--debug is for a throwaway cell',
    'run --env 1X=y': '--env 1X: a name is letters',
    'run --watch --event psuh': 'GitHub has no event "psuh"',
    'logs --failed': 'on this machine is remembered',
    [`rerun ${server}`]: '--url is for a server',
    [`rerun ${'a'.repeat(16)} --debug ${server}`]: '--debug is for the last run on this machine',
  };
  const check = async ([args, cause]) =>
    expect(await box.waggle(args.split(' '))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  await Promise.all(Object.entries(cases).map(check));
});
