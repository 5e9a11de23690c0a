import { describe, expect, test } from 'vitest';
import { calledFile, callInputs, callOutputs, loadCalls } from '../../workflow/plan/call.ts';
import { jobPermissions } from '../../workflow/plan/permissions.ts';
import { passedSecrets, secretsUsed } from '../../workflow/plan/secrets.ts';
import { job, NO_CONTEXTS, refusal, workflowOf, yamlOf } from './fixtures.ts';

const call = (name, settings = {}) => ({ uses: `./${name}.yml`, ...settings });
const reusable = (jobs, settings = {}) => yamlOf({ on: 'workflow_call', jobs, ...settings });
const load = (jobs, files, settings = {}) =>
  loadCalls(workflowOf({ jobs, ...settings }), (key) => files[key]);

/** A link of a chain, for a workflow with just this job. */
function link(definition, settings = {}) {
  const workflow = workflowOf({ jobs: { a: definition }, ...settings });
  return { workflow, job: workflow.jobs[0] };
}

describe('a called file', () => {
  test.for([
    ['.github/workflows/ci.yml', './.github/workflows/b.yml', '.github/workflows/b.yml'],
    ['.github/workflows/ci.yml', '$/.github/workflows/b.yml', '.github/workflows/b.yml'],
    [
      'o/r/.github/workflows/a.yml@release/1',
      './.github/workflows/b.yml',
      'o/r/.github/workflows/b.yml@release/1',
    ],
    ['o/r/.github/workflows/a.yml@v1', 'p/q/.github/workflows/b.yml@v2', 'p/q/.github/workflows/b.yml@v2'],
  ])('from %s, %s is %s', ([caller, uses, key]) => {
    expect(calledFile(caller, link({ uses }).job)).toBe(key);
  });

  test('is loaded with all that it calls', () => {
    const files = { 'b.yml': reusable({ x: call('c') }), 'c.yml': reusable({ x: job() }) };
    expect([...load({ one: call('b'), two: call('c') }, files).keys()]).toEqual(['b.yml', 'c.yml']);
  });

  test.for([
    [{}, 'job "a" calls b.yml, which was not found'],
    [{ 'b.yml': yamlOf() }, 'which has no "on: workflow_call"'],
    [
      { 'b.yml': reusable({ x: call('c') }), 'c.yml': reusable({ x: call('b') }) },
      'cycle: ci.yml -> b.yml -> c.yml -> b.yml',
    ],
    [{ 'b.yml': 'on: [' }, 'b.yml:1:'],
  ])('is refused when it cannot be used (%#)', ([files, message]) => {
    expect(refusal(() => load({ a: call('b') }, files))).toContain(message);
  });

  test('may be on the tenth level, but not the eleventh, by whichever path', () => {
    const fanOut = (name) => Object.fromEntries(Array.from({ length: 30 }, (_, i) => [`j${i}`, call(name)]));
    const files = Object.fromEntries(
      Array.from({ length: 10 }, (_, i) => [
        `w${i}.yml`,
        reusable(i < 9 ? fanOut(`w${i + 1}`) : { x: job() }),
      ]),
    );
    expect(load({ a: call('w1') }, files).size).toBe(9);
    expect(refusal(() => load({ a: call('w0') }, files))).toMatch(/limit of 10 levels/);
    expect(refusal(() => load({ a: call('w5'), b: call('w0') }, files))).toMatch(/limit of 10 levels/);
  });

  test('counts towards a limit of 50', () => {
    const jobs = Object.fromEntries(Array.from({ length: 51 }, (_, i) => [`j${i}`, call(`w${i}`)]));
    expect(refusal(() => loadCalls(workflowOf({ jobs }), () => reusable({ x: job() })))).toMatch(
      /limit of 50/,
    );
  });
});

describe('a call', () => {
  const workflow_call = {
    inputs: {
      name: { type: 'string', required: true },
      flag: { type: 'boolean' },
      count: { type: 'number' },
      ref: { type: 'string', default: '${{ github.ref }}' },
    },
    secrets: { key: { required: true }, spare: null },
    outputs: { version: { value: 'v${{ jobs.a.outputs.n }}' } },
  };
  const callee = workflowOf({ on: { workflow_call } }, 'b.yml');
  const contexts = { ...NO_CONTEXTS, github: { ref: 'main' }, matrix: { n: 3 }, strategy: {} };
  const inputs = (settings) =>
    callInputs(
      link(call('b', { with: { name: 'x' }, secrets: 'inherit', ...settings })).job,
      callee,
    )(contexts);

  test('gives typed inputs, with defaults for the rest', () => {
    expect(inputs({ with: { NAME: '${{ matrix.n }}' } })).toEqual({
      name: '3',
      flag: false,
      count: 0,
      ref: 'main',
    });
    expect(inputs({ with: { name: 'x', flag: true, count: '${{ matrix.n }}', ref: '' } })).toEqual({
      name: 'x',
      flag: true,
      count: 3,
      ref: '',
    });
  });

  test.for([
    [{ with: {} }, 'does not pass the input "name", which b.yml requires'],
    [{ with: { name: 'x', flg: true } }, 'b.yml has no input "flg". Did you mean "flag"?'],
    [{ with: { name: 'x', flag: 'true' } }, 'expected true or false, got a string'],
    [{ with: { name: 'x', count: '${{ github.ref }}' } }, 'expected a number, got a string'],
    [{ secrets: { spare: 'x' } }, 'does not pass the secret "key"'],
    [{ secrets: { key: 'x', other: 'y' } }, 'b.yml has no secret "other"'],
  ])('with %j is refused', ([settings, message]) => {
    expect(refusal(() => inputs(settings))).toContain(message);
  });

  test("takes its outputs from the callee's jobs", () => {
    const jobs = { a: { result: 'success', outputs: { n: '2' } } };
    expect(callOutputs(callee, { ...NO_CONTEXTS, jobs })).toEqual({ version: 'v2' });
  });
});

describe('the secrets of a job', () => {
  const using = (run, settings) => link(job({ steps: [{ run }] }), settings);

  test('are those that it or its workflow names, and not those of other jobs', () => {
    const workflow = workflowOf({
      env: { A: '${{ secrets.a }}' },
      jobs: {
        a: job({
          container: { image: 'i', credentials: { password: "${{ secrets['B'] }}" } },
          services: { db: { image: 'i', env: { P: '${{ secrets.C }}' } } },
          outputs: { o: '${{ secrets.D }}' },
          steps: [
            { uses: './x', with: { t: 'x ${{ vars.V || SECRETS.E }}' } },
            { run: 'secrets.NOT ${{ github.secrets }}' },
          ],
        }),
        b: job({ env: { F: '${{ secrets.F }}' } }),
      },
    });
    const names = ['A', 'B', 'C', 'D', 'E'];
    expect(secretsUsed([{ workflow, job: workflow.jobs[0] }])).toEqual({ outer: names, own: names });
  });

  test.for(['toJSON(secrets)', 'secrets[matrix.name]', 'join(secrets.*)'])(
    'are all of them with %s',
    (expression) => {
      expect(secretsUsed([using(`\${{ ${expression} }}`)])).toEqual({ outer: 'all', own: 'all' });
    },
  );

  test('are traced back through each caller', () => {
    const mapping = link(
      call('b', { secrets: { token: '${{ secrets.NPM }}', spare: '${{ secrets.AWS }}' } }),
    );
    const inherit = link(call('b', { secrets: 'inherit' }));
    expect(secretsUsed([inherit, mapping, inherit, using('${{ secrets.token }}')])).toEqual({
      outer: ['NPM'],
      own: ['TOKEN'],
    });
    expect(secretsUsed([mapping, using('${{ toJSON(secrets) }}')]).outer).toEqual(['AWS', 'NPM']);
    expect(secretsUsed([link(call('b')), inherit, using('${{ toJSON(secrets) }}')]).outer).toEqual([]);
  });

  test('reach a callee only by inherit or by name', () => {
    const passed = (secrets) =>
      passedSecrets(link(call('b', { secrets })).job, { secrets: { A: '1', B: '2' } });
    expect(passed('inherit')).toEqual({ A: '1', B: '2' });
    expect(passed({ key: '${{ secrets.a }}', unset: '${{ secrets.C }}' })).toEqual({ key: '1' });
    expect(passed(undefined)).toEqual({});
  });
});

describe('permissions', () => {
  const granted = (...chain) =>
    Object.fromEntries(Object.entries(jobPermissions(chain)).filter(([, level]) => level !== 'none'));

  test('are the restricted default when nothing declares any', () => {
    expect(granted(link(job()))).toEqual({ contents: 'read', packages: 'read', metadata: 'read' });
  });

  test("of a job replace its workflow's", () => {
    const chain = link(job({ permissions: { 'id-token': 'write' } }), { permissions: 'write-all' });
    expect(granted(chain)).toEqual({ 'id-token': 'write', metadata: 'read' });
  });

  test('include an ID token with write-all but not with read-all', () => {
    expect(jobPermissions([link(job({ permissions: 'write-all' }))])).toMatchObject({
      'id-token': 'write',
      models: 'read',
    });
    expect(jobPermissions([link(job({ permissions: 'read-all' }))])).toMatchObject({
      'id-token': 'none',
      issues: 'read',
    });
  });

  test('pass to a callee, which can only narrow them', () => {
    const caller = link(call('b', { permissions: { contents: 'write', issues: 'read' } }));
    expect(granted(caller, link(job()))).toEqual({ contents: 'write', issues: 'read', metadata: 'read' });
    expect(granted(caller, link(job({ permissions: { contents: 'read' } })))).toEqual({
      contents: 'read',
      metadata: 'read',
    });
    expect(granted(link(call('b')), link(job({ permissions: 'write-all' })))).toEqual(granted(link(job())));
  });

  test('that a caller declares must cover what any job below it asks for', () => {
    const files = {
      'b.yml': reusable({ x: call('c') }),
      'c.yml': reusable({ deploy: job({ permissions: { 'id-token': 'write' } }) }),
    };
    expect(refusal(() => load({ a: call('b') }, files, { permissions: 'read-all' }))).toMatch(
      /^c\.yml:.*job "deploy" asks for "id-token: write", which job "a" of ci\.yml does not grant/,
    );
    expect(load({ a: call('b') }, files, { permissions: 'write-all' }).size).toBe(2);
  });
});
