import { expect, test } from 'vitest';
import { portabilityWarnings } from '../../workflow/lint/portability.ts';
import { workflowSlips } from '../../workflow/lint/slips.ts';
import { parseAction } from '../../workflow/parse/action.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { secretsUsed } from '../../workflow/plan/secrets.ts';
import { refusal } from './fixtures.ts';

/** The steps start on line 7, after a background step `a`. */
const sourceOf = (...steps) =>
  ['on: push', 'jobs:', '  j:', '    runs-on: x', '    steps:']
    .concat(['{id: a, run: x, background: true}', ...steps].map((step) => `    - ${step}`))
    .join('\n');
const parsed = (...steps) => parseWorkflow('ci.yml', sourceOf(...steps));

function warnings(...steps) {
  const workflow = parsed(...steps);
  const found = [...workflowSlips(workflow, sourceOf(...steps)), ...portabilityWarnings(workflow)];
  return found.map(({ message }) => message);
}

test('a group is background steps and a wait, and wait-all names what nothing has named', () => {
  const [job] = parsed(
    'parallel: [run: x, run: y]',
    '{run: z, background: true}',
    'cancel: a',
    'wait-all:',
  ).jobs;
  expect(job.steps.map((step) => step.targets ?? [step.contextName, step.background])).toEqual([
    ['a', true],
    ['__run', true],
    ['__run_2', true],
    ['__run', '__run_2'],
    ['__run_3', true],
    ['a'],
    ['__run_3'],
  ]);
});

test('no two steps get the same context name', () => {
  const [job] = parsed('uses: a/b@v', 'uses: a/b_2@v', 'uses: a/b@v', 'uses: a/b_3@v').jobs;
  expect(new Set(job.steps.map(({ contextName }) => contextName)).size).toBe(5);
});

test('a job is sent the secrets that the steps of a group read', () => {
  const workflow = parsed('parallel: [run: "${{ secrets.KEY }}"]');
  expect(secretsUsed([{ workflow, job: workflow.jobs[0] }]).own).toEqual(['KEY']);
});

test.for([
  ['wait: A', '13: "wait" names "A", but no earlier step has that id. Did you mean "a"?'],
  ['wait: [a, later]', '17: "wait" names "later", but no earlier step has that id'],
  ['{id: self, cancel: self}', '26: "cancel" names "self", but no earlier step has that id'],
  ['cancel: [a]', '15: "cancel" must be text, not a list'],
  ['wait-all: false', '17: "wait-all" takes no value, or true'],
  ['{if: always(), wait: a}', '22: an item of "steps" cannot have both "if" and "wait"'],
  [
    'parallel: [wait: a]',
    '18: "wait" cannot be inside "parallel", which takes only steps with "run" or "uses"',
  ],
  [
    'parallel: [parallel: []]',
    '18: "parallel" cannot be inside "parallel", which takes only steps with "run" or "uses"',
  ],
  [
    'parallel: [{run: x, background: true}]',
    '27: the steps of "parallel" run in the background already. Remove "background"',
  ],
  ['parallel: [{id: a, run: x}]', '23: an earlier step already has the id "a"'],
])('%s is refused with its place and cause', ([step, message]) => {
  expect(refusal(() => parsed(step, '{id: later, run: x}'))).toBe(`ci.yml:7:${message}`);
});

test.for(['{run: x, shell: sh, background: true}', 'wait: a', 'parallel: []'])(
  'a composite action cannot have the step %s',
  (step) => {
    expect(refusal(() => parseAction('action.yml', `runs: {using: composite, steps: [${step}]}`))).toMatch(
      /^action.yml:1:\d+: a composite action's steps cannot have "\w+". Only a job's can$/,
    );
  },
);

test.for([
  [['run: ${{ steps.a.outputs.x }}'], 'step "a" runs in the background, and nothing has waited for it yet'],
  [['{id: b, run: x}', 'wait: b'], 'step "b" has no "background: true"'],
  [['{wait: a, continue-on-error: true}'], 'Put it on the background step'],
  [['{run: x, timeout-minutes: 0.5}'], 'counts whole minutes, so this is no limit at all'],
  [['{run: x, timeout-minutes: "${{ env.LIMIT }}"}'], 'Write fromJSON(env.LIMIT)'],
  [
    ['{id: b, run: x, continue-on-error: "${{ steps.b.outputs.soft }}"}'],
    'which "continue-on-error" ignores',
  ],
])('check warns of %j', ([steps, message]) => {
  expect(warnings(...steps)).toEqual([expect.stringContaining(message)]);
});

test('check has nothing to say about outputs that are there by then', () => {
  expect(
    warnings(
      'wait-all:',
      'parallel: [{id: b, run: "${{ steps.a.outputs.x }}"}]',
      '{id: c, run: "${{ steps.b.outputs.x }}", continue-on-error: "${{ steps.c.outputs.soft == 1 }}"}',
      '{run: x, timeout-minutes: "${{ fromJSON(env.LIMIT) }}"}',
    ),
  ).toEqual([]);
});
