import { existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CI, ECHO, ROOT, sandbox, workflow } from './sandbox.ts';

const STEP = 'runs-on: ubuntu-latest, steps: [run: echo]';

/** Workflow files of public projects, which are not ours to commit. */
const REAL = join(ROOT, '../shared/workflows');

test("check accepts the examples and Waggle's own workflow", async () => {
  const result = await sandbox().waggle(['check', 'examples', CI], { cwd: ROOT });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('0 with errors') });
});

test('check reports every file, with line, column and cause', async () => {
  const box = sandbox();
  box.write({
    'typo.yml': workflow(`  build: { ${STEP} }\n  test: { needs: biuld, ${STEP} }`),
    'good.yml': ECHO,
    [CI]: workflow('  call: { uses: ./good.yml }'),
  });
  const { code, stdout, stderr } = await box.waggle(['check', 'typo.yml', 'good.yml', 'absent.yml', CI]);

  expect(code).toBe(2);
  expect(stdout).toContain('4 files checked: 3 with errors');
  expect(stderr).toMatch(/^typo\.yml:5:\d+: .*"biuld".*Did you mean "build"/m);
  expect(stderr).toMatch(/cannot read absent\.yml/);
  expect(stderr).toMatch(/ci\.yml:4:3: .*workflow_call/);
});

test('check only warns of slips, and of what would not run as on GitHub', async () => {
  const box = sandbox();
  box.write({ [CI]: workflow(`  a: { ${STEP} }`, '{ release: { branches: [main], types: [publish] } }') });
  expect(await box.waggle(['check'])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(
      /ci\.yml:2:\d+: warning: .*"branches"\n.*ci\.yml:2:\d+: warning: .*"published"\?\n$/,
    ),
  });
});

test('plan heeds path filters, except for a file that is named', async () => {
  const box = sandbox({
    [CI]: workflow(`  a: { strategy: { matrix: { n: [1, 2] } }, ${STEP} }\n  b: { needs: a, ${STEP} }`),
    '.github/workflows/docs.yml': workflow(`  site: { ${STEP} }`, '{ push: { paths: [docs/**] } }'),
  });
  const all = await box.waggle(['plan']);
  expect(all.stdout.split('\n')).toEqual([
    'CI (.github/workflows/ci.yml): 3 jobs',
    '  a (1)  on ubuntu-latest',
    '  a (2)  on ubuntu-latest',
    '  b      on ubuntu-latest, after a',
    '',
  ]);
  expect(all.stderr).toMatch(/Not run: .*docs\.yml: .*"paths"/);

  const named = await box.waggle(['plan', '-C', 'my repo/.github', '-W', 'workflows/docs.yml', '--json'], {
    cwd: box.base,
  });
  expect(JSON.parse(named.stdout).runs).toMatchObject([{ jobs: [{ key: 'site', state: 'planned' }] }]);
  const bare = await box.waggle(['plan', '-C', 'my repo', '-W', 'docs.yml', '--json'], { cwd: box.base });
  expect(bare.stdout).toBe(named.stdout);
});

test("check accepts public projects' workflows, and plan gives express its 20 jobs", async ({ skip }) => {
  skip(!existsSync(REAL), `${REAL} is absent`);
  const box = sandbox();
  const files = globSync(`${REAL}/**/*.{yml,yaml}`);
  expect(await box.waggle(['check', ...files])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`${files.length} files checked`),
  });

  box.write({ [CI]: readFileSync(files.find((file) => /express.*\bci\.yml$/.test(file)) ?? '') });
  const { stdout } = await box.waggle(['plan', '-W', CI, '--json']);
  expect(JSON.parse(stdout).runs[0].jobs).toHaveLength(20);
});

test('--matrix takes a number as the file spells it, and a dotted key', async () => {
  const matrix = '{ python: [3.9, 3.10], target: [{ os: a }, { os: b }] }';
  const box = sandbox({ [CI]: workflow(`  a: { strategy: { matrix: ${matrix} }, ${STEP} }`) });
  const { stdout } = await box.waggle([
    'plan',
    '--matrix',
    'python=3.10',
    '--matrix',
    'target.os=b',
    '--json',
  ]);
  expect(JSON.parse(stdout).runs[0].jobs).toMatchObject([{ matrix: { python: 3.1, target: { os: 'b' } } }]);
});

test('check follows local calls to the end, and takes remote ones on trust', async () => {
  const calls = (name: string) =>
    workflow(
      `  far: { uses: acme/lib/x.yml@v1 }\n  near: { uses: ./.github/workflows/${name} }`,
      'workflow_call',
    );
  const box = sandbox({
    [CI]: calls('b.yml'),
    '.github/workflows/b.yml': calls('c.yml'),
    '.github/workflows/c.yml': calls('b.yml'),
  });
  expect(await box.waggle(['check', `my repo/${CI}`], { cwd: box.base })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^my repo\/\.github\/workflows\/c\.yml:5:3: .* cycle/),
  });
});
