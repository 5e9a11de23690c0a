/** One slip at a time in a workflow that is valid, and all that its author is told. */
import { expect, test } from 'vitest';
import { parseAction } from '../../workflow/parse/action.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { refusal } from './fixtures.ts';

const VALID = `on: push
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    if: github.ref == 'main'
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v5
        with:
          path: app
      - if: \${{ startsWith(github.ref, 'v') && success() }}
        run: echo \${{ matrix.os }}
    env:
      A: b
`;

const STEP = 'an item of "steps"';

test.for([
  ['runs-on', 'run-on', '6:5: "run-on" is not a key of "build". Did you mean "runs-on"?'],
  ['steps:', 'step:', '9:5: "step" is not a key of "build". Did you mean "steps"?'],
  ['    env:', '    envs:', '15:5: "envs" is not a key of "build". Did you mean "env"?'],
  ['jobs:', 'JOBS:', '4:1: "JOBS" is not a key of the file. Did you mean "jobs"?'],
  ['- uses', '- use', `10:9: "use" is not a key of ${STEP}. Did you mean "uses"?`],
  ['contents', 'content', '3:3: "content" is not a key of "permissions". Did you mean "contents"?'],
  ['with:', 'run: a\n        with:', `11:9: ${STEP} cannot have both "uses" and "run"`],
  ['    runs-on: ubuntu-latest\n', '', '6:5: "build" has no "runs-on"'],
  [
    'read',
    'raed',
    '3:13: "contents" must be "read", "write" or "none", not the text "raed". Did you mean "read"?',
  ],
  ['minutes: 5', 'minutes: 5m', '8:22: "timeout-minutes" must be a number, not the text "5m"'],
  ['A: b', '- A=b', '16:7: "env" must be a mapping, not a list. Write "KEY: VALUE", without a "-"'],
  [
    /steps:.*/s,
    'steps:\n      run: a',
    '10:7: "steps" must be a list, not a mapping. Start each item with "- "',
  ],
  ['matrix.os', 'matirx.os', '14:19: there is no context "matirx". Did you mean "matrix"?'],
  ['github.ref ==', 'gihub.ref ==', '7:9: there is no context "gihub". Did you mean "github"?'],
  ['startsWith', 'startWith', '13:13: there is no function "startWith". Did you mean "startsWith"?'],
  ['success()', 'success', '13:13: "success" is a function. Write success()'],
  [
    'github.ref ==',
    'secrets.A ==',
    '7:9: the context "secrets" cannot be used here. Here there are github, inputs, vars, needs',
  ],
  ["'main'", '"main"', '7:9: unexpected "main": text in an expression takes single quotes'],
  ['==', '=', '7:9: "=" is not an operator. Did you mean "=="?'],
  [
    'push',
    '{ schedule: [cron: 0 5 * *] }',
    '1:24: "0 5 * *" is not a cron expression of five fields, such as "30 5 * * 1"',
  ],
  [
    'push',
    '{ schedule: [{ cron: 0 5 * * *, timezone: Paris }] }',
    '1:47: "Paris" is not the name of a time zone, such as Europe/Paris',
  ],
  [
    'push',
    '{ schedule: [{ cron: 0 5 * * *, timzone: UTC }] }',
    '1:18: "timzone" is not a key here. Did you mean "timezone"?',
  ],
  ['push', '{ schedule: [{}] }', '1:18: "cron": expected a string, got nothing'],
  ['push', '{ schedule: [daily] }', '1:18: expected a mapping with "cron", got a string'],
  [
    'push',
    '{ workflow_dispatch: { inputs: { a: { type: strng } } } }',
    '1:49: "strng" is not one of string, boolean, number, choice, environment. Did you mean "string"?',
  ],
  ['&&', 'and', '13:13: "and" is not an operator. Did you mean "&&"?'],
])('%s written as %j gets one message, which says what to do', ([right, wrong, message]) => {
  expect(refusal(() => parseWorkflow('ci.yml', VALID.replace(right, wrong)))).toBe(`ci.yml:${message}`);
});

test.for([
  [
    '  path',
    'path',
    /:11:14: "with" .* is empty\. Indent.*\n.*:12:9: "path" is not a key .* The keys .*\bwith\b/,
  ],
  ['run: echo', 'name: echo', /:13:9: an item of "steps" needs "run", "uses"/],
  ['echo', 'echo note: a', /:14:14: not valid YAML: .* Put a value that has ": " in quotes/],
  ['ubuntu-latest', '[*]', /:6:\d+: not valid YAML: .* Quote a value that starts with \*/],
])('%s written as %j is explained', ([right, wrong, message]) => {
  expect(refusal(() => parseWorkflow('ci.yml', VALID.replace(right, wrong)))).toMatch(message);
});

test("an action's file gets the same help", () => {
  const source = 'runs:\n  using: composite\n  steps:\n    - { run: a, shel: bash }\n';
  expect(refusal(() => parseAction('action.yml', source))).toBe(
    `action.yml:4:17: "shel" is not a key of ${STEP}. Did you mean "shell"?`,
  );
});
