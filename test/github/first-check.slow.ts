/** docs/github.md from top to bottom, with the real command line, a real `git push` and a real runner. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CI, sandbox } from '../cli/sandbox.ts';
import { until } from '../support/until.ts';
import { startGitHub } from './stand-in/github.ts';

const WORKFLOW = `
name: CI
on:
  push:
  workflow_dispatch:
    inputs:
      who: { required: true }
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: |
          cat greeting.txt
          echo "on $GITHUB_REF_NAME for $WHO"
          echo "::warning file=greeting.txt,line=1::Too curt"
        env:
          WHO: \${{ inputs.who }}
`;

/** What a browser does between the terminal's address and GitHub's page for installing the App. */
async function confirmApp(address: string, github) {
  const page = await (await fetch(address)).text();
  const [action, json] = [/action="(.*?)"/, /value="(.*?)"/].map((pattern) =>
    pattern.exec(page)[1].replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)),
  );
  const manifest = JSON.parse(json);
  github.app.webhookUrl = manifest.hook_attributes.url;
  github.manifestCodes.add('c0de');
  const back = (state: string) =>
    fetch(`${manifest.redirect_url}?code=c0de&state=${state}`, { redirect: 'manual' });
  expect((await back('guessed')).status).toBe(404);
  const { headers } = await back(new URL(action).searchParams.get('state'));
  return { action, manifest, next: headers.get('location') };
}

test('a team goes from nothing to its first check', async () => {
  const [github, box] = [await startGitHub(), sandbox()];
  onTestFinished(() => github.close());
  const up = box.start(['up', '--data', 'data', '--port', '0', '--cells', '1', '--runners', '1', '--json']);
  const { url, tokens } = JSON.parse((await up.printed(/^\{.*^\}/ms))[0]);
  const env = { WAGGLE_URL: url, WAGGLE_TOKEN: tokens.tenant, WAGGLE_ADMIN_TOKEN: tokens.admin };
  async function waggle(args: string) {
    const { code, stdout, stderr } = await box.waggle(args.split(' '), { env });
    expect(code, stderr).toBe(0);
    return stdout;
  }

  const name = '"><b>Ours';
  const setup = box.start(['github', 'setup', '--github-url', github.url, '--org', 'acme', '--name', name], {
    env,
  });
  const { action, manifest, next } = await confirmApp(
    (await setup.printed(/http:\S+state=\S+(?=\n)/))[0],
    github,
  );
  expect(action).toContain(`${github.url}/organizations/acme/settings/apps/new?state=`);
  expect(manifest).toMatchObject({ name, public: false, default_permissions: { checks: 'write' } });
  expect(next).toMatch(/\/waggle-test\/installations\/new$/);
  expect(await setup.ended).toMatchObject({ code: 0, stdout: expect.stringContaining(next) });

  github.install('acme');
  await github.createRepository('acme/app');
  await waggle('github link acme --tenant local');

  const branch = '$(touch${IFS}$HOME/owned);<img/src=x>';
  const message = '</title><script>\u001b]0;owned\u0007`touch owned`';
  const sha = await github.push('acme/app', {
    branch,
    message,
    files: { [CI]: WORKFLOW, 'greeting.txt': 'Hello\n' },
  });
  const finished = (event: string) =>
    until(() =>
      github.checks.find((check) => check.name.endsWith(`(${event})`) && check.status === 'completed'),
    );
  const check = await finished('push');
  expect(check).toMatchObject({ name: 'ci.yml / test (push)', head_sha: sha, conclusion: 'success' });
  expect(check.annotations).toMatchObject([{ path: 'greeting.txt', start_line: 1, message: 'Too curt' }]);

  const [run] = check.external_id.split('-');
  const [log, runs, events, installations] = await Promise.all(
    [`logs ${check.external_id}`, 'runs', 'github events', 'github installations'].map(waggle),
  );
  expect(log).toContain(`Hello\n  on ${branch} for`);
  expect(runs).toContain(run);
  expect(runs).not.toContain('\u001b');
  expect(events).toMatch(new RegExp(`acme/app +push +started ${run}`));
  expect(installations).toMatch(/acme +\d+ +active +local/);
  expect(existsSync(join(box.home, 'owned'))).toBe(false);

  const onBranch = `--repo acme/app --ref ${branch}`;
  expect(await waggle(`dispatch ${onBranch}`)).toMatch(/ci\.yml +CI +who=string \(required\)/);
  expect(await waggle(`dispatch ci.yml ${onBranch} --input who=Ada`)).toMatch(/^Started \w{16}\n$/);
  expect(await waggle(`logs ${(await finished('workflow_dispatch')).external_id}`)).toContain('for Ada');

  await github.push('acme/app', { branch: 'later' });
  const page = async (after = '') => JSON.parse(await waggle(`github events --json --limit 1${after}`));
  const { next: cursor } = await until(page, ({ deliveries }) => deliveries[0].ref === 'refs/heads/later');
  expect((await page(` --after ${cursor}`)).deliveries).toMatchObject([{ ref: `refs/heads/${branch}` }]);
  up.child.kill('SIGTERM');
  await up.ended;
});
