/** The limits of workflow/core/limits.ts that the tests of test/workflow/ do not pass already. */
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../workflow/core/limits.ts';
import { Batch } from '../../workflow/expressions/batch.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { callInputs, callOutputs, loadCalls } from '../../workflow/plan/call.ts';
import { expandJob, jobRuns, planRun } from '../../workflow/plan/plan.ts';
import { previewRun } from '../../workflow/plan/preview.ts';
import { job, NO_CONTEXTS, refusal } from '../workflow/fixtures.ts';
import { named, range, text } from './fixtures.ts';

const parsed = (settings, file = 'ci.yml') =>
  parseWorkflow(file, JSON.stringify({ on: 'push', jobs: { a: job() }, ...settings }));

function planned(settings, vars = {}, batch = new Batch()) {
  const workflow = parsed({ jobs: { a: job(settings) } });
  return expandJob(workflow.jobs[0], { ...NO_CONTEXTS, vars }, {}, batch);
}

const withMatrix = (matrix) => planned({ strategy: { matrix: '${{ vars.matrix }}' } }, { matrix });
const callable = (workflow_call) => parsed({ on: { workflow_call } }, 'b.yml');

/** Each makes something of the size given. */
test.for([
  ['jobs', (n) => parsed({ jobs: named(n, job()) })],
  ['inputs', (n) => callable({ inputs: named(n, { type: 'string' }) })],
  ['inputs', (n) => callable({ secrets: named(n, null) })],
  ['idCharacters', (n) => parsed({ jobs: { ['a'.repeat(n)]: job() } })],
  ['expressionsInValue', (n) => planned({ name: '${{ 1 }}'.repeat(n) })],
  ['patternCharacters', (n) => parsed({ on: { push: { branches: ['a'.repeat(n)] } } })],
  ['labels', (n) => planned({ 'runs-on': range(n).map(String) })],
  ['labelCharacters', (n) => planned({ 'runs-on': 'a'.repeat(n) })],
  ['labelCharacters', (n) => planned({ environment: 'a'.repeat(n) })],
  ['concurrencyGroupCharacters', (n) => planned({ concurrency: 'a'.repeat(n) })],
])('%s: the limit is taken, and one more is refused with the number', ([name, make]) => {
  make(LIMITS[name]);
  expect(refusal(() => make(LIMITS[name] + 1))).toContain(String(LIMITS[name]));
});

const withSteps = (step, times) =>
  `on: push\njobs: {a: {runs-on: a, steps: [&step ${JSON.stringify(step)}${', *step'.repeat(times - 1)}]}}`;

test.for([
  ['in a value', { run: `\${{ '${text(1015)}' }}` }],
  ['that hold the sign of their end', { run: `\${{ '}}${text(1013)}' }}` }],
  ['as a bare condition', { run: 'a', if: `'${text(1022)}'` }],
  ['as a condition', { run: 'a', if: `\${{ !'${text(1014)}' }}` }],
])('expressions %s are counted for each alias, up to 256 KiB', ([, step]) => {
  parseWorkflow('ci.yml', withSteps(step, 256));
  expect(refusal(() => parseWorkflow('ci.yml', withSteps(step, 257)))).toContain(
    'limit of 262144 characters',
  );
});

test('a script does not count as the expression in it', () => {
  const { jobs } = parseWorkflow('ci.yml', withSteps({ run: `\${{ 1 }} '${text(10_000)}` }, 30));
  expect(jobs[0].steps).toHaveLength(30);
});

test('a file that is refused has been weighed, with its aliases expanded', () => {
  const scale = { weight: 0 };
  refusal(() => parseWorkflow('ci.yml', withSteps({ run: text(100_000) }, 30), scale));
  expect(scale.weight).toBeGreaterThan(2e6);
});

test('a run is refused at the call with which its workflows weigh too much', () => {
  const heavy = withSteps({ run: text(100_000) }, 19).replace('push', 'workflow_call');
  const calling = (n) =>
    parsed({
      jobs: Object.fromEntries(range(n).map((k) => [`j${k}`, { uses: `./.github/workflows/${k}.yml` }])),
    });
  expect(loadCalls(calling(4), () => heavy).size).toBe(4);
  const read = vi.fn(() => heavy);
  expect(refusal(() => loadCalls(calling(50), read))).toContain(`limit of ${LIMITS.runWeight} in weight`);
  expect(read).toHaveBeenCalledTimes(5);
});

test('each call weighs what its callee declares', () => {
  const callee = callable({ secrets: named(LIMITS.inputs, null) });
  const many = parsed({ jobs: named(500, { uses: './.github/workflows/b.yml' }) });
  expect(refusal(() => loadCalls(many, () => callee))).toContain('in weight');
});

test("a run's title and group may read less than a job", () => {
  const reading = (times) => () =>
    planRun(parsed({ 'run-name': '${{ vars.a && 1 }}'.repeat(times) }), {
      ...NO_CONTEXTS,
      vars: { a: text(1e6) },
    });
  reading(49)();
  expect(refusal(reading(51))).toContain(`limit of ${LIMITS.titleSteps} steps`);
});

const LONG = 'x'.repeat(50_000);

test.for([
  ['large values', { a: ['x'.repeat(LIMITS.matrixCharacters)] }, /limit of 64 KiB/],
  [
    'long strings to compare',
    { a: range(100).map(() => LONG), exclude: Array(200).fill({ a: 'y' }) },
    /5000000 comparisons/,
  ],
  [
    'keys to look for in another case',
    { ...named(200, [0]), a: range(256), exclude: Array(200).fill({ K0: 1 }) },
    /5000000 comparisons/,
  ],
  ['deep values', { a: range(LIMITS.depth).reduce((inner) => [inner], [0]) }, /limit of 50 levels/],
])('a matrix with %s is refused', ([, matrix, message]) => {
  expect(refusal(() => withMatrix(matrix))).toMatch(message);
});

test('names, titles and messages are cut off', () => {
  const name = (settings) => planned(settings, { LONG }).legs[0].name;
  expect(name({ name: '${{ vars.LONG }}' })).toHaveLength(LIMITS.titleCharacters);
  expect(name({ strategy: { matrix: { a: [LONG] } } })).toHaveLength(LIMITS.jobNameCharacters);
  expect(planRun(parsed({ 'run-name': LONG }), NO_CONTEXTS).title).toHaveLength(LIMITS.titleCharacters);

  const problems = refusal(() => parsed({ jobs: named(50, job({ [LONG.slice(0, 900)]: 1 })) })).split('\n');
  expect(problems).toHaveLength(LIMITS.problems);
  expect(problems[0].replace(/^\S+ /, '')).toHaveLength(LIMITS.messageCharacters);
});

test('a preview of too many jobs is refused', () => {
  const workflow = parsed({ jobs: named(40, job({ strategy: { matrix: { a: range(256) } } })) });
  expect(refusal(() => previewRun(workflow, { ...NO_CONTEXTS, calls: new Map() }))).toContain(
    `more than ${LIMITS.previewJobs} jobs`,
  );
});

const MANY = range(50_000);

test.for([
  ['long text among many values', 'contains(vars.a, vars.b)', { a: MANY, b: LONG }],
  ['long text in longer text', 'contains(vars.a, vars.b)', { a: LONG.repeat(2), b: `${LONG}y` }],
  ['a long key among many', 'vars.a[vars.b]', { a: named(MANY.length, 1), b: LONG }],
  ['text with a dotless i', 'vars.a == 1', { a: 'ı'.repeat(21e6) }],
  ['JSON of many values', 'fromJSON(vars.a)', { a: `[${'1,'.repeat(5e6)}]` }],
])('an expression that would be slow on %s is refused before it starts', ([, expression, vars]) => {
  expect(refusal(() => planned({ name: `\${{ ${expression} }}` }, vars))).toContain('read more data');
});

test('every job of a full matrix may read the largest output as JSON', () => {
  const vars = { a: JSON.stringify({ name: 'kept', rest: MANY.map(() => ({ some: 'value' })) }) };
  const { legs } = planned(
    { name: '${{ fromJSON(vars.a).name }}', strategy: { matrix: { n: range(256) } } },
    vars,
  );
  expect(legs.map(({ name }) => name)).toEqual(Array(256).fill('kept'));
});

const READS = '${{ vars.LONG == 1 }}';
const contexts = { ...NO_CONTEXTS, vars: { LONG }, matrix: null, strategy: {}, jobs: {} };
const caller = (settings) =>
  parsed({ jobs: { a: { uses: './.github/workflows/b.yml', ...settings } } }).jobs[0];

test.for([
  ['"if"', (batch) => jobRuns(parsed({ jobs: { a: job({ if: READS }) } }).jobs[0], contexts, {}, batch)],
  ['"strategy"', (batch) => planned({ strategy: { 'fail-fast': READS } }, { LONG }, batch)],
  ['"name"', (batch) => planned({ name: READS }, { LONG }, batch)],
  ['"run-name"', (batch) => planRun(parsed({ 'run-name': READS }), contexts, batch)],
  [
    'an input',
    (batch) =>
      callInputs(
        caller({ with: { a: READS } }),
        callable({ inputs: { a: { type: 'string' } } }),
        batch,
      )(contexts),
  ],
  ['an output', (batch) => callOutputs(callable({ outputs: { a: { value: READS } } }), contexts, batch)],
])('%s draws on the work that its batch has left', ([, evaluate]) => {
  const batch = new Batch(1.5 * LONG.length);
  evaluate(batch);
  expect(refusal(() => evaluate(batch))).toContain(`limit of ${1.5 * LONG.length} steps`);
});
