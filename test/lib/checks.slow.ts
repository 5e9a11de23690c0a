/** That cdk-nag and CDK's validator are on, and fail a synth. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CfnResource, Stack } from 'aws-cdk-lib';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { checkedApp } from '../deployed/assembly.ts';

test.each<[string, (stack: Stack) => unknown, RegExp]>([
  ['cdk-nag', (stack) => new Queue(stack, 'plain'), /AwsSolutions-SQS4/],
  [
    "CDK's validator",
    (stack) => new CfnResource(stack, 'logs', { type: 'AWS::Logs::LogGroup', properties: { Retention: 1 } }),
    /Retention/,
  ],
])('%s refuses what it should', (_, add, finding) => {
  const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const app = checkedApp(folder);
  add(new Stack(app, 'test'));
  expect(() => app.synth()).toThrow(finding);
});
