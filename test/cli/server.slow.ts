/** The commands that talk to a server, and `waggle runner`, against a real cell. */
import { join } from 'node:path';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import { deadLetterQueueName } from '../../cells/platform/config/topology.ts';
import { completeJob } from '../../protocol/ci/runner.ts';
import { explainJob } from '../../protocol/ci/runs.ts';
import { Client } from '../../protocol/client/client.ts';
import { startTestStack, tenantOf, until } from '../support/stack.ts';
import { CI, ECHO, isAlive, sandbox, workflow } from './sandbox.ts';

test('an operator onboards a tenant, whose run says why it waits until a runner comes', async () => {
  await using stack = await startTestStack();
  const box = sandbox({ [CI]: ECHO });
  const env: Record<string, string> = { WAGGLE_URL: stack.url, WAGGLE_ADMIN_TOKEN: stack.adminToken };
  const waggle = async (args: string) => {
    const { code, stdout, stderr } = await box.waggle(args.split(' '), { env });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout.trim();
  };

  expect(JSON.parse(await waggle('tenant add acme --weight 3 --json'))).toMatchObject({
    name: 'acme',
    weight: 3,
  });
  expect(await box.waggle(['tenant', 'add', 'acme'], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('waggle tenant set'),
  });
  env.WAGGLE_TOKEN = await waggle('token create --tenant acme');
  const run = box.start(['run'], { env });
  const [, job = ''] = await run.printed(/\[hello\] waiting: .*ubuntu-latest.* (\S+)\n/);
  expect(JSON.parse(await waggle(`why ${job} --json`)).cause).toBe('no-pool');
  expect(await waggle(`why ${job.split('-')[0]}`)).toContain(`(${job}): No pool has runners`);

  await waggle('pool add linux --label ubuntu-* --reuse');
  env.WAGGLE_RUNNER_TOKEN = await waggle('token create --pool linux');
  expect(await waggle('runner --once')).toContain(`ended ${job} "hello": success`);
  expect((await run.ended).code).toBe(0);
  expect(await waggle(`logs ${job}`)).toMatch(/^ {2}hello$/m);

  const again = JSON.parse(await waggle(`rerun ${job.split('-')[0]} --json`)).run;
  await waggle(`cancel ${again} --force`);
  expect((await tenantOf(stack.url, 'acme', env.WAGGLE_TOKEN).waitForRun(again)).conclusion).toBe(
    'cancelled',
  );
});

test("a tenant's admin sets secrets and an environment's rules, and approves the job that then gets them", async () => {
  await using stack = await startTestStack();
  const [tenant, pool] = await Promise.all([stack.addTenant(), stack.addPool()]);
  const box = sandbox();
  async function waggle(args: string, input = '') {
    const command = box.start(args.split(' '), {
      env: { WAGGLE_URL: stack.url, WAGGLE_TOKEN: tenant.token },
    });
    command.child.stdin.end(input);
    const { code, stdout, stderr } = await command.ended;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  }
  const scope = '--repo acme/app --environment live';

  await Promise.all([
    waggle(`secret set KEY ${scope}`, 'two\nlines\n'),
    waggle('variable set REGION north'),
    waggle('environment set live --repo acme/app --branch main --approval'),
  ]);
  const listed = ['variable list', `secret list ${scope}`, 'environment list --repo acme/app'];
  expect(await Promise.all(listed.map((args) => waggle(args)))).toEqual([
    'NAME    VALUE\nREGION  north\n',
    expect.stringMatching(/^NAME +UPDATED\nKEY +\S+\n$/),
    'ENVIRONMENT  FROM         APPROVAL\nlive         branch main  needed\n',
  ]);

  const run = await tenant.start(
    workflow(
      '  deploy: { environment: live, runs-on: ubuntu-latest, steps: [run: "echo ${{ secrets.KEY }}"] }',
    ),
  );
  const job = (await tenant.waitForRun(run, ({ jobs }) => jobs.length > 0)).jobs[0]?.id ?? '';
  await until(
    () => tenant.client.call(explainJob, { job }),
    ({ cause }) => cause === 'approval',
  );
  await waggle(`approve ${job}`);
  expect((await pool.claim()).environmentSecrets).toEqual({ KEY: 'two\nlines' });
  expect(await waggle(`secret rm KEY ${scope}`)).toBe('Removed the secret KEY\n');
});

test('an operator forces the breaker, and lists and redrives dead letters', async () => {
  await using stack = await startTestStack({ functions: ['api'] });
  const box = sandbox();
  const waggle = (args: string, token = stack.adminToken) =>
    box.waggle([...args.split(' '), '--url', stack.url, '--token', token]);
  const QueueUrl = stack.config.queueUrlPrefix + deadLetterQueueName(stack.config.name, 'runs');
  await stack.clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'garbled' }));

  expect((await waggle('breaker open')).stdout).toContain('is open (forced)');
  expect(await waggle('breaker auto', 'wrong')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('token'),
  });
  expect((await waggle('dlq list')).stdout).toMatch(/runs: 1 dead letter\n.*garbled/);
  await until(
    () => waggle('dlq redrive runs'),
    ({ stdout }) => stdout === 'runs: 1 message sent back\n',
  );
});

test("when a runner is killed mid-job another finishes the job, and the first one's late report is refused", async () => {
  let firstLease: string | undefined;
  await using stack = await startTestStack({
    settings: { leaseMs: 4000, heartbeatMs: 200 },
    aroundInvoke(invoke, _name, event) {
      if ('rawPath' in event && event.rawPath.startsWith('/v1/lease/'))
        firstLease ??= event.headers.authorization?.split(' ')[1];
      return invoke();
    },
  });
  const [tenant, pool] = await Promise.all([stack.addTenant(), stack.addPool()]);
  const box = sandbox();
  const runner = (name: string) =>
    box.start(['runner', '--once', '--name', name], {
      env: { WAGGLE_URL: stack.url, WAGGLE_TOKEN: pool.token },
    });
  const run = await tenant.start(
    workflow(`
  work:
    runs-on: ubuntu-latest
    outputs: { by: '\${{ runner.name }}' }
    steps:
      - if: runner.name == 'first'
        run: echo "working as $$"; while test -d '${box.base}' -a ! -e '${join(box.base, 'release')}'; do sleep 0.1; done`),
  );

  const first = runner('first');
  const [, job = ''] = await first.printed(/started (\S+)/);
  const step = await until(async () => /working as (\d+)/.exec(await tenant.log(job))?.[1]);
  first.child.kill('SIGKILL');
  expect((await runner('second').ended).code).toBe(0);

  const late = new Client({ url: stack.url, token: firstLease });
  const report = { outcome: { conclusion: 'failure' }, report: { outputs: { by: 'first' } } } as const;
  await expect(late.call(completeJob, report)).rejects.toMatchObject({ code: 'revoked' });
  expect(await tenant.waitForRun(run)).toMatchObject({
    conclusion: 'success',
    jobs: [{ attempts: 2, outputs: { by: 'second' } }],
  });
  box.write({ release: '' }, box.base);
  await until(() => !isAlive(Number(step)));
});
