/** What the templates say that no run of them on the emulators could show. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BUCKETS, FUNCTIONS, QUEUE_NAMES, QUEUES, TABLE } from '../../cells/platform/config/topology.ts';
import { Cell, type CellProps } from '../../lib/index.ts';
import { BUNDLED_FUNCTIONS } from '../../scripts/bundle.ts';
import { type Assembly, type Json, synthesize } from '../deployed/assembly.ts';

const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const bundles = join(folder, 'functions');
let assembly: Assembly;

/** No test here runs them. */
function writeBundles(to: string, text: string) {
  for (const name of BUNDLED_FUNCTIONS) {
    mkdirSync(join(to, name), { recursive: true });
    writeFileSync(join(to, name, 'index.mjs'), `// ${name} ${text}`);
  }
}

beforeAll(() => {
  writeBundles(bundles, '1');
  const certificateArn = 'arn:aws:acm:us-east-1:111111111111:certificate/1';
  assembly = synthesize(folder, {
    account: '111111111111',
    region: 'us-east-1',
    lambdaQuota: 1000,
    alarmEmails: ['ops@example.com'],
    router: { domain: { name: 'ci.example.com', certificateArn, hostedZoneId: 'Z1234567890ABC' } },
    cells: [
      { name: 'one' },
      { name: 'small', account: '222222222222', lambdaQuota: 10, retainData: false },
      { name: 'last', region: 'eu-west-1', wave: 9, dedicatedTo: ['acme'], restoredTable: 'restored' },
    ],
  });
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const templateOf = (stack: string) =>
  assembly.stacks.find(({ name }) => name === `waggle-${stack}`)?.template;

function resources(type: string, stack = 'one'): Json[] {
  return Object.entries<Json>(templateOf(stack).Resources)
    .filter(([, { Type }]) => Type === `AWS::${type}`)
    .map(([id, { Properties, DeletionPolicy }]) => ({ id, DeletionPolicy, ...Properties }));
}

const functionOf = (name: string, stack = 'one') =>
  resources('Lambda::Function', stack).find(({ Description }) => Description?.endsWith(`: ${name}`));

function statementsOf(name: string): Json[] {
  const role = resources('IAM::Role').find(({ id }) => id === functionOf(name).Role['Fn::GetAtt'][0]);
  expect(role.ManagedPolicyArns).toBeUndefined();
  return role.Policies[0].PolicyDocument.Statement;
}

const holdersOf = (action: string, resource = /./) =>
  [...Object.keys(FUNCTIONS), 'canary'].filter((name) =>
    statementsOf(name).some(
      ({ Action, Resource }) => [Action].flat().includes(action) && resource.test(JSON.stringify(Resource)),
    ),
  );

test('each stack is in its place, and waits for the wave before it', () => {
  expect(assembly.stacks).toMatchObject([
    { name: 'waggle-one', account: '111111111111', region: 'us-east-1', dependencies: [] },
    { name: 'waggle-small', account: '222222222222', region: 'us-east-1', dependencies: ['waggle-one'] },
    { name: 'waggle-last', account: '111111111111', region: 'eu-west-1', dependencies: ['waggle-small'] },
    { name: 'waggle-router', dependencies: expect.arrayContaining(['waggle-last']) },
  ]);
});

test('the gate comes after all that a job passes through', () => {
  const all = Object.entries<Json>(templateOf('one').Resources);
  const gate = all.find(([, { Type }]) => Type === 'Custom::WaggleCanary')?.[1];
  const others = all.filter(([id]) => !gate.DependsOn.includes(id)).map(([id]) => id);
  expect(
    others.filter((id) => !/^(CanaryGate|CustomCDKBucketDeployment|Cell(canary|alarms|dashboard))/.test(id)),
  ).toEqual([]);
});

test('a change of code or settings runs the canary again, and no change does not', () => {
  const gateOf = (props: Partial<CellProps>) => {
    const stack = new Stack(new App({ outdir: mkdtempSync(join(folder, 'out-')) }));
    new Cell(stack, 'Cell', { name: 'one', bundles, ...props });
    return Object.keys(Template.fromStack(stack).findResources('Custom::WaggleCanary')).join();
  };
  writeBundles(join(folder, 'next'), '2');
  const changes = [{}, {}, { bundles: join(folder, 'next') }, { settings: { leaseMs: 90_000 } }];
  const [first, same, ...changed] = changes.map(gateOf);
  expect(same).toBe(first);
  expect(changed).not.toContain(first);
});

test('each sensitive right is held only by the functions that need it', () => {
  expect(resources('IAM::Policy').filter(({ id }) => !id.startsWith('CustomCDKBucketDeployment'))).toEqual(
    [],
  );
  expect(holdersOf('secretsmanager:GetSecretValue')).toEqual(['api', 'canary']);
  expect(holdersOf('kms:Encrypt')).toEqual(['api', 'runner-api', 'tokens']);
  expect(holdersOf('sqs:CreateQueue')).toEqual(['api', 'autoscaler']);
  expect(holdersOf('sqs:ReceiveMessage', /_ready_/)).toEqual(['runner-api']);
  expect(holdersOf('sqs:ReceiveMessage', /deadletters/)).toEqual(['api']);
  expect(holdersOf('s3:DeleteObject')).toEqual(['keeper']);
  expect(holdersOf('dynamodb:GetItem')).not.toContain('canary');
  for (const { Action, Resource } of Object.keys(FUNCTIONS).flatMap(statementsOf)) {
    expect(JSON.stringify(Action)).not.toMatch(/\*|Scan/);
    expect([Resource].flat()).not.toContain('*');
  }
});

test("the platform admins' client secret is read by the API alone, and a mistake in who they are is found at synth", () => {
  const secret = 'arn:aws:secretsmanager:us-east-1:111111111111:secret:sign-in-AbCdEf';
  const templateWith = (more: object) => {
    const stack = new Stack(new App({ outdir: mkdtempSync(join(folder, 'out-')) }));
    const adminSignIn = {
      issuer: 'https://id.example.com',
      clientId: 'waggle',
      admins: { groups: ['ops'] },
      ...more,
    };
    new Cell(stack, 'Cell', { name: 'one', bundles, adminSignIn });
    return Template.fromStack(stack);
  };
  const template = templateWith({ clientSecret: { secret } });
  for (const type of ['AWS::IAM::Role', 'AWS::Lambda::Function']) {
    const holders = Object.entries(template.findResources(type)).filter((each) =>
      JSON.stringify(each).includes(secret),
    );
    expect(holders.map(([id]) => id)).toEqual([expect.stringMatching(/^Cellapi/)]);
  }
  expect(() => templateWith({ admins: {} })).toThrow('name an email, a subject or a group');
  expect(() => templateWith({ clientSecret: { value: 'in the clear' } })).toThrow('clientSecret');
});

test('no output and no template holds an admin token', () => {
  for (const { name, template } of assembly.stacks) {
    expect(JSON.stringify(template)).not.toContain('{{resolve:');
    const Name = template.Outputs.AdminTokenSecret.Value;
    expect(resources('SecretsManager::Secret', name.replace('waggle-', ''))).toContainEqual(
      expect.objectContaining({ Name, GenerateSecretString: expect.anything() }),
    );
  }
});

test("only a cell in another account shares its token, and only with the router's roles", () => {
  expect(resources('SecretsManager::ResourcePolicy')).toEqual([]);
  const [{ ResourcePolicy }] = resources('SecretsManager::ResourcePolicy', 'small');
  expect(JSON.stringify(ResourcePolicy.Statement[0].Condition)).toContain(
    '111111111111:role/waggle/router/*',
  );
});

test('a table that is retained cannot be deleted', () => {
  const tables = ['router', 'one', 'small'].flatMap((stack) => resources('DynamoDB::Table', stack));
  expect(tables.map((table) => table.DeletionProtectionEnabled)).toEqual([true, true, false]);
});

test("a restored table takes the place of the stack's own, and gets the settings that a restore drops", () => {
  const [own] = resources('DynamoDB::Table', 'last');
  const users = JSON.stringify(['Lambda::Function', 'IAM::Role'].map((type) => resources(type, 'last')));
  expect(users).not.toContain(own.id);
  expect(users).toContain(':table/restored/index/');
  expect(JSON.stringify(functionOf('api', 'last').Environment)).toContain('restored');
  const calls = Object.values<Json>(templateOf('last').Resources)
    .filter(({ Type }) => Type === 'Custom::AWS')
    .map(({ Properties }) => JSON.parse(Properties.Create).parameters);
  expect(calls).toEqual([
    { TableName: 'restored', PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
    { TableName: 'restored', DeletionProtectionEnabled: true },
    { TableName: 'restored', TimeToLiveSpecification: own.TimeToLiveSpecification },
  ]);
});

test('data is private, recoverable, expired on time, and kept when the stack is deleted', () => {
  const recoverable = { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } };
  expect(resources('DynamoDB::Table', 'router')).toMatchObject([
    { ...recoverable, DeletionPolicy: 'Retain' },
  ]);
  expect(resources('DynamoDB::Table')).toMatchObject([
    { ...recoverable, TimeToLiveSpecification: { AttributeName: TABLE.timeToLive, Enabled: true } },
  ]);
  for (const [name, { expiry }] of Object.entries(BUCKETS)) {
    const bucket = resources('S3::Bucket').find(({ id }) => id.startsWith(`Cell${name}`));
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(bucket.BucketEncryption).toBeDefined();
    expect(bucket.LifecycleConfiguration.Rules).toMatchObject([
      { AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } },
      ...expiry.map(({ prefix, days }) => ({ Prefix: prefix, ExpirationInDays: days })),
    ]);
  }
  const policies = ['S3::BucketPolicy', 'SQS::QueuePolicy', 'SNS::TopicPolicy'].flatMap((type) =>
    resources(type),
  );
  expect(policies).toHaveLength(Object.keys(BUCKETS).length + 2 * QUEUE_NAMES.length + 2);
  for (const { PolicyDocument } of policies) {
    expect(PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } }),
    );
  }
  const fates = (stack: string) =>
    ['DynamoDB::Table', 'S3::Bucket', 'KMS::Key', 'Logs::LogGroup']
      .flatMap((type) => resources(type, stack))
      .map(({ DeletionPolicy }) => DeletionPolicy);
  expect([new Set(fates('one')), new Set(fates('small'))]).toEqual([
    new Set(['Retain']),
    new Set(['Delete']),
  ]);
  for (const group of resources('Logs::LogGroup')) expect(group.RetentionInDays).toBe(30);
  expect(JSON.stringify(assembly.stacks)).not.toMatch(/AWS::EC2::|VpcConfig/);
});

test.each(QUEUE_NAMES)('the %s queue is encrypted, and has a dead-letter queue with an alarm', (name) => {
  const queue = resources('SQS::Queue').find(({ id }) => id.startsWith(`Cell${name}queue`));
  expect(queue).toMatchObject({
    SqsManagedSseEnabled: true,
    RedrivePolicy: { maxReceiveCount: QUEUES[name].maxReceives },
  });
  const [deadLetters] = queue.RedrivePolicy.deadLetterTargetArn['Fn::GetAtt'];
  expect(resources('CloudWatch::Alarm')).toContainEqual(
    expect.objectContaining({
      MetricName: 'ApproximateNumberOfMessagesVisible',
      Dimensions: [{ Name: 'QueueName', Value: { 'Fn::GetAtt': [deadLetters, 'QueueName'] } }],
    }),
  );
});

test('a function that feeds its own queue may loop, and a failed message fails no other', () => {
  expect(['intake', 'sweeper', 'api'].map((name) => functionOf(name).RecursiveLoop)).toEqual([
    'Allow',
    'Allow',
    'Terminate',
  ]);
  expect(functionOf('router-mover', 'router').RecursiveLoop).toBe('Allow');
  for (const mapping of resources('Lambda::EventSourceMapping')) {
    expect(mapping.FunctionResponseTypes).toEqual(['ReportBatchItemFailures']);
  }
});

test("people's routes are capped and the runners' are not, also within a new account's quota", () => {
  const limitsOf = (stack: string) => ({
    reserved: resources('Lambda::Function', stack).flatMap((fn) => fn.ReservedConcurrentExecutions ?? []),
    routes: resources('ApiGatewayV2::Stage', stack)[0].RouteSettings,
    consumers: Math.max(
      ...resources('Lambda::EventSourceMapping', stack).map((each) => each.ScalingConfig.MaximumConcurrency),
    ),
  });
  const throttled = (rate: number) => ({
    $default: { ThrottlingRateLimit: rate, ThrottlingBurstLimit: rate },
  });
  expect(functionOf('api').ReservedConcurrentExecutions).toBe(100);
  expect(limitsOf('one')).toEqual({ reserved: [100, 100, 50], routes: throttled(1000), consumers: 141 });
  expect(limitsOf('small')).toEqual({ reserved: [], routes: throttled(20), consumers: 2 });
});

test("the router's domain is its URL and every cell's OIDC issuer", () => {
  expect(templateOf('router').Outputs.Url.Value).toBe('https://ci.example.com');
  expect(resources('ApiGatewayV2::ApiMapping', 'router')).toHaveLength(1);
  expect(resources('Route53::RecordSet', 'router')).toMatchObject([{ Name: 'ci.example.com', Type: 'A' }]);
  expect(JSON.stringify(functionOf('runner-api', 'last').Environment)).toMatch(
    /issuerUrl\W+https:\/\/ci\.example\.com/,
  );
});

test('every alarm reaches the topic and has an entry in the runbook, and every entry has an alarm', () => {
  const alarms = [...resources('CloudWatch::Alarm'), ...resources('CloudWatch::Alarm', 'router')];
  for (const { AlarmActions } of alarms)
    expect(AlarmActions).toEqual([{ Ref: expect.stringContaining('topic') }]);
  expect(resources('SNS::Subscription')).toMatchObject([{ Endpoint: 'ops@example.com' }]);
  const runbook = readFileSync(join(import.meta.dirname, '../../docs/operations.md'), 'utf8');
  // git.slow.ts has those of a cell that hosts repositories.
  expect(new Set(alarms.map(({ AlarmDescription }) => AlarmDescription.split('.md#')[1]))).toEqual(
    new Set(runbook.match(/(?<=^### )(?!git-).*/gm)),
  );
});

test('the cost of an idle cell counts what its template has', () => {
  const page = readFileSync(join(import.meta.dirname, '../../docs/deploy.md'), 'utf8');
  const prices = {
    'CloudWatch::Dashboard': '$3',
    'CloudWatch::Alarm': '$0.10',
    'KMS::Key': '$1',
    'SecretsManager::Secret': '$0.40',
    'Lambda::EventSourceMapping': '648,000',
  };
  for (const [type, price] of Object.entries(prices))
    expect(page, type).toContain(` ${resources(type).length} × ${price}`);
});
