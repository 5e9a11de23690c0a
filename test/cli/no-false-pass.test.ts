import { expect, test } from 'vitest';
import { hasLabels, whenUnmatched } from '../../workflow/plan/labels.ts';
import { workflow } from '../cells/fixtures.ts';
import { CI, ECHO, sandbox } from './sandbox.ts';

const OFFERED = ['ubuntu-*', 'self-hosted', 'linux', 'x64'];

test.for([
  ['ubunto-latest', 'fail', 'ubuntu-latest'],
  ['ubuntu-lastest', 'fail', 'ubuntu-latest'],
  ['ubunut-24.04', 'fail', 'ubuntu-24.04'],
  ['ubuntu_latest', 'fail', 'ubuntu-latest'],
  ['ubuntu22.04', 'fail', 'ubuntu-22.04'],
  ['selfhosted', 'fail', 'self-hosted'],
  ['widnows-latest', 'fail', 'windows-latest'],
  ['acme-4vcpu-ubuntu-2404', 'fail', undefined],
  ['linux gpu', 'fail', undefined],
  ['windows-2025', 'skip', undefined],
  ['self-hosted macos arm64', 'skip', undefined],
  ['acme-4vcpu-windows-2025', 'skip', undefined],
])('a job on %s is to %s', ([labels, outcome, meant]) => {
  const found = whenUnmatched(labels.split(' '), OFFERED, 'fail');
  expect([found.outcome, /Did you mean "(.*)"/.exec(found.reason)?.[1]]).toEqual([outcome, meant]);
});

test('a wildcard stands for any ending but a misspelt "latest"', () => {
  const good = ['latest', 'latest-4-cores', 'latest8', 'test', '24.04-arm', 'slim'];
  const endings = [...good, 'lates', 'latst', 'lastest', 'latets', 'letest'];
  expect(endings.filter((ending) => hasLabels(OFFERED, [`ubuntu-${ending}`]))).toEqual(good);
  expect(hasLabels(['ubuntu-lates'], ['ubuntu-lates'])).toBe(true);
});

test('a job without a runner never passes for one that ran, in "run" as in "plan"', async () => {
  const box = sandbox({
    [CI]: workflow({
      typo: { 'runs-on': 'ubunto-latest', 'continue-on-error': true },
      windows: { 'runs-on': 'windows-latest' },
      after: { needs: 'windows' },
      both: { 'runs-on': '${{ matrix.os }}', strategy: { matrix: { os: ['ubuntu-latest', 'macos-15'] } } },
      never: { if: false, needs: 'both' },
    }),
  });
  for (const [options, code, said] of [
    ['', 1, /Did you mean "ubuntu-latest"\?.*2 jobs of 6.*--label NAME/s],
    ['-j typo -j never --label UBUNTO-*', 0, /Skipped for lack of a runner: 1 job of 4/],
    ['-j after -j both', 1, /The job "after" cannot run/],
    ['--skip-unmatched -j typo', 1, /No job can run/],
  ]) {
    const args = options.split(' ').filter(Boolean);
    for (const ended of await Promise.all(['run', 'plan'].map((command) => box.waggle([command, ...args])))) {
      expect([ended.code, ended.stdout + ended.stderr], options).toEqual([code, expect.stringMatching(said)]);
    }
  }
});

test('an event that starts no workflow is no error, unless a job was asked for', async () => {
  const box = sandbox({ [CI]: ECHO });
  const notRun = [{ file: CI, reason: 'it runs on push, not on release' }];
  const [run, plan, named] = await Promise.all(
    ['run --json', 'plan --json', 'run -j hello'].map((line) =>
      box.waggle(`${line} --event release`.split(' ')),
    ),
  );
  for (const { code, stdout, stderr } of [run, plan]) {
    expect([code, JSON.parse(stdout)]).toEqual([0, { runs: [], notRun }]);
    expect(stderr).toMatch(/No workflow matches a release event.*\nNot run: .*it runs on push/);
  }
  expect(named).toMatchObject({ code: 2, stderr: expect.stringMatching(/"hello".*it runs on push/s) });
});
