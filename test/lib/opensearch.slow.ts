/** The template of a cell with `git.openSearch`. Synthesis runs cdk-nag. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CellConfig } from '../../cells/platform/config/config.ts';
import * as requests from '../../cells/search/opensearch/requests.ts';
import { GitOptions } from '../../lib/parts/git-options.ts';
import { BUNDLED_FUNCTIONS } from '../../scripts/bundle.ts';
import { synthesize } from '../deployed/assembly.ts';
import { Iam } from '../deployed/iam.ts';
import { Template } from '../deployed/template.ts';

const git = { domain: 'git.example.com', hostedZoneId: 'Z0123456789ABCDEFGHIJ' };
const ACCOUNT = '111111111111';
const ARN = `arn:aws:es:us-east-1:${ACCOUNT}:domain/waggle-one`;
const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
let template: Template;

beforeAll(() => {
  for (const bundle of [...BUNDLED_FUNCTIONS.map((name) => `functions/${name}`), 'services/git']) {
    mkdirSync(join(folder, bundle), { recursive: true });
    writeFileSync(join(folder, bundle, 'index.mjs'), `// ${bundle}`);
  }
  const cells = [{ name: 'one', git: { ...git, openSearch: {} } }];
  const { stacks } = synthesize(folder, { account: ACCOUNT, region: 'us-east-1', cells });
  template = new Template(
    stacks.find(({ name }) => name === 'waggle-one'),
    { awsUrl: 'https://sqs', apiUrl: () => 'https://api', output: () => 'output' },
  );
}, 300_000);
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const propertiesOf = (type: string) => template.all(`AWS::${type}`).map(({ properties }) => properties);
const domain = () => propertiesOf('OpenSearchService::Domain')[0];

test("the domain is encrypted, and only the git service's tasks can connect to it", () => {
  expect(domain()).toMatchObject({
    EncryptionAtRestOptions: { Enabled: true, KmsKeyId: template.all('AWS::KMS::Key')[0].arn },
    NodeToNodeEncryptionOptions: { Enabled: true },
    DomainEndpointOptions: { EnforceHTTPS: true },
  });
  const tasks = propertiesOf('ECS::Service')[0].NetworkConfiguration.AwsvpcConfiguration;
  const group = propertiesOf('EC2::SecurityGroup').find((each) =>
    each.GroupDescription.includes('OpenSearch'),
  );
  expect(domain().VPCOptions.SubnetIds).toEqual(tasks.Subnets);
  expect(group.SecurityGroupIngress).toEqual([
    { IpProtocol: 'tcp', FromPort: 443, ToPort: 443, SourceSecurityGroupId: tasks.SecurityGroups[0] },
  ]);
});

test('the service is told where it is, and to sign', () => {
  const { Environment } = propertiesOf('ECS::TaskDefinition')[0].ContainerDefinitions[0];
  const config = CellConfig.parse(JSON.parse(Environment.find(({ Name }) => Name === 'WAGGLE_CELL').Value));
  expect(config.git.openSearch).toEqual({ url: expect.stringMatching(/^https:\/\/.*search/), signed: true });
});

test("the tasks' role may make the engine's calls and no others, and no other role may make any", async () => {
  const iam = new Iam();
  iam.resources.set(ARN, { stack: 'one', account: ACCOUNT, policy: domain().AccessPolicies });
  const allows = (id: RegExp, { method, path }) => {
    const { arn, properties } = template.all('AWS::IAM::Role').find((role) => id.test(role.id));
    const policies = properties.Policies.map(({ PolicyDocument }) => PolicyDocument);
    const action = `es:ESHttp${method[0]}${method.slice(1).toLowerCase()}`;
    return iam.allows({ label: arn, stack: 'one', arn, policies }, { action, resource: ARN + path });
  };
  const index = 'waggle.one.0123abcd.acme.i1';
  const calls = [
    requests.createIndex(index, 2),
    ...requests.deletions(index, ['a']),
    requests.refresh(index),
    requests.page(index, {}, 1),
    requests.fetchDocuments(index, ['a']),
    requests.health(),
    requests.health(index),
    requests.LIST_INDEXES,
    requests.deleteIndex(index),
  ];
  for (const call of calls) expect([call.path, await allows(/Gittaskrole/, call)]).toEqual([call.path, true]);
  expect(await allows(/Gittaskrole/, { method: 'PUT', path: '/_cluster/settings' })).toBe(false);
  expect(await allows(/Gittaskrole/, requests.deleteIndex('logs'))).toBe(false);
  for (const other of [/Gitexecutionrole/, /Cellapirole/])
    expect(await allows(other, requests.page(index, {}, 1))).toBe(false);
});

test.each([
  [{ nodes: 3 }, 'an even number'],
  [{ instanceType: 'r7g.large' }, 'written like r7g.large.search'],
])('%j is refused', (openSearch, why) => {
  expect(() => GitOptions.parse({ ...git, openSearch })).toThrow(why);
});
