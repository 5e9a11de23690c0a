import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CellConfig } from '../../cells/config.ts';
import {
  BUCKETS,
  CONFIG_VARIABLE,
  deadLetterQueueName,
  FUNCTIONS,
  QUEUE_NAMES,
  QUEUES,
  queueName,
  TABLE,
} from '../../cells/topology.ts';
import { Cell } from '../../lib/cell.ts';
import { CellStack } from '../../lib/cell-stack.ts';
import { bundleFunctions } from '../../scripts/bundle.ts';

const HASH = 'f'.repeat(64);
const scratch = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const bundles = join(scratch, 'functions');
let template: Template;

beforeAll(async () => {
  await bundleFunctions(bundles);
  const app = new App({
    outdir: join(scratch, 'cdk.out'),
    context: { '@aws-cdk/core:validateAgainstDefaultRules': true },
  });
  template = Template.fromStack(
    new CellStack(app, 'test', { cell: { name: 'c1', bundles, settings: { leaseMs: 90_000 } } }),
  );
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A template's value with each reference as the construct's short name: `runs-queue` is `runsqueue`. */
function plain(value: unknown): string {
  if (typeof value === 'string') return value;
  const { Ref, 'Fn::GetAtt': attribute, 'Fn::Join': joined } = Object(value);
  if (joined) return joined[1].map(plain).join(joined[0]);
  const id: string = Ref ?? attribute[0];
  return id === 'AdminTokenSha256' ? HASH : id.replace(/^(Cell|AWS::)|[0-9A-F]{8}$/g, '');
}

function resources(type: string) {
  return Object.fromEntries(
    Object.entries(template.findResources(type)).map(([id, resource]) => [plain({ Ref: id }), resource]),
  );
}

const properties = (type: string) => Object.values(resources(type)).map(({ Properties }) => Properties);
const functionOf = (name: string) => resources('AWS::Lambda::Function')[name.replace('-', '')]?.Properties;

/** Every `action resource` that the function's role allows. */
function grants(name: string): string[] {
  const { Policies, ManagedPolicyArns } =
    resources('AWS::IAM::Role')[plain(functionOf(name).Role)]?.Properties ?? {};
  expect(ManagedPolicyArns).toBeUndefined();
  const statements: { Action: string[]; Resource: unknown[] }[] = Policies[0].PolicyDocument.Statement;
  return statements.flatMap(({ Action, Resource }) =>
    [Action].flat().flatMap((action) => [Resource].flat().map((resource) => `${action} ${plain(resource)}`)),
  );
}

const holdersOf = (grant: RegExp) =>
  Object.keys(FUNCTIONS).filter((name) => grants(name).some((line) => grant.test(line)));

test('the scheduler may use the table, its own queues and its own log, and nothing else', () => {
  expect(grants('scheduler').sort()).toEqual([
    'dynamodb:BatchGetItem table',
    'dynamodb:BatchWriteItem table',
    'dynamodb:DeleteItem table',
    'dynamodb:GetItem table',
    'dynamodb:PutItem table',
    'dynamodb:Query table',
    'dynamodb:Query table/index/due',
    'dynamodb:UpdateItem table',
    'logs:CreateLogStream schedulerlogs',
    'logs:PutLogEvents schedulerlogs',
    'sqs:DeleteMessage schedulequeue',
    'sqs:GetQueueAttributes schedulequeue',
    'sqs:ReceiveMessage schedulequeue',
    'sqs:SendMessage arn:Partition:sqs:Region:AccountId:waggle-c1_ready_*',
    'sqs:SendMessage scheduledeadletters',
    'sqs:SendMessage schedulequeue',
  ]);
});

test('each sensitive right is held only by the function that needs it', () => {
  template.resourceCountIs('AWS::IAM::Policy', 0);
  expect(holdersOf(/^kms:Decrypt key$/)).toEqual(['runner-api']);
  expect(holdersOf(/^sqs:CreateQueue .*waggle-c1_ready_\*$/)).toEqual(['api']);
  expect(holdersOf(/^sqs:ReceiveMessage .*_ready_/)).toEqual(['runner-api']);
  expect(holdersOf(/^sqs:ReceiveMessage .*deadletters/)).toEqual(['api']);
  expect(holdersOf(/^s3:PutObject logsbucket/)).toEqual(['runner-api']);
  expect(holdersOf(/\* | \*$|Scan/)).toEqual([]);
});

test.each(Object.entries(FUNCTIONS))(
  '%s is as the topology says, and may use what it lists',
  (name, spec) => {
    const consumed = spec.triggers.flatMap((trigger) => (trigger.kind === 'queue' ? [trigger] : []));
    expect(functionOf(name)).toMatchObject({
      Runtime: 'nodejs24.x',
      Architectures: ['arm64'],
      Timeout: spec.timeoutSeconds,
      MemorySize: spec.memoryMb,
      // Every consumer sends to its own queue on purpose.
      RecursiveLoop: consumed.some((queue) => spec.uses.sendsTo.includes(queue)) ? 'Allow' : 'Terminate',
    });
    const mappings = properties('AWS::Lambda::EventSourceMapping').filter(
      ({ FunctionName }) => plain(FunctionName) === name,
    );
    expect(
      mappings.map((mapping) => ({ ...mapping, EventSourceArn: plain(mapping.EventSourceArn) })),
    ).toMatchObject(
      consumed.map(({ queue, batchSize, maxConcurrency }) => ({
        EventSourceArn: `${queue}queue`,
        BatchSize: batchSize,
        ScalingConfig: { MaximumConcurrency: maxConcurrency },
        FunctionResponseTypes: ['ReportBatchItemFailures'],
      })),
    );
    expect(grants(name)).toEqual(
      expect.arrayContaining([
        ...spec.uses.sendsTo.map((queue) => `sqs:SendMessage ${queue}queue`),
        ...Object.keys(spec.uses.buckets).flatMap((bucket) => [
          `s3:GetObject ${bucket}bucket/*`,
          `s3:ListBucket ${bucket}bucket`,
        ]),
      ]),
    );
  },
);

test('every bundle loads by itself, and the template hands it a valid configuration', () => {
  const config = plain(functionOf('api').Environment.Variables[CONFIG_VARIABLE]);
  expect(CellConfig.parse(JSON.parse(config))).toMatchObject({
    name: 'c1',
    table: 'table',
    buckets: { runs: 'runsbucket', logs: 'logsbucket', cache: 'cachebucket' },
    queueUrlPrefix: 'https://sqs.Region.URLSuffix/AccountId/',
    key: { kms: 'key' },
    adminTokenSha256: HASH,
    settings: { leaseMs: 90_000 },
  });
  const script = Object.keys(FUNCTIONS).map(
    (name) => `console.log(typeof (await import('./${name}/index.mjs')).handler);`,
  );
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script.join('')], {
    cwd: bundles,
    env: {
      [CONFIG_VARIABLE]: config,
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      HOME: scratch,
    },
    encoding: 'utf8',
  });
  expect(printed).toBe('function\n'.repeat(script.length));
});

test('each path goes to its function, and the timer to its queue', () => {
  const integrations = resources('AWS::ApiGatewayV2::Integration');
  const routes = properties('AWS::ApiGatewayV2::Route').map(({ RouteKey, Target }) => {
    const { IntegrationUri, PayloadFormatVersion } =
      integrations[plain(Target).replace('integrations/', '')]?.Properties ?? {};
    return [RouteKey, `${plain(IntegrationUri)} ${PayloadFormatVersion}`];
  });
  expect(Object.fromEntries(routes)).toMatchObject({
    $default: 'api 2.0',
    'ANY /v1/runner/{proxy+}': 'runnerapi 2.0',
    'ANY /v1/lease/{proxy+}': 'runnerapi 2.0',
  });
  const [{ ScheduleExpression, Targets }] = properties('AWS::Events::Rule');
  expect([ScheduleExpression, plain(Targets[0].Arn), Targets[0].Input]).toEqual([
    'rate(1 minute)',
    'timersqueue',
    '{"kind":"minute"}',
  ]);
});

test.each(QUEUE_NAMES)(
  'the %s queue and its dead-letter queue have the names that the functions derive',
  (name) => {
    const queues = resources('AWS::SQS::Queue');
    const { RedrivePolicy, ...queue } = queues[`${name}queue`]?.Properties ?? {};
    expect(queue).toMatchObject({
      QueueName: queueName('c1', name),
      VisibilityTimeout: QUEUES[name].visibilitySeconds,
      SqsManagedSseEnabled: true,
    });
    expect(queue.FifoQueue ?? false).toBe(QUEUES[name].fifo);
    expect(RedrivePolicy.maxReceiveCount).toBe(QUEUES[name].maxReceives);
    expect(queues[plain(RedrivePolicy.deadLetterTargetArn)]?.Properties.QueueName).toBe(
      deadLetterQueueName('c1', name),
    );
  },
);

test('data is private, recoverable, expired on time, and kept when the stack is deleted', () => {
  expect(properties('AWS::DynamoDB::Table')).toMatchObject([
    {
      BillingMode: 'PAY_PER_REQUEST',
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: { AttributeName: TABLE.timeToLive, Enabled: true },
      GlobalSecondaryIndexes: [
        { IndexName: TABLE.dueIndex.name, Projection: { ProjectionType: 'KEYS_ONLY' } },
      ],
    },
  ]);
  for (const [name, { expiry }] of Object.entries(BUCKETS)) {
    const bucket = resources('AWS::S3::Bucket')[`${name}bucket`]?.Properties;
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(bucket.LifecycleConfiguration.Rules.slice(1)).toMatchObject(
      expiry.map(({ prefix, days }) => ({ Prefix: prefix, ExpirationInDays: days })),
    );
    expect(
      resources('AWS::S3::BucketPolicy')[`${name}bucketPolicy`]?.Properties.PolicyDocument.Statement,
    ).toContainEqual(
      expect.objectContaining({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } }),
    );
  }
  for (const type of ['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::KMS::Key'])
    template.allResources(type, { DeletionPolicy: 'Retain' });
  template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 });
});

test.each([
  [{ name: 'My-Cell' }, 'a cell name is'],
  [{ adminTokenSha256: 'the token itself' }, 'adminTokenSha256'],
  [{ settings: { sweepSeconds: 0.5 } }, 'settings.sweepSeconds'],
])('the mistake %j is reported at synth', (mistake, message) => {
  const stack = new Stack(new App({ outdir: join(scratch, 'refused') }));
  expect(() => new Cell(stack, 'Cell', { name: 'c1', adminTokenSha256: HASH, bundles, ...mistake })).toThrow(
    message,
  );
});
