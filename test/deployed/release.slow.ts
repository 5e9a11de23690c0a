import { expect, test } from 'vitest';
import { readyQueueName } from '../../cells/platform/config/topology.ts';
import * as tenancy from '../../protocol/admin/tenancy.ts';
import { Client } from '../../protocol/client/client.ts';
import { CANARY } from '../../protocol/core/names.ts';
import { sandbox } from '../cli/sandbox.ts';
import { until } from '../support/stack.ts';
import {
  ACCOUNT,
  a,
  ab,
  cloud,
  emitted,
  front,
  takeViolations,
  useDeployment,
  valuesOf,
} from './fixtures.ts';
import { actionsOf, foreignGrants } from './isolation.ts';

// The other files deploy without a name.
useDeployment({ name: 'staging' });

test("each cell's canary passed before the next stack began, and it runs on its schedule too", async () => {
  expect([...cloud.stacks.keys()]).toEqual([
    'staging-waggle-a',
    'staging-waggle-ab',
    'staging-waggle-router',
  ]);
  const canary = a.function('canary');
  const rules = a.template.all('AWS::Events::Rule').map(({ properties }) => properties);
  expect(rules).toContainEqual(
    expect.objectContaining({ Targets: [expect.objectContaining({ Arn: canary.resource.arn })] }),
  );
  await canary.invoke({ source: 'aws.events' });
  const passes = await until(
    () => valuesOf(a, 'CanaryPassed').filter(Boolean),
    ({ length }) => length >= 2,
  );
  expect(passes).toEqual([1, 1]);
  const { properties: alarm } = a.template
    .all('AWS::CloudWatch::Alarm')
    .find(({ id }) => id.includes('canary'));
  expect(alarm.Dimensions).toContainEqual({ Name: 'service', Value: 'staging-waggle' });
  expect(emitted(a)).toContainEqual(
    expect.objectContaining({ MetricName: alarm.MetricName, Dimensions: alarm.Dimensions }),
  );
});

test('"waggle doctor" examines every cell behind the router', async () => {
  const env = { WAGGLE_URL: front.url, WAGGLE_ADMIN_TOKEN: front.adminToken };
  const { code, stdout } = await sandbox().waggle(['doctor', '--json', '--timeout', '100'], { env });
  const { cells, healthy } = JSON.parse(stdout);
  expect(cells).toMatchObject([{ cell: 'a', url: a.url, problems: [] }, { cell: 'ab' }]);
  // The other cell may fail: its leases are too short for a busy machine.
  expect(cells[0].fault).toBeUndefined();
  expect(code).toBe(healthy ? 0 : 1);
});

test('the gate tries again after a flight that failed', async () => {
  const failures = () => valuesOf(a, 'CanaryPassed').filter((passed) => !passed).length;
  const before = failures();
  cloud.aws.failing = ({ role, operation, presigned }) =>
    role.label === 'staging-waggle-a/api' && operation === 'PutObject' && presigned;
  const gate = a.askGate('Create');
  await until(() => failures() > before);
  cloud.aws.failing = () => false;
  expect(await gate).toMatchObject({ Status: 'SUCCESS' });
});

test.each([
  ['a call', 'kms:Encrypt', 'event'],
  ['a presigned request', 'sqs:ReceiveMessage', 'runner'],
])(
  'without the grant for %s the check fails, and the gate rolls the stack back',
  async (_, action, stage) => {
    const { role } = a.function(stage === 'event' ? 'api' : 'runner-api');
    const { policies } = role;
    role.policies = JSON.parse(JSON.stringify(policies).replaceAll(`"${action}"`, '"sqs:ListQueueTags"'));
    const response = await a.askGate('Create', 0);
    const deletion = await a.askGate('Delete');
    role.policies = policies;

    expect(takeViolations()).toEqual([expect.stringContaining(`${role.label} may not ${action} on`)]);
    expect(response).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining(`at "${stage}"`) });
    expect(deletion.Status).toBe('SUCCESS');
  },
);

test("the router's admin token and each cell's open only their own door", async () => {
  const tokens = [a, ab, front].map(({ adminToken }) => adminToken);
  for (const stack of [a, ab, front]) {
    for (const token of tokens) {
      const asked = new Client({ url: stack.url, token }).call(tenancy.whoAmI, {});
      if (token === stack.adminToken) await expect(asked).resolves.toEqual({ role: 'admin' });
      else await expect(asked).rejects.toMatchObject({ code: 'unauthenticated' });
    }
  }
});

test("no cell's function may touch another stack, and the router reads only the cells' admin tokens", async () => {
  const { iam } = cloud.aws;
  const roles = [...cloud.aws.roles.values()];
  for (const [{ template }, name] of [[a, 'a'] as const, [ab, 'ab'] as const]) {
    const ready = `arn:aws:sqs:us-east-1:${ACCOUNT}:staging-${readyQueueName(name, CANARY)}`;
    iam.resources.set(ready, { stack: template.stack.name, account: ACCOUNT });
  }
  const actions = actionsOf(roles);
  for (const role of roles) {
    // What receives GitHub's deliveries needs no cell, and so has none.
    const callsCells = role.stack === 'staging-waggle-router' && !role.label.endsWith('/router-webhook');
    const readable = callsCells ? ['a', 'ab'] : [];
    expect(await foreignGrants(iam, role, actions), role.label).toEqual(
      readable.map((cell) =>
        expect.stringMatching(`^secretsmanager:GetSecretValue .*:staging-waggle/cells/${cell}-`),
      ),
    );
  }

  const { role } = a.function('scheduler');
  const careless = JSON.parse(JSON.stringify(role).replace('waggle-a_ready_*', 'waggle-a*'));
  expect(await foreignGrants(iam, careless, actions)).toContainEqual(
    expect.stringMatching(/^sqs:SendMessage .*:staging-waggle-ab_ready_/),
  );
});
