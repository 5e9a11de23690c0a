/** Deployments in an account that is new, or that they share with each other and with a team's own stacks. */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, CfnParameter, Stack, Tags } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Repository } from 'aws-cdk-lib/aws-ecr';
import { HostedZone } from 'aws-cdk-lib/aws-route53';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { addWaggle, Cell } from '../../lib/index.ts';
import { checkedApp, type Json, writeStubs } from '../deployed/assembly.ts';
import { Template } from '../deployed/template.ts';

const ACCOUNT = '111111111111';
const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const bundles = writeStubs(folder);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const gitAt = (domain) => ({ domain, hostedZoneId: 'Z0123456789ABCDEFGHIJ', openSearch: {} });
const deployment = (region, domain, more = {}) => ({
  bundles,
  account: ACCOUNT,
  region,
  cells: [{ name: 'one', git: gitAt(domain), providers: { ec2: {}, fargate: {}, runtime: folder } }],
  ...more,
});
const plainApp = () => new App({ outdir: mkdtempSync(join(folder, 'out-')) });

function templatesOf(app, config) {
  addWaggle(app, config);
  const templates = new Map();
  const around = {
    awsUrl: 'https://sqs',
    apiUrl: () => 'https://api',
    output: (stack, name) => templates.get(stack).output(name),
  };
  for (const { stackName: name, environment, template } of app.synth().stacks) {
    templates.set(name, new Template({ ...environment, name, template }, around));
  }
  return [...templates.values()];
}

let [production, staging, abroad]: Template[][] = [];
beforeAll(() => {
  production = templatesOf(plainApp(), deployment('eu-west-1', 'git.example.com'));
  abroad = templatesOf(plainApp(), deployment('ap-southeast-2', 'git.example.org'));
  const app = checkedApp(folder);
  Tags.of(app).add('team', 'platform');
  staging = templatesOf(
    app,
    deployment('eu-west-1', 'git.example.net', { name: 'staging', retainData: false }),
  );
}, 600_000);

const all = (templates, type) => templates.flatMap((template) => template.all(type));
const typesOf = (templates) =>
  new Set(
    templates.flatMap(({ stack }) => Object.values<Json>(stack.template.Resources).map(({ Type }) => Type)),
  );

/** Properties that name another thing, or a thing within its parent. */
const REFERENCES =
  /^(MetricName|PolicyName|StageName|IndexName|AttributeName|ContainerName|SourceBucketNames)$/;

/** Whatever a resource, or its one `…Config`, calls a name. So a kind of resource that is added later is covered too. */
function namesOf(templates, types = /./) {
  return [...typesOf(templates)]
    .filter((type) => types.test(type))
    .flatMap((type) =>
      all(templates, type).flatMap(({ properties = {} }) =>
        [
          properties,
          ...Object.entries(properties).flatMap(([key, value]) => (key.endsWith('Config') ? [value] : [])),
        ]
          .flatMap(Object.entries)
          .filter(([key]) => /(Name|^Family|^Path)$/.test(key) && !REFERENCES.test(key))
          .map(([key, value]) => `${type} ${key} ${value}`),
      ),
    );
}

const common = (some, others) => [...new Set(some).intersection(new Set(others))];

test('a deployment with a name has no name in common with one beside it', () => {
  const names = (templates) => [...templates.map(({ stack }) => stack.name), ...namesOf(templates)];
  expect(names(production)).toEqual(
    expect.arrayContaining([
      'waggle-one',
      'AWS::SQS::Queue QueueName waggle-router-moves',
      'AWS::SecretsManager::Secret Name waggle/cells/one',
      'AWS::IAM::Role Path /waggle/router/',
      'AWS::ECS::TaskDefinition Family waggle-one-git',
      'AWS::OpenSearchService::Domain DomainName waggle-one',
      'AWS::CloudWatch::Alarm AlarmName waggle-one-canary',
    ]),
  );
  expect(common(names(production), names(staging))).toEqual([]);
});

test("nor do its grants, metrics or machines' tags reach the other's", () => {
  const text = JSON.stringify(staging.map(({ stack }) => stack.template));
  expect(text.match(/[:/]waggle[-/][\w/*-]*/g)).toBeNull();
  expect(text).toContain('"aws:ResourceTag/waggle:cell":"staging-one"');
  expect(new Set(text.match(/(?<="service","Value":"|\\"service\\",\\")[\w-]+/g))).toEqual(
    new Set(['staging-waggle']),
  );
  for (const { properties } of all(staging, 'AWS::ECS::TaskDefinition').filter(({ id }) =>
    id.startsWith('CellGit'),
  )) {
    expect(properties.ContainerDefinitions[0].Environment).toContainEqual({
      Name: 'POWERTOOLS_SERVICE_NAME',
      Value: 'staging-waggle',
    });
  }
});

test('two Regions of one account need no name', () => {
  const global = (templates) =>
    namesOf(templates, /CloudFront|Dashboard|IAM|S3::Bucket$|Route53/).filter(
      (name) => !name.includes(' Path '),
    );
  const controls = all(abroad, 'AWS::CloudFront::OriginAccessControl').map(
    ({ properties }) => properties.OriginAccessControlConfig.Name,
  );
  expect(new Set(controls).size).toBe(3);
  for (const name of controls) expect(name).toMatch(/^\w{1,49}-ap-southeast-2$/);
  expect(common(global(production), global(abroad))).toEqual([]);
});

test('without retainData every bucket is emptied, and nothing is kept or protected', () => {
  const emptied = (templates) =>
    all(templates, 'Custom::S3AutoDeleteObjects').map(({ properties }) => properties.BucketName);
  expect(emptied(staging).toSorted()).toEqual(
    all(staging, 'AWS::S3::Bucket')
      .map(({ name }) => name)
      .toSorted(),
  );
  expect(JSON.stringify(staging.map(({ stack }) => stack.template))).not.toMatch(
    /"Retain|"DeletionProtection\w*":true/,
  );
  expect(emptied(production)).toEqual([]);
});

test('the service-linked roles are made before what needs them, and may exist already', () => {
  const { Resources } = staging.find(({ stack }) => stack.name === 'staging-waggle-one').stack.template;
  const before = (type) =>
    Object.values<Json>(Resources)
      .filter(({ Type }) => Type === type)
      .map(({ DependsOn }) =>
        DependsOn.flatMap((id) => Resources[id].Properties.Create ?? []).map(JSON.parse),
      );
  const making = (AWSServiceName) => [
    {
      action: 'CreateServiceLinkedRole',
      parameters: { AWSServiceName },
      ignoreErrorCodesMatching: 'InvalidInput',
    },
  ];
  expect(before('AWS::ECS::Cluster')).toMatchObject([
    making('ecs.amazonaws.com'),
    making('ecs.amazonaws.com'),
  ]);
  expect(before('AWS::OpenSearchService::Domain')).toMatchObject([making('opensearchservice.amazonaws.com')]);
});

test("the app's tags reach instances, volumes and tasks", () => {
  const Tags = [{ Key: 'team', Value: 'platform' }];
  const specified = (templates) =>
    all(templates, 'AWS::EC2::LaunchTemplate').map(
      ({ properties }) => properties.LaunchTemplateData.TagSpecifications,
    );
  const both = ['instance', 'volume'].map((ResourceType) => ({ ResourceType, Tags }));
  expect([specified(staging), specified(production)]).toEqual([
    [both, both],
    [undefined, undefined],
  ]);
  expect(all(staging, 'AWS::ECS::TaskDefinition').map(({ properties }) => properties.Tags)).toEqual([
    Tags,
    Tags,
    Tags,
  ]);
  expect(all(staging, 'AWS::ECS::Service')).toMatchObject([
    { properties: { PropagateTags: 'SERVICE', Tags: [{ Key: 'team', Value: 'platform' }] } },
  ]);
});

test("ids and ARNs may come from the app's other stacks, and CloudFront may be left out", () => {
  const app = plainApp();
  const own = new Stack(app, 'own');
  const vpc = new Vpc(own, 'vpc');
  const { hostedZoneId } = new HostedZone(own, 'zone', { zoneName: 'example.com' });
  const { certificateArn } = new Certificate(own, 'certificate', { domainName: '*.example.com' });
  const network = { vpcId: vpc.vpcId, subnetIds: vpc.publicSubnets.map(({ subnetId }) => subnetId) };
  const securityGroupIds = [new SecurityGroup(own, 'group', { vpc }).securityGroupId];
  const clientSecret = { secret: new Secret(own, 'secret').secretArn };
  addWaggle(app, {
    bundles,
    account: own.account,
    region: own.region,
    lambdaQuota: 1000,
    router: {
      domain: { name: 'ci.example.com', certificateArn, hostedZoneId },
      dashboardDomain: { name: 'www.example.com', certificateArn, hostedZoneId },
      adminSignIn: {
        issuer: 'https://id.example.com',
        clientId: 'waggle',
        admins: { groups: ['ops'] },
        clientSecret,
      },
    },
    cells: [
      {
        name: 'one',
        cloudFront: false,
        providers: {
          ec2: { images: { x64: new CfnParameter(own, 'ami').valueAsString } },
          fargate: { image: new Repository(own, 'images').repositoryUriForTag('1') },
          network: { ...network, securityGroupIds, publicIp: true },
          runtime: folder,
        },
        git: {
          domain: 'git.example.com',
          hostedZoneId,
          certificateArn,
          network: { ...network, securityGroupIds },
        },
      },
    ],
  });
  const alone = new Stack(app, 'alone');
  const listed = (id) => new CfnParameter(alone, id, { type: 'CommaDelimitedList' }).valueAsList;
  const lists = { vpcId: vpc.vpcId, subnetIds: listed('subnets'), securityGroupIds: listed('groups') };
  new Cell(alone, 'Cell', { name: 'alone', bundles, git: { ...gitAt('git.example.org'), network: lists } });

  const assembly = app.synth();
  const textOf = (stack) => JSON.stringify(assembly.getStackByName(stack).template);
  const tasksOf = (stack) =>
    Object.values<Json>(assembly.getStackByName(stack).template.Resources).find(
      ({ Type }) => Type === 'AWS::ECS::Service',
    ).Properties.NetworkConfiguration.AwsvpcConfiguration;
  for (const { stackName } of assembly.stacks) expect(textOf(stackName)).not.toContain('Token[');
  expect(assembly.getStackByName('waggle-one').dependencies.map(({ id }) => id)).toContain('own');
  expect(JSON.stringify(tasksOf('waggle-one'))).toMatch(
    /CellGitsecuritygroup.*group.*PublicSubnet1.*PublicSubnet2/,
  );
  expect(textOf('waggle-one')).toContain(':repository/*');
  expect(tasksOf('alone').Subnets).toEqual({ Ref: 'subnets' });
  expect(JSON.stringify(tasksOf('alone').SecurityGroups)).toMatch(
    /Fn::Split.*CellGitsecuritygroup.*"Ref":"groups"/,
  );
  expect(textOf('waggle-one')).not.toMatch(/AWS::CloudFront|AWS::Lambda::Url|dashboardUrl|DashboardUrl/);
  expect(textOf('waggle-one')).toMatch(/streams[^}]+perTenant\W+0/);
}, 600_000);
