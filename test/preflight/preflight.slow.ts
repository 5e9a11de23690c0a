/** The real command and SDK, on real templates, against a stand-in for AWS. */
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stage } from 'aws-cdk-lib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { addWaggle } from '../../lib/index.ts';
import shipped from '../../waggle.config.ts';
import { sandbox } from '../cli/sandbox.ts';
import { writeStubs } from '../deployed/assembly.ts';
import { account, standIn } from './stand-in.ts';

const [HERE, THERE] = ['111111111111', '222222222222'];
const NEW = { lambda: { ConcurrentExecutions: 10, UnreservedConcurrentExecutions: 10 } };
const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const [SHIPPED, LARGE] = [join(folder, 'shipped'), join(folder, 'large')];
let large: object;

beforeAll(() => {
  const bundles = writeStubs(folder);
  const apps = [new App({ outdir: SHIPPED }), new App({ outdir: LARGE })];
  addWaggle(apps[0], { ...shipped, bundles });
  const stage = new Stage(apps[1], 'prod');
  const git = { domain: 'git.example.com', hostedZoneId: 'Z1' };
  addWaggle(stage, {
    bundles,
    account: HERE,
    region: 'eu-west-1',
    lambdaQuota: 1000,
    router: { account: THERE },
    cells: [
      {
        name: 'one',
        git: { ...git, certificateArn: `arn:aws:acm:eu-west-1:${HERE}:certificate/1` },
        providers: { ec2: {}, fargate: {}, runtime: folder },
      },
    ],
  });
  for (const app of apps) app.synth({ skipValidation: true });
  large = stage.synth().getStackByName('prod-waggle-one').template;
}, 300_000);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function check(app, here, there = {}) {
  const env = await standIn({ [HERE]: account(here), [THERE]: account(there) });
  const { code, stdout, stderr } = await sandbox().waggle(['preflight', '--json', '--app', app], { env });
  expect(stderr).not.toContain('waggle:');
  const { ready, findings } = JSON.parse(stdout);
  expect(code).toBe(ready ? 0 : 1);
  const of = (result) =>
    findings
      .filter((each) => each.result === result)
      .map((each) => `${each.account} ${each.check}: ${each.message}. ${each.advice ?? ''}`);
  return { ready, of };
}

const containing = (...parts) => parts.map((part) => expect.stringMatching(part));

test("the shipped config fits a new account, and the app of cdk.json is run for the credentials' account", async () => {
  const user = sandbox();
  const app = `echo "for $CDK_DEFAULT_ACCOUNT $CDK_DEFAULT_REGION $CDK_CONTEXT_JSON" && cp '${SHIPPED}'/*.json "$CDK_OUTDIR"`;
  user.write({ 'cdk.json': JSON.stringify({ app, context: { a: 1 } }) });
  const { code, stdout, stderr } = await user.waggle(['preflight'], {
    env: await standIn({ [HERE]: account(NEW) }),
  });
  expect(stderr).toContain(`for ${HERE} eu-west-1 {"a":1}`);
  expect(stdout.split('\n')).toEqual([
    `${HERE} in eu-west-1`,
    '  ✓ bootstrap: the CDK is bootstrapped, at version 30',
    '  ✓ stacks: waggle-one will be created',
    '  ✓ stacks: waggle-router will be created',
    '  ✓ names: the names of new secrets and queues are free',
    ...containing(
      /! lambda: .* is 10/,
      /Set "lambdaQuota: 10" .* --quota-code L-B99A9384 --desired-value 1000/,
    ),
    `${HERE} in all Regions`,
    ...containing(/! cloudfront/, /cloudFront: false/),
    'Ready to deploy: 0 failures, 2 warnings, 0 not checked',
    '',
  ]);
  expect(code).toBe(0);
  expect(readFileSync(join(SHIPPED, 'waggle-one.template.json'), 'utf8')).not.toContain('ReservedConcurrent');
});

test('all that would fail a large config in new accounts is found at once, each with what to do', async () => {
  const here = { ...NEW, bootstrap: undefined, vpcs: 4, quotas: { 'L-3032A538': 1 }, policies: 20 };
  const { of } = await check(LARGE, here, { trusts: false });
  expect(of('failure').toSorted()).toEqual(
    containing(
      `${HERE} bootstrap: .* "npx cdk bootstrap aws://${HERE}/eu-west-1"`,
      `${HERE} git-tasks: .* from 2 to 10.* --desired-value 10 `,
      `${HERE} lambda: .* 0 can be reserved, and the stacks reserve 250 more. Set "lambdaQuota: 10"`,
      `${HERE} vpcs: there are 4 VPCs of 5, and the stacks add 2.* --desired-value 6 `,
      `${THERE} bootstrap: .* --trust ${HERE}`,
    ),
  );
  expect(of('warning')).toEqual(
    containing(
      ...Array(4).fill('machines: .* few jobs'),
      'no distribution',
      '21 cache policies',
      '21 response headers',
    ),
  );
  expect(of('ok')).toEqual(
    expect.arrayContaining(containing('AWSServiceRoleForECS is missing, and the deployment')),
  );
});

test('what a deployed stack holds is not counted twice, and another account is read with its own role', async () => {
  const here = {
    stacks: { 'prod-waggle-one': { status: 'UPDATE_COMPLETE', template: large } },
    lambda: { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: 100 },
    secrets: { 'waggle/cells/one': {} },
    queues: ['waggle-one-runs'],
    vpcs: 5,
  };
  const { of } = await check(LARGE, here, {
    lambda: { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: 150 },
  });
  expect(of('failure')).toEqual(
    containing(`${THERE} lambda: .* 50 can be reserved.* other functions have reserved 850`),
  );
});

test('leftovers, stuck stacks and a damaged bootstrap are named', async () => {
  const { of } = await check(SHIPPED, {
    hasRole: (name) => !name.includes('cfn-exec'),
    stacks: {
      'waggle-router': { status: 'ROLLBACK_FAILED', template: {} },
      'waggle-one': { status: 'ROLLBACK_COMPLETE' },
    },
    secrets: { 'waggle/cells/one': { DeletedDate: 1_700_000_000 }, 'waggle/router': {} },
    queues: ['waggle-one-runs'],
  });
  expect(of('failure')).toEqual(
    containing(
      `role cdk-hnb659fds-cfn-exec-role-${HERE}-eu-west-1 is missing`,
      'waggle-router is in ROLLBACK_FAILED.* delete-stack',
      'waggle/cells/one waits to be deleted.* --force-delete-without-recovery',
      'outside waggle-one: waggle-one-runs.* a "name"',
      'waggle/router exists outside waggle-router',
    ),
  );
});

test('a check that is refused passes for nothing, and stops no other', async () => {
  const { ready, of } = await check(SHIPPED, { denied: ['iam GetRole'] });
  expect(ready).toBe(false);
  expect(of('unknown')).toEqual(containing('bootstrap: .*not authorized to perform: iam GetRole'));
  expect(of('warning')).toEqual(containing('Set "lambdaQuota: 1000"', 'cloudfront'));
});

test('bad credentials, no app, a failing app and no Region each get a plain message', async () => {
  const env = await standIn({ [HERE]: account() });
  const { waggle } = sandbox();
  const said = async (args, changes = {}) => {
    const { code, stdout, stderr } = await waggle(['preflight', ...args], { env: { ...env, ...changes } });
    return `${code} ${stdout}${stderr}`;
  };
  expect(await said([], { AWS_ACCESS_KEY_ID: 'expired' })).toMatch(
    /^1 .*✗ credentials: .*token .* is invalid/s,
  );
  expect(await said([])).toMatch(/^2 waggle: there is no cdk.json/);
  expect(await said(['--app', 'exit 3'])).toBe('2 waggle: the app "exit 3" ended with 3\n');
  expect(await said(['--app', SHIPPED], { AWS_REGION: undefined })).toMatch(
    /^2 waggle: waggle-one has no Region/,
  );
});
