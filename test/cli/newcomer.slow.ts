/** What people type before they have read the manual, through the real command line. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CI, ECHO, sandbox, workflow } from './sandbox.ts';

const refusal = (text: string) => ({ code: 2, stderr: expect.stringContaining(text) });

test('check finds the workflows from anywhere in or outside the repository, and takes an action', async () => {
  const box = sandbox({
    [CI]: ECHO.replace('runs-on', 'run-on'),
    'src/deep/action.yml': 'runs: { using: node24, mian: a.js }',
  });
  const typo = (path: string) => ({ code: 2, stderr: expect.stringMatching(`^${path}:4:\\d+: "run-on"`) });
  expect(
    await Promise.all([
      box.waggle(['check'], { cwd: join(box.repo, 'src/deep') }),
      box.waggle(['check', '-C', 'my repo/src'], { cwd: box.base }),
      box.waggle(['check', 'my repo'], { cwd: box.base }),
      box.waggle(['check', 'ci']),
      box.waggle(['check', '-C', 'src', 'deep/action.yml']),
      box.waggle(['check', '-C', 'absent']),
    ]),
  ).toMatchObject([
    ...[`../../${CI}`, `my repo/${CI}`, `my repo/${CI}`, CI].map(typo),
    refusal('src/deep/action.yml:1:24: "mian" is not a key of "runs". Did you mean "main"?'),
    refusal('absent is not a folder'),
  ]);
});

test('run and plan take short names, and never run here what was meant for a server', async () => {
  const box = sandbox({ [CI]: ECHO });
  const lines = ['plan -W ci -j hello', 'run ci.yml', 'run --token abc'];
  expect(await Promise.all(lines.map((args) => box.waggle(args.split(' '))))).toMatchObject([
    { code: 0, stdout: expect.stringContaining('hello') },
    refusal("Name a workflow's file with -W"),
    { ...refusal('no server is configured'), stdout: '' },
  ]);
});

test("a tenant's people find their way at a router", async () => {
  const box = sandbox();
  const up = box.start(['up', '--data', 'data', '--port', '0', '--runners', '0', '--json']);
  const { url, tokens } = JSON.parse((await up.printed(/^\{.*^\}/ms))[0]);
  const as = (token: string) => (args: string) =>
    box.waggle(args.split(' '), { env: { WAGGLE_URL: url, WAGGLE_TOKEN: token } });
  const [platform, admin] = [as(tokens.admin), as(tokens.tenant)];
  await platform('tenant add rival --cell a');
  const [{ stdout: reader }, ...pools] = await Promise.all([
    admin('token create --role read'),
    platform('pool add ours --label gpu --tenant local'),
    platform('pool add theirs --label secret-project --tenant rival'),
  ]);
  expect(pools).toMatchObject([{ code: 0 }, { code: 0 }]);

  const [table, json, who, set, page, limits] = await Promise.all([
    admin('pool list'),
    as(reader)('pool list --json'),
    admin('whoami'),
    admin('secret set KEY value --repo acme/app'),
    admin(`runs --url ${url}/runs`),
    platform('pool set ours --min 2'),
  ]);
  expect(table.stdout).toMatch(/^POOL .*\nlocal +all tenants +ubuntu-\*.*\nours +this tenant +gpu +reuse\n$/);
  expect(JSON.parse(json.stdout).pools).toEqual([
    expect.objectContaining({ name: 'local', shared: true }),
    { name: 'ours', labels: ['gpu'], shared: false, reuse: true, draining: false },
  ]);
  expect(who.stdout).toBe(`At ${url} you are tenant-admin of tenant local\n`);
  expect(set.stdout).toBe('Set the secret KEY for acme/app\n');
  expect(page).toMatchObject(refusal("with a web page. Is it the address of Waggle's API?"));
  expect(limits).toMatchObject(refusal('waggle: a minimum of machines needs a provider\n'));

  const refused = await Promise.all([
    admin('runs --after x'),
    admin('usage --from 2031-01-02 --to 2031-01-01'),
    platform('audit --tenant local --after x'),
    platform('pool add big --label big --tenant local --provider ec2:m7g.large'),
  ]);
  expect(refused).toMatchObject([
    refusal('waggle: --after must be the "next" of an earlier page'),
    refusal('waggle: --from, 2031-01-02, is later than --to, 2031-01-01'),
    refusal('waggle: --after must be'),
    refusal('waggle: cell a has no provider "ec2"'),
  ]);

  expect(await Promise.all([admin('secret rm KEY'), admin('secret list')])).toMatchObject([
    refusal('no secret KEY is set for the whole tenant. --repo'),
    { code: 0, stderr: expect.stringContaining('no secret is set for the whole tenant. --repo') },
  ]);
  expect((await admin('secret rm KEY --repo acme/app')).code).toBe(0);
  up.child.kill('SIGTERM');
  await up.ended;
});

test('each command on a failed run leads to the next', async () => {
  const box = sandbox({
    [CI]: workflow(`
  broken: { runs-on: ubuntu-latest, steps: [run: exit 3] }
  unplanned: { runs-on: '\${{ vars.ABSENT }}', steps: [run: echo] }`),
  });
  const up = box.start(['up', '--data', join(box.base, 'data'), '--port', '0', '--cells', '1', '--json']);
  const { url, tokens } = JSON.parse((await up.printed(/^\{.*^\}/ms))[0]);
  const waggle = (args: string) =>
    box.waggle(args.split(' '), { env: { WAGGLE_URL: url, WAGGLE_TOKEN: tokens.tenant } });
  expect((await waggle('run')).code).toBe(1);
  const run = JSON.parse((await waggle('runs --json')).stdout).runs[0].id;

  const lines = [
    `why ${run}`,
    `logs --failed ${run}`,
    `rerun ${run}`,
    'why 1',
    `why ${run.slice(0, 9)}`,
    `rerun ${run}-1-0`,
  ];
  expect(await Promise.all(lines.map(waggle))).toMatchObject([
    { stdout: expect.stringMatching(`^The run failed[^]*: waggle logs --failed ${run}\n$`) },
    {
      stdout: expect.stringContaining('exited with code 3'),
      stderr: expect.stringContaining('a failure outside any step'),
    },
    { stdout: `Started ${run}.2. To follow it: waggle watch ${run}.2\n` },
    refusal('"waggle runs" lists'),
    refusal('is not the id of a run, a job or an event'),
    refusal(`Its run is ${run}`),
  ]);
  expect(await waggle(`rerun ${run} --failed`)).toMatchObject(
    refusal(`has been re-run already. For one more attempt: waggle rerun ${run}.2 --failed`),
  );
  up.child.kill('SIGTERM');
  await up.ended;
});
