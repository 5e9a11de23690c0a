import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { CI, isAlive, OLD_NODE, ROOT, sandbox, workflow } from './sandbox.ts';

const jobsOf = (stdout: string) => JSON.parse(stdout).runs.flatMap((run: { jobs: unknown[] }) => run.jobs);

test('the example runs to success, prints prefixed lines and leaves nothing behind', async () => {
  const box = sandbox({ 'examples/matrix.yml': readFileSync(join(ROOT, 'examples/matrix.yml')) });
  const { code, stdout, stderr } = await box.waggle(['run', '-W', 'examples/matrix.yml']);

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^Running on this machine\n/);
  expect(stdout).toMatch(/^\[forage \(heather\)\] +Bringing back heather nectar$/m);
  expect(stdout).toContain(`Foraging at ${box.git('rev-parse --short HEAD')} ended in success`);
  expect(stdout).toMatch(/^Honey: success in .*\n( {2}✓ .*\ds\n){5}$/m);
  expect(stdout).not.toContain('\x1b');
  expect(readdirSync(box.tmp)).toEqual([]);
});

test('--json gives each job its id, times, result and reason, and a failed run exits with 1', async () => {
  const source = workflow(`
  read:
    runs-on: [self-hosted, ${process.arch}]
    strategy: { matrix: { file: [edited.txt, large.bin, left-out] } }
    outputs: { bytes: '\${{ steps.count.outputs.bytes }}' }
    steps:
      - uses: actions/checkout@v5
      - id: count
        run: |
          test ! -e ignored.log
          echo "bytes=$(($(wc -c < \${{ matrix.file }})))" >> "$GITHUB_OUTPUT"
  windows: { runs-on: windows-latest, steps: [run: echo] }
  fail: { name: Fails, runs-on: ubuntu-22.04, steps: [uses: actions/checkout@v5, run: sh notes.sh, run: exit 3] }`);
  const box = sandbox({
    [CI]: `\ufeff${source.replaceAll('\n', '\r\n')}`,
    'edited.txt': '',
    '.gitignore': '*.log',
    'notes.sh':
      'echo "::warning file=edited.txt,line=2,col=3::careful"; echo "# Counted" > "$GITHUB_STEP_SUMMARY"',
  });
  // Too large for one part of a snapshot.
  box.write({ 'edited.txt': 'four', 'ignored.log': '', 'large.bin': randomBytes(8_500_000) });
  const { code, stdout, stderr } = await box.waggle([
    'run',
    '--json',
    '--matrix',
    'file=edited.txt',
    '--matrix',
    'file=large.bin',
  ]);

  const read = (file: string, bytes: string) => ({
    key: 'read',
    name: `read (${file})`,
    matrix: { file },
    conclusion: 'success',
    outputs: { bytes },
  });
  expect(JSON.parse(stdout)).toMatchObject({
    notRun: [],
    runs: [
      {
        workflow: 'CI',
        conclusion: 'failure',
        jobs: [
          read('edited.txt', '4'),
          read('large.bin', '8500000'),
          {
            key: 'windows',
            name: 'windows',
            matrix: null,
            conclusion: 'skipped',
            outputs: {},
            reason: expect.stringContaining('windows-latest'),
            startedAt: null,
            failedStep: null,
          },
          {
            key: 'fail',
            name: 'Fails',
            matrix: null,
            conclusion: 'failure',
            outputs: {},
            reason: 'step "Run exit 3" exited with code 3',
            failedStep: 'Run exit 3',
            summary: '# Counted\n',
          },
        ],
      },
    ],
  });
  const [{ id, jobs }] = JSON.parse(stdout).runs;
  expect(jobs[0].id).toBe(`${id}-1-0`);
  expect(jobs[0].durationMs).toBe(jobs[0].endedAt - jobs[0].startedAt);
  expect(code).toBe(1);
  expect(stderr).toContain('\nSummary of Fails\n  │ # Counted\n\nedited.txt:2:3: warning: careful [Fails]\n');
  expect(stderr).toMatch(/\[windows\] – skipped: .*windows-latest/);
});

test('inputs, secrets, variables, the payload, history and a remote workflow all reach the jobs', async () => {
  const box = sandbox({});
  box.commit({
    [CI]: workflow(
      `
  show:
    runs-on: ubuntu-latest
    steps:
      - { uses: actions/checkout@v5, with: { fetch-depth: 0 } }
      - run: |
          test '\${{ secrets.A }} \${{ secrets.B }}' = "$(echo from-file from-env)"
          echo "got \${{ inputs.size }} \${{ vars.V }} \${{ github.event.extra }} \${{ secrets.A }} $(git rev-list --count HEAD)"
  call: { needs: show, uses: acme/shared/.github/workflows/greet.yml@main }
  other: { runs-on: ubuntu-latest, steps: [run: exit 1] }`,
      '{ workflow_dispatch: { inputs: { size: { type: number } } } }',
    ),
  });
  const shared = join(box.base, 'host/acme/shared');
  mkdirSync(shared, { recursive: true });
  box.git('init --initial-branch=main', shared);
  box.commit(
    {
      '.github/workflows/greet.yml': workflow(
        '  greet: { runs-on: ubuntu-latest, steps: [run: echo] }',
        'workflow_call',
      ),
    },
    shared,
  );
  box.write(
    { 'secrets.env': '\ufeffA=from-file\r\nB=overridden\r\n', 'payload.json': '{"extra":"more"}' },
    box.base,
  );

  const flags =
    '--json --job call --event workflow_dispatch --input size=3 --var V=v --secret-file secrets.env --secret B --payload payload.json';
  const { code, stdout, stderr } = await box.waggle(['run', '-C', 'my repo', ...flags.split(' ')], {
    cwd: box.base,
    env: { B: 'from-env' },
  });

  expect(stderr).toMatch(/^\[show\] +got 3 v more \*\*\* 2$/m);
  expect(stderr).not.toContain('from-file');
  expect(jobsOf(stdout)).toMatchObject([{ key: 'show' }, { key: 'call/greet', conclusion: 'success' }]);
  expect(code).toBe(0);
});

const sleeper = (cleanUp: string) =>
  workflow(`
  sleep:
    runs-on: ubuntu-latest
    steps:
      - run: echo "sleeping as $$"; exec sleep 600
      - if: always()
        run: ${cleanUp}`);

test('Ctrl-C cancels the run, lets it clean up, and exits with 1, also through the launcher', async () => {
  const box = sandbox({ [CI]: sleeper('echo "cleaned $((1 + 1))"') });
  const run = box.start(['run', '--json'], { command: OLD_NODE });
  const [, pid] = await run.printed(/sleeping as (\d+)/);
  run.child.kill('SIGINT');
  const { code, stdout, stderr } = await run.ended;

  expect(code).toBe(1);
  expect(JSON.parse(stdout).runs).toMatchObject([
    { conclusion: 'cancelled', jobs: [{ conclusion: 'cancelled' }] },
  ]);
  expect(stderr).toContain('cleaned 2');
  expect(isAlive(Number(pid))).toBe(false);
  expect(readdirSync(box.tmp)).toEqual([]);
});

test('a second Ctrl-C kills a clean-up that hangs', async () => {
  const box = sandbox({ [CI]: sleeper(`trap '' INT TERM; echo "hanging as $$"; sleep 600`) });
  const run = box.start(['run']);
  await run.printed(/sleeping as \d+/);
  run.child.kill('SIGINT');
  const [, pid] = await run.printed(/hanging as (\d+)/);
  // Signals that come close together count as one.
  await until(() => run.output.stdout.includes('Forcing it') || !run.child.kill('SIGINT'));

  expect((await run.ended).code).toBe(1);
  expect(isAlive(Number(pid))).toBe(false);
  expect(readdirSync(box.tmp)).toEqual([]);
});
