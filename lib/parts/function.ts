/** A Lambda function from a prebuilt bundle, with a role and a log group of its own. */

import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { qualified } from '../../cells/platform/config/deployment.ts';
import { METRICS, SERVICE_VARIABLE } from '../../cells/platform/config/topology.ts';
import { acknowledge } from './acknowledge.ts';
import { ConfigError, type RouterOptions } from './config.ts';

/** By the package's own name, since this code lies at one depth in the source and at another in dist/. */
export const BUNDLES = join(
  createRequire(import.meta.url).resolve('waggle-ci/package.json'),
  '../dist/functions',
);

/** The router or a cell: what its functions and logs have in common. */
export interface Owner
  extends Pick<
    RouterOptions,
    'bundles' | 'deployment' | 'logRetentionDays' | 'restoredTable' | 'retainData'
  > {
  name: string;
}

interface FunctionPlan {
  name: string;
  timeoutSeconds: number;
  memoryMb: number;
  statements: PolicyStatement[];
  /** The variable that it reads, and what that holds as JSON. */
  config: [variable: string, value: object];
  reserved?: number;
  /** It sends to the queue that triggers it, a loop that Lambda would cut after about 16 turns. */
  loops?: boolean;
}

export function removalPolicyOf({ retainData }: Owner): RemovalPolicy {
  return retainData ? RemovalPolicy.RETAIN : RemovalPolicy.DESTROY;
}

export type Named = Pick<Owner, 'name' | 'deployment'>;

/** What the names of an owner's resources begin with, such as `waggle-one` or `staging-waggle-one`. */
export function prefixOf(owner: Named): string {
  return qualified(owner, `waggle-${owner.name}`);
}

/** Other accounts know an owner's roles by this, and those of one of its parts by the longer path. */
export function rolePath(owner: Named, part?: string): string {
  return `/${qualified(owner, 'waggle')}/${owner.name}/${part ? `${part}/` : ''}`;
}

/** Of an owner's own metrics. */
export function dimensionsOf(owner: Named): { service: string; cell: string } {
  return { service: qualified(owner, METRICS.service), cell: owner.name };
}

/** The variables by which a function or a task publishes under those dimensions. */
export function metricVariables(owner: Named): Record<string, string> {
  return owner.deployment ? { [SERVICE_VARIABLE]: dimensionsOf(owner).service } : {};
}

export function createLogGroup(scope: Construct, owner: Owner, name: string): LogGroup {
  const props = { retention: owner.logRetentionDays, removalPolicy: removalPolicyOf(owner) };
  return new LogGroup(scope, `${name}-logs`, props);
}

/** The folder that holds its `index.mjs`. */
export function bundleOf(owner: Owner, name: string): string {
  const bundle = join(owner.bundles ?? BUNDLES, name);
  if (!existsSync(join(bundle, 'index.mjs'))) {
    throw new ConfigError(`${bundle} has no index.mjs. In a checkout, "npm run build" makes the bundles`);
  }
  return bundle;
}

export function createFunction(scope: Construct, owner: Owner, plan: FunctionPlan): lambda.Function {
  const { name, config } = plan;
  const bundle = bundleOf(owner, name);
  const logGroup = createLogGroup(scope, owner, name);
  const logging = new PolicyStatement({
    actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
    resources: [logGroup.logGroupArn],
  });
  const role = new Role(scope, `${name}-role`, {
    path: rolePath(owner),
    assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { uses: new PolicyDocument({ statements: [...plan.statements, logging] }) },
  });
  acknowledge(role, 'IAM5');

  const fn = new lambda.Function(scope, name, {
    description: `Waggle ${owner.name}: ${name}`,
    runtime: lambda.Runtime.NODEJS_24_X,
    architecture: lambda.Architecture.ARM_64,
    code: lambda.Code.fromAsset(bundle),
    handler: 'index.handler',
    timeout: Duration.seconds(plan.timeoutSeconds),
    memorySize: plan.memoryMb,
    reservedConcurrentExecutions: plan.reserved,
    role,
    logGroup,
    recursiveLoop: plan.loops ? lambda.RecursiveLoop.ALLOW : lambda.RecursiveLoop.TERMINATE,
    environment: { [config[0]]: Stack.of(scope).toJsonString(config[1]), ...metricVariables(owner) },
  });
  acknowledge(fn, 'L1');
  return fn;
}

export function consume(
  fn: lambda.Function,
  queue: IQueue,
  limits: { batchSize: number; maxConcurrency: number },
): void {
  fn.addEventSourceMapping(queue.node.id, {
    eventSourceArn: queue.queueArn,
    batchSize: limits.batchSize,
    maxConcurrency: limits.maxConcurrency,
    reportBatchItemFailures: true,
  });
}

export function sendEveryMinute(scope: Construct, queue: IQueue, message: object): void {
  new Rule(scope, `${queue.node.id}-every-minute`, {
    schedule: Schedule.rate(Duration.minutes(1)),
    targets: [new SqsQueue(queue, { message: RuleTargetInput.fromObject(message) })],
  });
}
