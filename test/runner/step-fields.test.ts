import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { splitArguments } from '../../runner/processes/arguments.ts';
import { scratch } from '../support/scratch.ts';
import { repository, run, writeFiles } from './harness.ts';

const BAD = "${{ fromJSON('') }}";
const bash = (script, more = {}) => ({ run: script, shell: 'bash', ...more });
const messages = (job, level) =>
  job.annotations.filter((each) => each.level === level).map(({ message }) => message);

/** Each becomes `acme/kit/NAME@main`. A list is a composite action's steps. */
function withActions(actions, files = {}) {
  const folder = scratch();
  const manifests = Object.entries(actions).map(([name, action]) => [
    `${name}/action.yml`,
    JSON.stringify(Array.isArray(action) ? { runs: { using: 'composite', steps: action } } : action),
  ]);
  repository(join(folder, 'remote/acme/kit'), { ...Object.fromEntries(manifests), ...files });
  return { folder };
}

describe("a job's steps", () => {
  test('a timeout-minutes that is no number is logged, and the step runs without it', async () => {
    const limits = ['${{ env.LIMIT }}', '${{ env.UNSET }}', BAD, 0, -1];
    const job = await run(
      limits.map((limit) => ({ run: 'sleep 0.02', 'timeout-minutes': limit })),
      { job: { env: { LIMIT: 5 } } },
    );
    expect(job).toMatchObject({ conclusion: 'success', conclusions: Array(5).fill('success') });
    expect(messages(job, 'error')).toEqual([
      expect.stringMatching(/^"timeout-minutes" is ignored: .*expected a number, got a string/),
      expect.stringContaining('got nothing'),
      expect.stringContaining('cannot evaluate'),
    ]);
  });

  test('continue-on-error reads what its own step wrote, and only true tolerates a failure', async () => {
    const failing = (tolerate, more) => ({
      if: 'always()',
      run: 'echo soft=yes >> $GITHUB_OUTPUT; echo SOFT=yes >> $GITHUB_ENV; exit 3',
      'continue-on-error': tolerate,
      ...more,
    });
    const job = await run([
      failing("${{ env.SOFT == 'yes' }}", { env: { SOFT: 'no' } }),
      failing("${{ steps.a.outputs.soft == 'yes' && !steps.a.outcome }}", { id: 'a' }),
      { run: 'true', 'continue-on-error': BAD },
      failing('${{ env.SOFT && toJSON(true) }}'),
      failing('${{ matrix.experimental }}'),
    ]);
    expect(job.conclusions).toEqual(['success', 'success', 'success', 'failure', 'failure']);
    expect(messages(job, 'error').filter((text) => text.includes('"continue-on-error" is ignored'))).toEqual([
      expect.stringContaining('got a string'),
      expect.stringContaining('got nothing'),
    ]);
  });

  test('continue-on-error covers a bad run, but not a bad env or if, and env comes before if', async () => {
    const soft = { run: 'echo ran', 'continue-on-error': true };
    const job = await run([
      { ...soft, run: `echo ${BAD}` },
      { ...soft, if: false, env: { A: BAD } },
      { ...soft, if: "always() && fromJSON('')" },
    ]);
    expect(job).toMatchObject({ conclusions: ['success', 'failure', 'failure'], printed: [] });
  });

  test("a name reads its step's env, a bad one only warns, and the default is the evaluated script", async () => {
    const job = await run([
      { name: 'Test ${{ env.PART }}', env: { PART: 'api' }, run: 'true' },
      { name: BAD, run: 'true' },
      { run: '\n  echo ${{ github.actor }}\ntrue' },
    ]);
    expect(job).toMatchObject({ conclusion: 'success', titles: ['Test api', BAD, 'Run echo ada'] });
    expect(messages(job, 'warning')).toEqual([
      expect.stringContaining("The step's name is shown as written"),
    ]);
  });

  test("an empty working-directory is the workspace in a step, and the workflow's in a job", async () => {
    const job = await run(
      [{ run: 'mkdir sub', 'working-directory': '${{ matrix.dir }}' }, { run: 'echo ${PWD##*/}' }],
      {
        workflow: { defaults: { run: { 'working-directory': 'sub' } } },
        job: { defaults: { run: { 'working-directory': '${{ matrix.dir }}' } } },
      },
    );
    expect(job).toMatchObject({ conclusion: 'success', printed: ['sub'] });
  });

  test("a custom shell is read by .NET's rules, and found on the runner's PATH", async () => {
    const folder = scratch();
    writeFiles(folder, { 'bin/own': '#!/bin/sh\necho own\n' });
    const using = (shell, more) => ({ if: 'always()', run: 'echo script', shell, ...more });
    const job = await run(
      [
        using(`printf "%s|%s|%s|%.0s\\n" 'a b' {{c}} {0}`),
        using('/bin/bash'),
        using('sh -c "echo ${HOME}" {0}'),
        using('own {0}', { env: { PATH: join(folder, 'bin') } }),
        { if: 'always()', run: 'echo "$TEST_FOLDER/bin" >> $GITHUB_PATH' },
        using('own {0}'),
      ],
      { folder },
    );
    expect(job.printed).toEqual(["'a|b'|{c}|", 'own']);
    expect(messages(job, 'error')).toEqual([
      expect.stringContaining('needs {0}'),
      expect.stringContaining('has a brace'),
      'own: command not found',
    ]);
  });

  test('a line with no name in a command file is passed over', async () => {
    const job = await run([{ run: 'printf "=1\\nA=2\\n" >> $GITHUB_ENV' }, { run: 'echo $A' }]);
    expect(job.printed).toEqual(['2']);
  });

  test("earlier steps' command files stay, and an exported PATH is not prefixed twice", async () => {
    const job = await run([
      { run: 'echo first > $GITHUB_STEP_SUMMARY; echo /opt/a >> $GITHUB_PATH' },
      { run: 'cat "${GITHUB_STEP_SUMMARY%/*}"/step_summary_*; echo "PATH=$PATH" >> $GITHUB_ENV' },
      { run: 'echo $PATH | grep -o /opt/a:' },
    ]);
    expect(job.printed).toEqual(['first', '/opt/a:']);
  });
});

describe('inside a composite action', () => {
  test('a bad env is no matter for a skipped step, and a bad if ends the action', async () => {
    const steps = [
      bash('echo skipped', { if: false, env: { A: BAD } }),
      bash('echo "ran [$B]"', { id: 'a', env: { A: BAD, B: 'b' }, 'continue-on-error': true }),
      bash('echo soft=yes >> $GITHUB_OUTPUT; exit 1', {
        id: 'b',
        'continue-on-error': "${{ steps.b.outputs.soft == 'yes' }}",
      }),
      bash('echo ${{ steps.a.outcome }} ${{ steps.a.conclusion }} ${{ steps.b.conclusion }}'),
      bash('echo never', { if: "fromJSON('')" }),
      bash('echo never', { if: 'always()' }),
    ];
    const job = await run([{ uses: 'acme/kit/a@main' }], withActions({ a: steps }));
    expect(job).toMatchObject({ conclusion: 'failure', printed: ['ran []', 'failure success success'] });
  });

  test("post stages are one step, under the outer step's keys, which are evaluated again", async () => {
    const inner = (name) => ({ uses: 'acme/kit/tidy@main', with: { name } });
    const options = withActions(
      {
        outer: [
          bash('echo word=kept >> $GITHUB_OUTPUT', { id: 'a' }),
          inner('${{ steps.a.outputs.word }}'),
          { ...inner('never'), if: false },
          inner('second'),
        ],
        tidy: { inputs: { name: {} }, runs: { using: 'node24', main: 'main.cjs', post: 'post.cjs' } },
      },
      {
        'tidy/main.cjs': '',
        'tidy/post.cjs': 'console.log(process.env.INPUT_NAME, process.env.SEEN); process.exit(1)',
      },
    );
    const job = await run(
      [
        {
          name: 'Kit${{ env.LATER }}',
          uses: 'acme/kit/outer@main',
          env: { SEEN: '${{ env.LATER }}' },
          'continue-on-error': true,
        },
        { name: 'Set', run: 'echo LATER=later >> $GITHUB_ENV' },
      ],
      options,
    );
    expect(job).toMatchObject({
      conclusion: 'success',
      titles: ['Kit', 'Set', 'Post Kit'],
      printed: ['second later', 'kept later'],
    });
  });

  test('a step that is cancelled makes its action cancelled, even under always()', async () => {
    const job = await run([{ if: 'always()', uses: 'acme/kit/a@main' }], {
      ...withActions({ a: [bash('echo ready; exec sleep 600')] }),
      when: { ready: ({ cancel }) => cancel() },
    });
    expect(job.conclusions).toEqual(['cancelled']);
  });
});

test.each([
  ['a  "b c"\td', ['a', 'b c', 'd']],
  ["'a b'", ["'a", "b'"]],
  ['"" a"b"c', ['', 'abc']],
  [String.raw`a\\b \"c \\"d e" \\\"`, [String.raw`a\\b`, '"c', String.raw`\d e`, String.raw`\"`]],
  ['"a""b" "open end', ['a"b', 'open end']],
])('the command line %s is split as .NET splits it', (line, words) => {
  expect(splitArguments(line)).toEqual(words);
});
