import { cpSync, readdirSync, readFileSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { team, workflow } from '../cells/fixtures.ts';
import { CI, sandbox } from '../cli/sandbox.ts';
import { startTestStack } from '../support/stack.ts';
import { jobOf } from './fixtures.ts';
import { script, toolkitAction } from './toolkit-action.ts';

test('without a server the cache outlasts the run, and the run says where its artifacts are', async () => {
  const steps = [
    script(`
      if (!(await cache.restoreCache(['deps'], 'key'))) {
        fill('deps/file', 0.01);
        await cache.saveCache(['deps'], 'key');
      }
      sum('deps/file');
      await artifact.uploadArtifact('', ['deps/file'], 'deps', { skipArchive: true });`),
  ];
  const box = sandbox({ [CI]: workflow({ a: { steps } }) });
  toolkitAction(join(box.base, 'host'));
  const runOnce = async (cwd = box.repo) => {
    const { code, stdout } = await box.waggle(['run'], { cwd });
    expect(code, stdout).toBe(0);
    const [, folder] = /artifacts of .* are in (.*)/.exec(stdout);
    return [/sum \w+/.exec(stdout)[0], readFileSync(join(folder, 'file'), 'hex')];
  };
  const first = await runOnce();
  expect(await runOnce()).toEqual(first);

  // Another repository in a folder of the same name has a cache of its own, and one left for a week loses its.
  const caches = join(box.home, '.cache/waggle/dependencies');
  const [abandoned] = readdirSync(caches);
  const namesake = join(box.base, 'elsewhere', basename(box.repo));
  cpSync(box.repo, namesake, { recursive: true });
  utimesSync(join(caches, abandoned), 0, 0);
  expect(await runOnce(namesake)).not.toEqual(first);
  expect(readdirSync(caches)).toEqual([expect.not.stringContaining(abandoned)]);
});

test('the commands list, limit and remove entries, and download artifacts under harmless names', async () => {
  await using stack = await startTestStack({ settings: { leaseMs: 600_000 } });
  const tenant = await team(stack);
  const job = await jobOf(tenant);
  await Promise.all(['npm-1', 'pip-1'].map((key) => job.save(key)));
  await job.lookUp('npm');
  for (const name of ['../out', '.hidden', 'a', 'a.zip']) await job.upload(name);
  const forged = await jobOf(tenant);
  await forged.upload('dist', 'x', { digest: `sha256:${'0'.repeat(64)}` });

  const box = sandbox();
  const waggle = (line) =>
    box.waggle(line.split(' '), { env: { WAGGLE_URL: stack.url, WAGGLE_TOKEN: tenant.token } });
  const [entries, policy, vague, listed, saved, damaged] = await Promise.all(
    [
      'cache list npm --repo acme/app',
      'cache set --repo acme/lib --max-gb 0.5 --releases --json',
      'cache rm --repo acme/app',
      `artifact list ${job.run}`,
      `artifact download ${job.run} --dir got`,
      `artifact download ${forged.run} --dir damaged`,
    ].map(waggle),
  );
  expect(entries.stdout).toMatch(
    /^npm-1 {2}refs\/heads\/main {2}5 B.*\n2 entries, 10 B of 10.0 GiB, 100% hits, 5 B saved\n$/,
  );
  expect(JSON.parse(policy.stdout)).toEqual({
    maxBytes: 2 ** 29,
    idleDays: 7,
    releases: true,
    defaultBranch: null,
  });
  expect([vague.code, saved.code]).toEqual([2, 0]);
  expect(listed.stdout).toMatch(/^\.\.\/out {2}6 B/);
  expect(readdirSync(join(box.repo, 'got')).sort()).toEqual([
    '%2E.%2Fout.zip',
    '%2Ehidden.zip',
    expect.stringMatching(/^\d+-a\.zip$/),
    'a.zip',
  ]);
  expect(readFileSync(join(box.repo, 'got/%2E.%2Fout.zip'), 'utf8')).toBe('../out');
  expect([damaged.stderr, readdirSync(join(box.repo, 'damaged'))]).toEqual([
    expect.stringContaining('digest'),
    [],
  ]);

  const [removed, again] = await Promise.all(
    ['cache rm npm-1 --repo acme/app', `artifact download ${job.run} a --dir got`].map(waggle),
  );
  expect([removed.stdout, again.stderr]).toEqual(['Removed 1 entry\n', expect.stringContaining('--force')]);
});
