import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { expect, test } from 'vitest';
import { queueName } from '../../cells/platform/config/topology.ts';
import { readDeployment } from '../../lib/parts/config.ts';
import { declarePools } from '../../lib/parts/pools.ts';
import { listPools } from '../../protocol/ci/pools.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, until } from '../support/stack.ts';
import { PaperProvider } from './paper.ts';

const POOL = {
  name: 'linux',
  labels: ['ubuntu-*'],
  min: 2,
  providers: [{ provider: 'ec2', size: ['m7g.large'] }],
};

function rulesFor(pools?: object[]) {
  const [cell] = readDeployment({ cells: [{ name: 'a', providers: { ec2: {} }, pools }] }).cells;
  const stack = new Stack(new App({ outdir: scratch() }));
  declarePools(stack, new Queue(stack, 'fleet'), cell);
  return Object.values(Template.fromStack(stack).findResources('AWS::Events::Rule'));
}

test("the message that a config's pools synthesize to makes those pools, and their machines", async () => {
  expect(rulesFor()).toEqual([]);
  const [{ Properties }] = rulesFor([POOL]);
  const ec2 = new PaperProvider();
  await using stack = await startTestStack({ providers: () => ({ ec2 }) });
  const QueueUrl = stack.config.queueUrlPrefix + queueName(stack.config.name, 'fleet');
  await stack.clients.sqs.send(
    new SendMessageCommand({ QueueUrl, MessageBody: Properties.Targets[0].Input }),
  );
  await until(() => ec2.up('linux').length === 2);
  expect((await stack.admin.call(listPools, {})).pools).toMatchObject([{ ...POOL, declared: true }]);
});

test.for([
  [[POOL, POOL], 'the name "linux" is used twice'],
  [[{ ...POOL, providers: [{ provider: 'local' }] }], `"local", which is not among the cell's providers`],
  [[{ ...POOL, max: 1 }], 'above the maximum of 1'],
  [Array.from({ length: 100 }, (_, n) => ({ ...POOL, name: `pool-${n}` })), 'characters of 8192'],
])('mistake %# is named at synth', ([pools, words]) => {
  expect(() => rulesFor(pools)).toThrow(words);
});
