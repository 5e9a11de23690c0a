/** What the templates of cells with `git` say that no run of them on the emulators could show. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Cell } from '../../lib/index.ts';
import { BUNDLED_FUNCTIONS } from '../../scripts/bundle.ts';
import { checkedApp, synthesize } from '../deployed/assembly.ts';
import { Iam } from '../deployed/iam.ts';
import { Template } from '../deployed/template.ts';
import { conditionsOf } from '../deployed/zone.ts';

const git = { domain: 'git.example.com', hostedZoneId: 'Z0123456789ABCDEFGHIJ' };
const [HOME, ABROAD] = ['111111111111', '222222222222'];
const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const templates = new Map<string, Template>();

beforeAll(() => {
  for (const bundle of [...BUNDLED_FUNCTIONS.map((name) => `functions/${name}`), 'services/git']) {
    mkdirSync(join(folder, bundle), { recursive: true });
    writeFileSync(join(folder, bundle, 'index.mjs'), `// ${bundle}`);
  }
  const certificateArn = `arn:aws:acm:eu-west-1:${ABROAD}:certificate/1`;
  const network = { vpcId: 'vpc-12345678', subnetIds: ['subnet-11111111', 'subnet-22222222'] };
  const { stacks } = synthesize(folder, {
    account: HOME,
    region: 'us-east-1',
    cells: [
      { name: 'plain' },
      { name: 'one', git },
      {
        name: 'far',
        account: ABROAD,
        region: 'eu-west-1',
        git: { ...git, certificateArn, network, tasks: { min: 12 }, openSearch: {} },
      },
    ],
  });
  const output = (stack: string, name: string) => templates.get(stack).output(name);
  for (const stack of stacks) {
    templates.set(
      stack.name,
      new Template(stack, { awsUrl: 'https://sqs', apiUrl: () => 'https://api', output }),
    );
  }
}, 300_000);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const stackOf = (name: string) => templates.get(`waggle-${name}`).stack;
const all = (name: string, type: string) => templates.get(`waggle-${name}`).all(`AWS::${type}`);
const propertiesOf = (name: string, type: string) => all(name, type).map(({ properties }) => properties);
const containerOf = (name: string) => propertiesOf(name, 'ECS::TaskDefinition')[0].ContainerDefinitions[0];

function roleOf(name: string, id: RegExp) {
  const { arn, properties } = all(name, 'IAM::Role').find((role) => id.test(role.id));
  return {
    label: name,
    stack: name,
    arn,
    policies: properties.Policies.map(({ PolicyDocument }) => PolicyDocument),
  };
}

test('a cell without the option has none of it, and one with it loses or renames nothing', () => {
  const idsOf = (name: string) =>
    Object.keys(stackOf(name).template.Resources).filter((id) => !id.startsWith('CanaryGate'));
  expect(idsOf('plain').filter((id) => /git(?!hub)/i.test(id))).toEqual([]);
  expect(stackOf('plain').dependencies).toEqual([]);
  // CDK names these for the stack that they are in.
  const missing = idsOf('plain').filter((id) => !idsOf('one').includes(id) && !/waggleplain/.test(id));
  expect(missing).toEqual([]);
});

test('the host key comes first, is the same for every cell, and outlasts its stack', () => {
  const [{ id, arn }] = all('git', 'SecretsManager::Secret');
  expect(stackOf('git').template.Resources[id].DeletionPolicy).toBe('Retain');
  for (const cell of ['one', 'far']) {
    expect(stackOf(cell).dependencies).toContain('waggle-git');
    expect(containerOf(cell).Secrets).toEqual([{ Name: 'WAGGLE_GIT_HOST_SECRET', ValueFrom: arn }]);
  }
});

test('the bucket is versioned and kept, and only what has been deleted expires', () => {
  const { id, properties } = all('one', 'S3::Bucket').find(({ id }) => id.startsWith('Cellgit'));
  expect(stackOf('one').template.Resources[id].DeletionPolicy).toBe('Retain');
  expect(properties.VersioningConfiguration).toEqual({ Status: 'Enabled' });
  expect(properties.LifecycleConfiguration.Rules).toEqual([
    { Status: 'Enabled', AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 } },
    {
      Status: 'Enabled',
      ExpiredObjectDeleteMarker: true,
      NoncurrentVersionExpiration: { NoncurrentDays: 42 },
    },
  ]);
});

test("the load balancer, which crosses zones, does not preserve clients' addresses", () => {
  const off = expect.arrayContaining([{ Key: 'preserve_client_ip.enabled', Value: 'false' }]);
  expect(propertiesOf('one', 'ElasticLoadBalancingV2::TargetGroup')).toMatchObject([
    { TargetGroupAttributes: off },
    { TargetGroupAttributes: off },
  ]);
});

test('the tasks run a pinned image without root, know their peers, and take connections from the load balancer alone', () => {
  expect(containerOf('one')).toMatchObject({
    Image: expect.stringMatching(/^public\.ecr\.aws\/.*@sha256:[0-9a-f]{64}$/),
    User: 'node',
    StopTimeout: 120,
    Environment: expect.arrayContaining([
      { Name: 'WAGGLE_GIT_PEERS', Value: 'https://far.cells.git.example.com' },
    ]),
  });
  const [balancer] = propertiesOf('one', 'ElasticLoadBalancingV2::LoadBalancer');
  const tasks = propertiesOf('one', 'EC2::SecurityGroup').find(({ GroupDescription }) =>
    /behind/.test(GroupDescription),
  );
  expect(
    tasks.SecurityGroupIngress.map(({ FromPort, SourceSecurityGroupId }) => [
      FromPort,
      SourceSecurityGroupId,
    ]),
  ).toEqual(
    containerOf('one').PortMappings.map(({ ContainerPort }) => [ContainerPort, balancer.SecurityGroups[0]]),
  );
  expect(propertiesOf('one', 'ElasticLoadBalancingV2::Listener')).toMatchObject([
    { Port: 22, Protocol: 'TCP' },
    { Port: 443, Protocol: 'TLS' },
  ]);
  const capacityOf = (cell: string) => propertiesOf(cell, 'ApplicationAutoScaling::ScalableTarget');
  expect([...capacityOf('one'), ...capacityOf('far')]).toMatchObject([
    { MinCapacity: 2, MaxCapacity: 10 },
    { MinCapacity: 12, MaxCapacity: 12 },
  ]);
  expect(all('far', 'EC2::VPC')).toEqual([]);
});

test("the dashboard's origin passes the REST API to the cell's own service, and caches none", () => {
  const [{ DistributionConfig: edge }] = propertiesOf('one', 'CloudFront::Distribution');
  const [api, git] = ['/v1/*', '/api/v3/*'].map((path) =>
    edge.CacheBehaviors.find(({ PathPattern }) => PathPattern === path),
  );
  expect(git).toEqual({
    ...api,
    PathPattern: git.PathPattern,
    TargetOriginId: git.TargetOriginId,
  });
  expect(edge.Origins.find(({ Id }) => Id === git.TargetOriginId).DomainName).toBe(
    'one.cells.git.example.com',
  );
});

test('the gate waits for the service and its name', () => {
  const resources = Object.entries(stackOf('far').template.Resources);
  const [, gate] = resources.find(([id]) => id.startsWith('CanaryGate'));
  const awaited = resources.filter(([id]) => gate.DependsOn.includes(id)).map(([, { Type }]) => Type);
  expect(awaited).toEqual(expect.arrayContaining(['AWS::ECS::Service', 'Custom::AWS']));
});

test("the wildcard leads to the first cell with git, whose certificate covers the tenants' names and its own", () => {
  expect([
    ...propertiesOf('git', 'Route53::RecordSet'),
    ...propertiesOf('one', 'Route53::RecordSet'),
  ]).toMatchObject([
    { Name: '*.git.example.com', Type: 'CNAME', ResourceRecords: ['one.cells.git.example.com'] },
    { Name: 'one.cells.git.example.com', Type: 'A' },
  ]);
  expect(propertiesOf('one', 'CertificateManager::Certificate')).toMatchObject([
    { DomainName: '*.git.example.com', SubjectAlternativeNames: ['*.cells.git.example.com'] },
  ]);
});

test("a cell in another account may write its own record alone, and the router only tenants'", async () => {
  const iam = new Iam();
  const resource = `arn:aws:route53:::hostedzone/${git.hostedZoneId}`;
  iam.resources.set(resource, { stack: 'zone', account: HOME });
  const records = ['A far.cells.git', 'A one.cells.git', 'CNAME acme.git', 'A acme.git', 'CNAME www'];
  const writableBy = async (role) => {
    const verdicts = records.map((record) => {
      const [Type, name] = record.split(' ');
      const context = conditionsOf([{ Type, Name: `${name}.example.com` }]);
      return iam.allows(role, { action: 'route53:ChangeResourceRecordSets', resource, context });
    });
    return (await Promise.all(verdicts)).flatMap((allowed, n) => (allowed ? records[n] : []));
  };
  expect(await writableBy(roleOf('git', /farrecordrole/))).toEqual(['A far.cells.git']);
  expect(await writableBy(roleOf('router', /routermoverrole/))).toEqual(['CNAME acme.git']);
  expect(await writableBy(roleOf('router', /routerapirole/))).toEqual([]);
  const [{ properties }] = templates.get('waggle-far').all('Custom::AWS');
  expect(JSON.parse(properties.Create).assumedRoleArn).toBe(roleOf('git', /farrecordrole/).arn);
});

test("the host key is read by a cell's agent, and by none of its functions or its tasks", async () => {
  const iam = new Iam();
  const [{ arn: resource }] = all('git', 'SecretsManager::Secret');
  const [{ ResourcePolicy: policy }] = propertiesOf('git', 'SecretsManager::ResourcePolicy');
  iam.resources.set(resource, { stack: 'git', account: HOME, policy });
  const reads = (cell: string, id: RegExp) =>
    iam.allows(roleOf(cell, id), { action: 'secretsmanager:GetSecretValue', resource });
  for (const cell of ['one', 'far']) {
    const verdicts = [/Gitexecutionrole/, /Gittaskrole/, /Cellapirole/].map((id) => reads(cell, id));
    expect(await Promise.all(verdicts)).toEqual([true, false, false]);
  }
});

test('a cell with no router has a host key and the wildcard of its own', () => {
  const app = checkedApp(join(folder, 'alone'));
  new Cell(new Stack(app, 'alone'), 'Cell', { name: 'alone', bundles: join(folder, 'functions'), git });
  const resources = Object.values(app.synth().stacks[0].template.Resources);
  expect(
    resources
      .filter(({ Type }) => Type === 'AWS::Route53::RecordSet')
      .map(({ Properties }) => Properties.Name),
  ).toEqual(['*.git.example.com', 'alone.cells.git.example.com']);
});

test("the git service's alarms and their entries in the runbook match", () => {
  const entries = ['far', 'router']
    .flatMap((name) => propertiesOf(name, 'CloudWatch::Alarm'))
    .map(({ AlarmDescription }) => AlarmDescription.split('.md#')[1]);
  const runbook = readFileSync(join(import.meta.dirname, '../../docs/operations.md'), 'utf8');
  expect(new Set(entries.filter((entry) => entry.startsWith('git-')))).toEqual(
    new Set(runbook.match(/(?<=^### )git-.*/gm)),
  );
});
