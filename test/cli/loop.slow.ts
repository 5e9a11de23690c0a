/** Fixing a workflow on this machine: kept folders, `logs`, `rerun` and `--watch`. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { CI, ECHO, sandbox, workflow } from './sandbox.ts';

const SECRET = 'hunter2-hunter2';
const jobsOf = (stdout) => JSON.parse(stdout).runs.flatMap((run) => run.jobs);
const FAILS = workflow('  fail: { runs-on: ubuntu-latest, steps: [run: exit 1] }');

/** Speaks the artifact service's protocol, as GitHub's actions do. With `upload`, it stores the text. */
const ARTIFACT_ACTION = {
  'artifact/action.yml': 'inputs: { upload: {} }\nruns: { using: node24, main: main.mjs }',
  'artifact/main.mjs': `
    const { ACTIONS_RESULTS_URL: url, ACTIONS_RUNTIME_TOKEN: token, INPUT_UPLOAD: body } = process.env;
    const call = (method, fields) =>
      fetch(url + 'twirp/github.actions.results.api.v1.ArtifactService/' + method, {
        method: 'POST',
        headers: { authorization: 'Bearer ' + token },
        body: JSON.stringify({ name: 'built', ...fields }),
      }).then((reply) => reply.json());
    if (body) {
      await fetch((await call('CreateArtifact')).signed_upload_url, { method: 'PUT', body });
      await call('FinalizeArtifact', { size: body.length });
    } else console.log('got', await (await fetch((await call('GetSignedArtifactURL')).signed_url)).text());`,
};

test('after a failure, the folder and logs are there, and a rerun tries the fix on the failed jobs alone', async () => {
  const box = sandbox({});
  const ran = join(box.base, 'ran');
  box.commit({
    ...ARTIFACT_ACTION,
    'src/verdict': 'bad',
    '.github/workflows/other.yml': workflow(
      `  other: { runs-on: ubuntu-latest, steps: [run: echo other >> ${ran}] }`,
    ),
    [CI]: workflow(`
  build:
    runs-on: ubuntu-latest
    outputs: { version: '\${{ steps.v.outputs.version }}' }
    steps:
      - uses: actions/checkout@v5
      - { uses: ./artifact, with: { upload: the-binary } }
      - { id: v, run: 'echo build >> ${ran}; echo version=7 >> "$GITHUB_OUTPUT"' }
  test:
    needs: build
    runs-on: ubuntu-latest
    strategy: { fail-fast: false, matrix: { n: [1, 2] } }
    steps:
      - { uses: actions/checkout@v5, with: { persist-credentials: true, token: '\${{ secrets.KEY }}' } }
      - uses: ./artifact
      - run: echo "test \${{ matrix.n }}" >> ${ran}; echo left > left; echo '\${{ secrets.KEY }}' > "$RUNNER_TEMP/login"
      - name: Check
        run: |
          echo "version \${{ needs.build.outputs.version }} $MODE \${{ secrets.KEY }}"
          test \${{ matrix.n }} = 1 || grep \${WANT:-good} src/verdict
  ship: { needs: test, runs-on: ubuntu-latest, steps: [run: echo ship >> ${ran}] }`),
  });
  const taken = () => {
    const lines = readFileSync(ran, 'utf8').trim().split('\n').sort();
    writeFileSync(ran, '');
    return lines;
  };

  const first = await box.waggle(['run', '--json', '--secret', `KEY=${SECRET}`, '--env', 'MODE=fast']);
  expect(taken()).toEqual(['build', 'other', 'test 1', 'test 2']);
  const failed = jobsOf(first.stdout).find(({ conclusion }) => conclusion === 'failure');
  expect(failed).toMatchObject({ name: 'test (2)', failedStep: 'Check' });
  expect(first.stderr).toContain(`  CI / test (2): ${failed.folder}\n`);
  expect(readFileSync(join(failed.folder, 'left'), 'utf8')).toBe('left\n');
  const header = Buffer.from(`x-access-token:${SECRET}`).toString('base64');
  expect(() => execFileSync('grep', ['-rlF', '-e', SECRET, '-e', header, box.tmp, box.home])).toThrow(
    expect.objectContaining({ status: 1 }),
  );

  // Both work from any folder of the repository, and although a server is configured.
  const elsewhere = { cwd: join(box.repo, 'src'), env: { WAGGLE_URL: 'http://127.0.0.1:1' } };
  const [failures, all, raw, noSecret] = await Promise.all([
    box.waggle(['logs', '--failed'], elsewhere),
    box.waggle(['logs', '--json']),
    box.waggle(['logs', failed.id, '--raw']),
    box.waggle(['rerun', '--failed'], { env: { KEY: 'the-real-one' } }),
  ]);
  expect(failures.stdout).toMatch(/^CI \/ test \(2\) \S+\n▸ Check\n(.*\n)* {2}version 7 fast \*\*\*\n/);
  expect(failures.stdout).not.toContain('test (1)');
  expect(new Set(all.stdout.match(/"job":"[^"]+"/g)).size).toBe(4);
  expect(raw.stdout).toContain('\ngot the-binary\n');
  expect(noSecret).toMatchObject({ code: 2, stderr: expect.stringContaining('--secret KEY=VALUE') });

  // No file has changed, so what `build` made still stands.
  const second = await box.waggle(
    ['rerun', '--failed', '--json', '--env', 'WANT=bad', '--secret', `KEY=${SECRET}`],
    elsewhere,
  );
  expect(second.code, second.stderr).toBe(0);
  expect(taken()).toEqual(['ship', 'test 2']);
  expect(second.stderr).toMatch(/\[test \(2\)\] +got the-binary\n(.*\n)*.*version 7 fast/);
  expect(jobsOf(second.stdout).map(({ reused }) => reused)).toEqual([true, true, false, false]);
  expect(second.stderr).toContain('This result includes 2 jobs from an earlier run');
  expect(readdirSync(box.tmp)).toEqual([]);

  expect((await box.waggle(['rerun', '--failed'])).stderr).toContain('no job of the last run failed');
  box.write({ 'src/verdict': 'worse' });
  await box.waggle(['rerun', '--secret', `KEY=${SECRET}`]);
  expect(taken()).toEqual(['build', 'other', 'test 1', 'test 2']);

  // This fix is in the code, so the artifact is built again.
  box.write({ 'src/verdict': 'bad' });
  await box.waggle(['rerun', '--failed', '--secret', `KEY=${SECRET}`]);
  expect(taken()).toEqual(['build', 'ship', 'test 1', 'test 2']);
  expect(readdirSync(join(box.home, '.cache/waggle/runs'))).toHaveLength(1);
});

test("a kept folder outlasts runs at the same time and other repositories' runs, but not a week", async () => {
  const box = sandbox({ [CI]: FAILS });
  const gate = join(box.base, 'gate');
  box.write({
    'slow.yml': workflow(
      `  slow: { runs-on: ubuntu-latest, steps: [run: 'echo "waits $((1+1))"; until test -e ${gate}; do sleep 0.1; done'] }`,
    ),
  });
  const other = join(box.base, 'other');
  mkdirSync(other);
  box.git('init --initial-branch=main', other);
  box.commit({ [CI]: ECHO }, other);

  const slow = box.start(['run', '-W', 'slow.yml']);
  await slow.printed(/waits 2/);
  const fail = async () => jobsOf((await box.waggle(['run', '--json'])).stdout)[0].folder;
  const folder = await fail();
  // The next run replaces it, at the same path, which caches rely on.
  writeFileSync(join(folder, 'mark'), '');
  expect(await fail()).toBe(folder);
  expect(existsSync(join(folder, 'mark'))).toBe(false);
  writeFileSync(gate, '');
  expect((await slow.ended).code).toBe(0);
  await box.waggle(['run'], { cwd: other });
  expect(existsSync(folder)).toBe(true);

  const records = join(box.home, '.cache/waggle/runs');
  for (const name of readdirSync(records)) utimesSync(join(records, name), 0, 0);
  await box.waggle(['run'], { cwd: other });
  expect(readdirSync(box.tmp)).toEqual([]);
  expect(readdirSync(records)).toHaveLength(1);
});

test('--watch loses no change that comes during a run, and outlasts a broken workflow', async () => {
  const box = sandbox({ word: 'one' });
  const gate = join(box.base, 'gate');
  const source = workflow(`
  say:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: echo "said $(cat word)"; until test -e ${gate}; do sleep 0.1; done`);
  box.commit({ [CI]: source });
  const run = box.start(['run', '--watch']);
  const idle = (times) => until(() => run.output.stdout.split('Watching for changes').length > times);

  await run.printed(/said one/);
  box.write({ word: 'two' });
  writeFileSync(gate, '');
  await run.printed(/Changed: word\n(.*\n)*.*said two/);
  await idle(2);
  box.write({ [CI]: 'on: push\njobz: {}' });
  await idle(3);
  expect(run.output.stderr).toContain(`${CI}:2:1:`);
  box.write({ [CI]: source });
  await idle(4);
  run.child.kill('SIGINT');

  const { code, stdout } = await run.ended;
  expect(code).toBe(0);
  expect(stdout.match(/said (one|two)/g)).toEqual(['said one', 'said two', 'said two']);
  expect(readdirSync(box.tmp)).toEqual([]);
});
