/** What GitHub accepts, and `check` warns of. */
import { expect, test } from 'vitest';
import { formatProblem, inOrder } from '../../workflow/core/problem.ts';
import { actionSlips, workflowSlips } from '../../workflow/lint/slips.ts';
import { parseAction } from '../../workflow/parse/action.ts';
import type { CompositeAction } from '../../workflow/parse/model.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';

const VALID = `on:
  pull_request: { types: [opened] }
defaults: { run: { shell: sh } }
jobs:
  build:
    strategy: { matrix: { os: [a], include: [extra: 1] } }
    runs-on: \${{ matrix.os }}
    outputs: { version: '\${{ steps.last.outputs.v }}' }
    steps:
      - { id: first, run: echo, shell: bash }
      - id: last
        run: |
          echo \${{ matrix.extra }}
          echo \${{ steps.first.outputs.x }}
  test:
    needs: build
    if: needs.build.outputs.version
    runs-on: linux
    steps: [run: echo]
`;

const slips = (source) => inOrder(workflowSlips(parseWorkflow('ci.yml', source), source)).map(formatProblem);

test.for([
  [
    'opened',
    'open',
    '2:27: "pull_request" has no type "open", so that starts no run. Did you mean "opened"?',
  ],
  [
    'pull_request',
    'watch',
    '2:20: "watch" has no type "opened", so that starts no run. There is only started',
  ],
  [
    'matrix.os',
    'matrix.oss',
    '7:18: matrix.oss is always empty: the matrix of job "build" has no "oss". Did you mean "os"?',
  ],
  ['linux', '${{ matrix.os }}', '18:18: matrix.os is always empty: job "test" has no matrix'],
  [
    'steps.first',
    'steps.frist',
    '14:20: steps.frist is always empty: no step has the id "frist". Did you mean "first"?',
  ],
  ['steps.first', 'steps.last', '14:20: steps.last is always empty: step "last" has not ended by then'],
  [
    'first.outputs',
    'first.output',
    '14:20: steps.first.output is always empty: a step has no "output". Did you mean "outputs"?',
  ],
  [
    'needs.build',
    'needs.biuld',
    '17:9: needs.biuld is always empty: job "test" needs no job "biuld". Did you mean "build"?',
  ],
  [
    'needs.build',
    "needs['biuld']",
    '17:9: needs.biuld is always empty: job "test" needs no job "biuld". Did you mean "build"?',
  ],
  [
    'needs: build',
    'name: a',
    '17:9: needs.build is always empty: job "test" does not need "build". Add it to "needs"',
  ],
  [
    'outputs.version',
    'outputs.verison',
    '17:9: needs.build.outputs.verison is always empty: job "build" has no output "verison". Did you mean "version"?',
  ],
  [
    'bash',
    'bsah',
    `10:40: the shell "bsah" is not built in, so a step fails with it. Did you mean "bash"? Or write "bsah {0}", where {0} is the script's path`,
  ],
  [
    'shell: sh',
    'shell: sh -x',
    `3:27: the shell "sh -x" is not built in, so a step fails with it. Write "sh -x {0}", where {0} is the script's path`,
  ],
])('%s written as %s gets one warning', ([right, wrong, message]) => {
  const source = VALID.replace(right, () => wrong);
  expect(slips(source)).toEqual([`ci.yml:${message}`]);
  expect(slips(`\uFEFF${source.replaceAll('\n', '\r\n')}`)).toEqual(slips(source));
});

test.for([
  ['pull_request', 'repository_dispatch'],
  ['matrix.os', 'MATRIX.OS.deeper'],
  ['matrix.os', 'matrix[github.actor]'],
  ['[extra: 1]', "'${{ fromJSON(vars.A) }}'"],
  ['extra: 1', "'${{ fromJSON(vars.A) }}'"],
  ['extra: 1', "'${{ vars.A }}': 1"],
  [/\{ os: .*\] \}/, "'${{ fromJSON(vars.A) }}'"],
  [/\{ matrix: .*/, '${{ fromJSON(vars.A) }}'],
  ['needs.build', 'needs.*'],
  ['bash', 'Bash'],
  ['bash', "'perl {0}'"],
  ['extra: 1] } }', "extra: 1] } }\n    defaults: { run: { shell: '${{ matrix.os }}' } }"],
  ['run: echo, shell: bash', "uses: a/b@v1, with: { forPost: '${{ steps.last.outcome }}' }"],
  [/strategy.*(?=\n {2}test:)/s, 'uses: ./.github/workflows/called.yml'],
  [/runs-on: (\$.*?)\n(.*)linux/s, 'runs-on: &shared $1\n$2*shared'],
])('%s written as %s gets none', ([right, other]) => {
  const source = VALID.replace(right, other);
  expect(source).not.toBe(VALID);
  expect(slips(source)).toEqual([]);
});

test("a composite action's steps are checked too, but not its caller's matrix", () => {
  const source = `outputs: { a: { value: '\${{ steps.mane.outputs.a }}' } }
runs:
  using: composite
  steps:
    - { id: main, run: 'echo \${{ matrix.os }}', shell: pyton }
`;
  expect(inOrder(actionSlips(parseAction('action.yml', source) as CompositeAction, source))).toMatchObject([
    { line: 1, message: expect.stringContaining('Did you mean "main"?') },
    { line: 5, message: expect.stringContaining('Did you mean "python"?') },
  ]);
});
