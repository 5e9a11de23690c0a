import { describe, expect, test } from 'vitest';
import { Batch } from '../../workflow/expressions/batch.ts';
import {
  evaluateBoolean,
  evaluateCondition,
  evaluateNumber,
  evaluateString,
  evaluateStringMap,
} from '../../workflow/expressions/evaluate.ts';
import { chooser, job, refusal, workflowOf } from './fixtures.ts';

const step = (settings) =>
  workflowOf({ jobs: { a: job({ steps: [{ run: 'x', ...settings }] }) } }).jobs[0].steps[0];
const template = (expression) => step({ run: `\${{ ${expression} }}` }).run;
const text = (expression, contexts = {}) => evaluateString(template(expression), { contexts });

describe('an expression', () => {
  const contexts = {
    github: { event: { labels: [{ name: 'bug' }, { name: 'UI' }], constructor: 'own', big: 12345678901 } },
    env: { Path: 'p' },
    matrix: null,
  };

  test.for([
    ['GITHUB.Event.LABELS[1].name', 'UI'],
    ["join(github.event.labels.*.name, '+')", 'bug+UI'],
    ["contains(github.event.labels.*.name, 'ui')", 'true'],
    ['github.event.big', '12345678901'],
    ['999999999999999', '999999999999999'],
    ['1234567890123456789', '1.23456789012346E+18'],
    ["format('{0} {1} {2}', 0.0001, -0.00001, 0.30000000000000004)", '0.0001 -1E-05 0.3'],
    ["fromJSON('-Infinity')", '-Infinity'],
    ['github.event.constructor', 'own'],
    ['github.toString', ''],
    ['github.__proto__', ''],
    ['github.event == github.event', 'true'],
    ['matrix.os', ''],
    ['steps.absent.outputs.x', ''],
    ['env.Path', 'p'],
    ['env.PATH', ''],
    ["'1' == 1 && null == 0 && 'A' == 'a'", 'true'],
    ["'' || 0 || 'last'", 'last'],
    [`toJSON(fromJSON('[0.30000000000000004, "a 1e2", 1e21]'))`, '[\n  0.3,\n  "a 1e2",\n  1E+21\n]'],
    ['toJSON(github.event.labels[0])', '{\n  "name": "bug"\n}'],
    ['fromJSON(\'{"a":[1,2.50]}\').A[1]', '2.5'],
    ["fromJSON('{a: [''x'',]}').a[0]", 'x'],
    ["case(false, fromJSON(''), true, 'second', 'neither')", 'second'],
    ["case(false, 1, 'neither')", 'neither'],
  ])('%s gives %j', ([expression, result]) => {
    expect(text(expression, contexts)).toBe(result);
  });

  test('and a number in the file become the same text', () => {
    expect(evaluateStringMap(step({ env: { A: 1e21, B: 3.1 } }).env, { contexts })).toEqual({
      A: '1E+21',
      B: '3.1',
    });
  });

  test('reads no more of a context than it names', () => {
    const github = {
      sha: 'abc',
      get event() {
        throw new Error('read');
      },
    };
    expect(text('github.sha', { github })).toBe('abc');
  });

  test('sees a context that was changed in place', () => {
    const scope = { contexts: { env: { A: '1' } } };
    const read = template('env.A');
    evaluateString(read, scope);
    scope.contexts.env.A = '2';
    expect(evaluateString(read, scope)).toBe('2');
  });

  test('does not evaluate text that came from a context', () => {
    expect(text('env.A', { env: { A: '${{ secrets.B }}' }, secrets: { B: 'leak' } })).toBe(
      '${{ secrets.B }}',
    );
  });

  test('leaves the text around it exactly as it is', () => {
    const choose = chooser(3);
    const pieces = [
      "'",
      "''",
      '"',
      '{',
      '}',
      '}}',
      '{0}',
      '$ ',
      '$&',
      '\\',
      '\n',
      '  ',
      '#',
      ': ',
      'é🐝',
      '${{ env.A }}',
    ];
    const value = "it's {1} $& ";
    for (let round = 0; round < 300; round++) {
      const run = choose.several(1, 12, () => choose.one(pieces)).join('');
      expect(evaluateString(step({ run: `x${run}` }).run, { contexts: { env: { A: value } } })).toBe(
        `x${run.replaceAll('${{ env.A }}', () => value)}`,
      );
    }
  });

  test('hands hashFiles its patterns', () => {
    const scope = { contexts: {}, hashFiles: (patterns) => patterns.join('|') };
    expect(evaluateString(template("hashFiles('a', '!b')"), scope)).toBe('a|!b');
  });

  test('that fails says where, and quotes nothing of what may be a secret', () => {
    expect(refusal(() => text('fromJSON(secrets.A)', { secrets: { A: '{"k": hunter2' } }))).toBe(
      'ci.yml:6:14: cannot evaluate the expression: fromJSON was given text that stops being JSON at line 1, column 7',
    );
  });

  test.for([
    [
      'format',
      Array(6)
        .fill()
        .reduce((inner) => `format('${'{0}'.repeat(200)}', ${inner})`, "'x'"),
    ],
    ['join', 'join(fromJSON(env.LIST), env.LIST)'],
    [
      'toJSON',
      Array(40)
        .fill()
        .reduce((inner) => `toJSON(${inner})`, "'\"'"),
    ],
  ])('cannot fill the memory through %s', ([, expression]) => {
    const env = { LIST: JSON.stringify(Array(200_000).fill(0)) };
    expect(refusal(() => text(expression, { env }))).toMatch(/larger than the limit of 10 MiB/);
  });

  test('stops when its batch has done all the work it may', () => {
    const scope = {
      contexts: { env: { A: 'x'.repeat(10_000) } },
      batch: new Batch(30_000),
    };
    const compare = template("env.A == ''");
    expect([evaluateString(compare, scope), evaluateString(compare, scope)]).toEqual(['false', 'false']);
    expect(refusal(() => evaluateString(compare, scope))).toMatch(/read more data/);
  });
});

describe('a typed value', () => {
  const scope = { contexts: { vars: { TEXT: 'true', MAP: '{"B":1}' } } };

  test('of any scalar will do as a string, but a mapping will not', () => {
    expect(
      evaluateStringMap(step({ env: { A: 1.5, B: true, C: null, D: '${{ null }}' } }).env, scope),
    ).toEqual({
      A: '1.5',
      B: 'true',
      C: '',
      D: '',
    });
    expect(refusal(() => evaluateStringMap(step({ env: { A: '${{ vars }}' } }).env, scope))).toBe(
      'ci.yml:8:14: "A": expected a string, got a mapping',
    );
  });

  test('must be converted with fromJSON to be a boolean or a number', () => {
    expect(evaluateBoolean(template('fromJSON(vars.TEXT)'), scope)).toBe(true);
    expect(refusal(() => evaluateBoolean(template('vars.TEXT'), scope))).toMatch(
      /true or false, got a string.*fromJSON/,
    );
    expect(refusal(() => evaluateNumber(template('vars.TEXT'), scope))).toMatch(/a number, got a string/);
  });

  test('is unset when its expression gives null', () => {
    expect(evaluateBoolean(template('matrix.experimental'), scope)).toBeUndefined();
  });

  test('that is a mapping may come from an expression, whole, inserted or with computed keys', () => {
    const env = (written) => evaluateStringMap(step({ env: written }).env, scope);
    expect(env('${{ fromJSON(vars.MAP) }}')).toEqual({ B: '1' });
    expect(env({ '${{ insert }}': '${{ fromJSON(vars.MAP) }}', 'K_${{ vars.TEXT }}': 'v' })).toEqual({
      B: '1',
      K_true: 'v',
    });
    expect(refusal(() => env({ b: 'x', '${{ insert }}': '${{ fromJSON(vars.MAP) }}' }))).toMatch(
      /"B" is already defined/,
    );
  });
});

describe('a condition', () => {
  const STATUSES = [
    { success: true, failure: false, cancelled: false },
    { success: false, failure: true, cancelled: false },
    { success: false, failure: false, cancelled: true },
  ];

  test.for([
    [undefined, [true, false, false]],
    ['', [true, false, false]],
    [true, [true, false, false]],
    [false, [false, false, false]],
    ["'always()' != ''", [true, false, false]],
    ['always()', [true, true, true]],
    ['${{ !cancelled() }}', [true, true, false]],
    ['Failure() || cancelled()', [false, true, true]],
    // Text around an expression makes a string that is not empty, on GitHub too.
    ['${{ false }} && ${{ false }}', [true, false, false]],
  ])('%j after success, failure and cancellation gives %j', ([condition, results]) => {
    const parsed = step({ if: condition }).if;
    expect(STATUSES.map((status) => evaluateCondition(parsed, { contexts: {}, status }))).toEqual(results);
  });
});
