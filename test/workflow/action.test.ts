import { expect, test } from 'vitest';
import {
  evaluateCondition,
  evaluateString,
  evaluateStringList,
  evaluateStringMap,
} from '../../workflow/expressions/evaluate.ts';
import { parseAction } from '../../workflow/parse/action.ts';
import { refusal } from './fixtures.ts';

const parse = (source) => parseAction('action.yml', source);
const FAILED = { contexts: {}, status: { success: false, failure: true, cancelled: false } };

test('a Node action needs no name or description, and its defaults are templates', () => {
  const action = parse(`
inputs:
  token: { default: '\${{ github.token }}', required: true }
  old: { deprecationMessage: Use token }
runs: { using: node24, main: main.js }`);
  expect(action).toMatchObject({ kind: 'node', using: 'node24', main: 'main.js', pre: undefined });
  expect(evaluateString(action.inputs[0].default, { contexts: { github: { token: 't' } } })).toBe('t');
  expect(action.inputs[1].deprecationMessage).toBe('Use token');
});

test('a hook runs after a failure unless its own condition asks for success', () => {
  const runs = (condition) =>
    evaluateCondition(parse(`runs: { using: node20, main: m, post: p, ${condition} }`).post.if, FAILED);
  expect(runs('')).toBe(true);
  expect(runs('post-if: 1 == 1')).toBe(true);
  expect(runs('post-if: success()')).toBe(false);
});

test('a composite action has steps and outputs', () => {
  const action = parse(`
outputs:
  n: { value: '\${{ steps.s.outputs.n }}' }
  unset: { description: never }
runs:
  using: composite
  steps:
    - { id: s, run: x, shell: '\${{ inputs.shell }}' }
    - { uses: ./inner, if: failure() }`);
  expect(action.steps.map(({ kind }) => kind)).toEqual(['run', 'uses']);
  const contexts = { steps: { s: { outputs: { n: '1' } } } };
  expect(evaluateStringMap(action.outputs, { contexts })).toEqual({ n: '1', unset: '' });
});

test('a Docker action has an image, arguments and hooks', () => {
  const action = parse(
    `runs: { using: docker, image: Dockerfile, args: ['\${{ inputs.a }}', 2], post-entrypoint: end.sh }`,
  );
  expect(action).toMatchObject({ kind: 'docker', image: 'Dockerfile', post: { entry: 'end.sh' } });
  expect(evaluateStringList(action.args, { contexts: { inputs: { a: 'x' } } })).toEqual(['x', '2']);
});

test.for([
  ['name: x', /has no "runs"/],
  ['runs: { using: python, main: m }', /"using: python" is not one of/],
  ['runs: { using: node24, post: p }', /"runs" has no "main"/],
  ['runs: { using: composite, steps: [run: x] }', /has no "shell"/],
  ['runs: { using: composite, steps: [{ run: "${{ secrets.A }}", shell: sh }] }', /"secrets" cannot be used/],
])('%s is refused', ([source, message]) => {
  expect(refusal(() => parse(source))).toMatch(message);
});
