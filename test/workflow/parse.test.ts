import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../workflow/core/limits.ts';
import { WorkflowError } from '../../workflow/core/problem.ts';
import { evaluateString } from '../../workflow/expressions/evaluate.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { parseUses } from '../../workflow/parse/uses.ts';
import { chooser, job, refusal, workflowOf, yamlOf } from './fixtures.ts';

const HEAD = 'on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n';
const refused = (source) => refusal(() => parseWorkflow('ci.yml', source));

describe('a valid file', () => {
  test('keeps its jobs in order, with needs spelled as the keys are', () => {
    const { jobs } = workflowOf({ jobs: { test: job({ needs: ['BUILD', 'build'] }), Build: job() } });
    expect(jobs.map(({ key, needs }) => [key, needs])).toEqual([
      ['test', ['Build']],
      ['Build', []],
    ]);
  });

  test.for([
    [
      'a | block',
      '|\n          cat <<E\n            ${{ github.sha }}\n          E\n',
      'cat <<E\n  abc\nE\n',
    ],
    ['a > block', '>-\n          echo\n          ${{ github.sha }}\n', 'echo abc'],
    ['quotes over two lines', '"echo \\"${{ github.sha }}\\"\n          {x}"\n', 'echo "abc" {x}'],
  ])('reads an expression in %s as YAML says', ([, written, script]) => {
    const [{ steps }] = parseWorkflow('ci.yml', `${HEAD}      - run: ${written}`).jobs;
    expect(evaluateString(steps[0].run, { contexts: { github: { sha: 'abc' } } })).toBe(script);
  });

  test('means the same with a byte-order mark and CRLF', () => {
    const clean = `${HEAD}      - run: |\n          a\n          b \${{ github.sha }}\n`;
    expect(parseWorkflow('ci.yml', `\uFEFF${clean.replaceAll('\n', '\r\n')}`)).toEqual(
      parseWorkflow('ci.yml', clean),
    );
  });

  test('may reuse a value through the nearest earlier anchor', () => {
    const source = `${HEAD}      - &s { run: one }\n      - *s\n      - &s { run: two }\n      - *s\n`;
    expect(parseWorkflow('ci.yml', source).jobs[0].steps.map(({ run }) => run.value)).toEqual([
      'one',
      'one',
      'two',
      'two',
    ]);
  });

  test('keeps "on" a key under a YAML 1.1 directive', () => {
    expect([...parseWorkflow('ci.yml', `%YAML 1.1\n---\n${HEAD}      - run: x\n`).on.keys()]).toEqual([
      'push',
    ]);
  });

  test('names steps without an id as GitHub does', () => {
    const steps = [
      { run: 'a' },
      { run: 'b', id: 'b' },
      { run: 'c' },
      { uses: 'actions/checkout@v4' },
      { uses: './x' },
    ];
    expect(workflowOf({ jobs: { a: job({ steps }) } }).jobs[0].steps.map((step) => step.contextName)).toEqual(
      ['__run', 'b', '__run_2', '__actions_checkout', '__self'],
    );
  });
});

describe('a mistake is refused with its place and cause', () => {
  test.for([
    ['broken YAML', 'on: push\njobs: [\n', /^ci\.yml:3:1: not valid YAML/],
    ['a tab', 'on: push\njobs:\n\ta: 1\n', /^ci\.yml:3:1: not valid YAML: Tabs/],
    ['an empty file', '# nothing\n', /^ci\.yml:1:1: the file is empty$/],
    ['two documents', `${HEAD}      - run: x\n---\na: 1\n`, /^ci\.yml:7:1: .*more than one YAML document/],
    ['an unknown key', `${HEAD}      - run: x\n        shel: sh\n`, /^ci\.yml:7:9: "shel" is not a key/],
    ['a repeated key', `${HEAD}      - run: x\n        run: y\n`, /^ci\.yml:7:9: 'run' is already defined/],
    ['an unknown context', `${HEAD}      - run: "a \${{ gihub.sha }}"\n`, /^ci\.yml:6:17: .*"gihub"/],
    [
      'one in a block',
      `${HEAD}      - run: |\n          a\n          b \${{ gihub }}\n`,
      /^ci\.yml:8:13: .*"gihub"/,
    ],
    [
      'a secret in a condition',
      `${HEAD}      - run: x\n        if: secrets.A\n`,
      /^ci\.yml:7:13: .*"secrets"/,
    ],
    ['an unquoted !', `${HEAD}      - run: x\n        if: !cancelled()\n`, /^ci\.yml:7:13: .*in quotes/],
    ['an unquoted *', 'on:\n  push:\n    paths:\n      - *.js\n', /^ci\.yml:4:9: .*Quote a value/],
    ['braces without $', `${HEAD}      - run: {{ github.sha }}\n`, /^ci\.yml:6:15: .*starts with \$\{\{/],
    ['a merge key', `${HEAD}      - &s { run: x }\n      - <<: *s\n`, /^ci\.yml:7:9: .*merge keys/],
    [
      'a repeated step id',
      `${HEAD}      - { run: x, id: a }\n      - { run: x, id: A }\n`,
      /^ci\.yml:7:23: .*id "A"/,
    ],
    ['no "on"', 'jobs:\n  a: { runs-on: x, steps: [run: x] }\n', /has no "on"/],
    ['no jobs', 'on: push\njobs: {}\n', /^ci\.yml:2:7: the workflow has no jobs/],
    ['no steps', 'on: push\njobs:\n  a: { runs-on: x }\n', /job "a" has no steps/],
    ['a bad job key', yamlOf({ jobs: { '1st': job() } }), /"1st" is not a valid job key/],
    ['a misspelled event', yamlOf({ on: ['pull-request'] }), /Did you mean "pull_request"\?/],
    ['a misspelled filter', yamlOf({ on: { push: { branch: 'main' } } }), /Did you mean "branches"\?/],
    [
      'both forms of a filter',
      yamlOf({ on: { push: { paths: 'a', 'paths-ignore': 'b' } } }),
      /cannot have both/,
    ],
    [
      'a broken pattern',
      yamlOf({ on: { push: { tags: ['v[0-9'] } } }),
      /the pattern "v\[0-9" has a \[ without/,
    ],
    ['a broken cron', yamlOf({ on: { schedule: [{ cron: '61 * * * *' }] } }), /not a cron expression/],
    [
      'an empty matrix key',
      yamlOf({ jobs: { a: job({ strategy: { matrix: { os: [] } } }) } }),
      /"os" has no values/,
    ],
    [
      'an action as a job',
      yamlOf({ jobs: { a: { uses: 'actions/checkout@v4' } } }),
      /is not a workflow file/,
    ],
  ])('%s', ([, source, message]) => {
    expect(refused(source)).toMatch(message);
  });

  test('an unknown need, with the job that was probably meant', () => {
    const source = `${HEAD.replace('a:', 'build:')}      - run: x\n  test:\n    needs: biuld\n    runs-on: x\n    steps: [run: x]\n`;
    expect(refused(source)).toBe(
      'ci.yml:8:12: job "test" needs "biuld", which does not exist. Did you mean "build"?',
    );
  });

  test('a cycle of needs, with the jobs on it', () => {
    const jobs = { a: job({ needs: 'b' }), b: job({ needs: 'c' }), c: job({ needs: 'b' }) };
    expect(refused(yamlOf({ jobs }))).toMatch(/cycle: b -> c -> b$/);
  });

  test('mistakes in several jobs, all at once', () => {
    const jobs = { a: job({ needs: 'x' }), b: job({ steps: [{ uses: 'nope' }] }) };
    expect(refused(yamlOf({ jobs })).split('\n')).toHaveLength(2);
  });

  test('no damage to a file gives any other kind of error', () => {
    const original = yamlOf({
      on: {
        push: { branches: ['main'] },
        workflow_dispatch: { inputs: { n: { type: 'number' } } },
        workflow_call: null,
      },
      permissions: { contents: 'read' },
      jobs: {
        a: job({ if: 'always()', strategy: { matrix: { os: ['a'] } }, environment: '${{ vars.E }}' }),
        b: { needs: 'a', uses: './.github/workflows/b.yml', with: { x: 'a ${{ needs.a.outputs.x }}' } },
      },
    });
    const choose = chooser(1);
    const debris = [
      ...'[]{}:,-?*&!|>#\'"\n\t ~\0',
      '${{',
      '}}',
      '${{ insert }}',
      '__proto__',
      'constructor',
      '- ',
      '? ',
      '',
    ];
    const others = [];
    for (let round = 0; round < 1500; round++) {
      const at = choose.below(original.length);
      const source = original.slice(0, at) + choose.one(debris) + original.slice(at + choose.below(12));
      try {
        parseWorkflow('ci.yml', source);
      } catch (error) {
        if (!(error instanceof WorkflowError)) others.push({ source, error });
      }
    }
    expect(others).toEqual([]);
  });
});

describe('a hostile file is refused with the limit named', () => {
  const bomb = (leaf, levels) =>
    Array.from(
      { length: levels },
      (_, i) => `k${i}: &k${i} [${Array(9).fill(i ? `*k${i - 1}` : leaf)}]`,
    ).join('\n');

  test.for([
    ['too large', `#${'x'.repeat(LIMITS.fileCharacters)}`, /limit of 512 KiB/],
    ['an alias bomb', bomb('x', 12), /aliases expanded.*limit of 50000 values/],
    ['a bomb of long strings', bomb('x'.repeat(10_000), 4), /aliases expanded.*limit/],
    ['an alias inside its anchor', 'a: &a [*a]', /contains itself/],
    ['deep brackets', `a: ${'['.repeat(200_000)}`, /deeper than the limit of 50/],
    ['deep lists', `${'- '.repeat(200_000)}x`, /deeper than the limit of 50/],
    [
      'depth through aliases',
      Array.from({ length: 60 }, (_, i) => `k${i}: &k${i} [${i ? `*k${i - 1}` : 1}]`).join('\n'),
      /limit of 50 levels/,
    ],
    ['endless items', `a: [${'1,'.repeat(200_000)}]`, /limit of \d+ YAML tokens/],
    ['an endless expression', `${HEAD}      - run: ${'${{ 1 }}'.repeat(5000)}`, /limit of 21000/],
    ['a bomb of expressions', bomb(`'${'${{ 1 }}'.repeat(100)}'`, 3), /limit of 20000 expressions/],
    [
      'a deep expression',
      `${HEAD}      - run: x\n        if: ${'('.repeat(5000)}1${')'.repeat(5000)}`,
      /depth 50/,
    ],
  ])('%s', ([, source, message]) => {
    expect(refused(source)).toMatch(message);
  });
});

describe('uses', () => {
  const at = { file: 'ci.yml', line: 1, column: 1 };

  test.for([
    ['actions/checkout@v4', { kind: 'remote', owner: 'actions', repo: 'checkout', path: '', ref: 'v4' }],
    ['o/.github/a/b@feature/x', { kind: 'remote', repo: '.github', path: 'a/b', ref: 'feature/x' }],
    ['./', { kind: 'local', path: '' }],
    ['./.github/actions/x/', { kind: 'local', path: '.github/actions/x' }],
    ['$/tools/x', { kind: 'self', path: 'tools/x' }],
    ['docker://ghcr.io/o/i:1', { kind: 'docker', image: 'ghcr.io/o/i:1' }],
  ])('%s is understood', ([text, parts]) => {
    expect(parseUses(text, at)).toMatchObject(parts);
  });

  test.for([
    'actions/checkout',
    'checkout@v4',
    'o/r@',
    'o/r@a@b',
    'o/r@--upload-pack=x',
    'o/r@a..b',
    'o/r/../x@v1',
    '../r@v1',
    '-o/r@v1',
    '$/../x',
    '$/x@v1',
    'docker://',
    'docker://--privileged',
    'https://example.com/o/r@v1',
  ])('%s is refused', (text) => {
    expect(refusal(() => parseUses(text, at))).toContain(`"uses: ${text}"`);
  });
});
