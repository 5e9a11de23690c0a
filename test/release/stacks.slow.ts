/** CloudFormation deletes a resource whose logical id has changed, and replaces one whose name or key has. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RUNTIME } from '../../lib/providers/runtime.ts';
import { bundleFunctions } from '../../scripts/bundle.ts';
import { RELEASES, releaseFolder } from '../../scripts/releases.ts';
import { synthesize } from '../deployed/assembly.ts';
import { scratch } from '../support/scratch.ts';

/** What holds data or an address that users have noted, and the properties that cannot change in place. */
const LASTING = {
  'AWS::DynamoDB::Table': ['TableName', 'KeySchema'],
  'AWS::DynamoDB::GlobalTable': ['TableName', 'KeySchema'],
  'AWS::S3::Bucket': ['BucketName'],
  'AWS::KMS::Key': ['KeySpec', 'KeyUsage'],
  'AWS::SQS::Queue': ['QueueName', 'FifoQueue'],
  'AWS::SecretsManager::Secret': ['Name', 'GenerateSecretString'],
  'AWS::ApiGatewayV2::Api': ['ProtocolType'],
  'AWS::CloudFront::Distribution': [],
};

function lastingResources(directory) {
  const templates = readdirSync(directory).filter((name) => name.endsWith('.template.json'));
  return templates.flatMap((file) =>
    Object.entries(JSON.parse(readFileSync(join(directory, file), 'utf8')).Resources)
      .filter(([, { Type }]) => Type in LASTING)
      .map(([id, { Type, Properties }]) => ({
        file,
        id,
        Type,
        fixed: LASTING[Type].map((name) => Properties[name]),
      })),
  );
}

test.each(Object.values(RELEASES))('a deployment of %s updates in place', async (commit) => {
  const folder = scratch();
  for (const name of Object.keys(RUNTIME)) writeFileSync(join(folder, `${name}.tgz`), name);
  await bundleFunctions(join(folder, 'functions'));
  const config = {
    account: '111111111111',
    region: 'us-east-1',
    cells: [
      { name: 'one', providers: { ec2: {}, fargate: {}, runtime: folder } },
      { name: 'two', account: '222222222222', region: 'eu-west-1' },
    ],
  };

  const outdir = join(folder, 'released');
  const app = `
    import { App } from 'aws-cdk-lib';
    import { addWaggle } from 'waggle-ci/cdk';
    const app = new App(${JSON.stringify({ outdir })});
    addWaggle(app, ${JSON.stringify(config)});
    app.synth();`;
  execFileSync(process.execPath, ['--input-type=module', '--eval', app], { cwd: releaseFolder(commit) });
  const released = lastingResources(outdir);

  expect(new Set(released.map(({ Type }) => Type)).size).toBe(7);
  expect(lastingResources(synthesize(folder, config).directory)).toEqual(expect.arrayContaining(released));
});
