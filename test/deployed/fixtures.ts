/**
 * The bundles of a cdk.out, deployed by their templates onto the emulators: two cells in one account, where only
 * the policies keep them apart, and the router in another account and Region.
 */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { prefixOf } from '../../lib/parts/function.ts';
import { bundleFunctions, bundleServices } from '../../scripts/bundle.ts';
import { HOOK_SETTINGS } from '../webhooks/deployed.ts';
import { type Json, synthesize } from './assembly.ts';
import { type Deployment, deploy } from './deploy.ts';
import type { DeployedStack } from './stack.ts';

export const ACCOUNT = '111111111111';
export const GIT = {
  domain: 'git.example.com',
  hostedZoneId: 'Z0123456789ABCDEFGHIJ',
  certificateArn: `arn:aws:acm:us-east-1:${ACCOUNT}:certificate/1`,
};
const QUICK = {
  offerVisibilitySeconds: 1,
  sweepSeconds: 1,
  followUpMs: 1000,
  cacheMs: 100,
  downloadGraceMs: 1,
  removalQuietMs: 1,
  indexLagMs: 0,
  settleMs: 500,
  hooks: HOOK_SETTINGS,
  breaker: { slowCallMs: 60_000, openMs: 1000, rampMs: 1000 },
};

export let cloud: Deployment;
export let [a, ab, front]: DeployedStack[] = [];

/** Deploys for the calling file. Each of its tests fails if it leaves a call that IAM would have refused. */
export function useDeployment({ git = undefined, name = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
  beforeAll(async () => {
    await bundleFunctions(join(folder, 'functions'));
    if (git) await bundleServices(join(folder, 'services'));
    const assembly = synthesize(folder, {
      name,
      account: ACCOUNT,
      region: 'us-east-1',
      lambdaQuota: 1000,
      router: { account: '999999999999', region: 'eu-west-1', settings: { cacheMs: 100 } },
      // One name begins with the other, which a careless wildcard would match.
      cells: [
        { name: 'a', git, settings: { ...QUICK, leaseMs: 600_000 } },
        { name: 'ab', git, settings: { ...QUICK, leaseMs: 2000, heartbeatMs: 500 } },
      ],
    });
    cloud = await deploy(assembly);
    [a, ab, front] = ['a', 'ab', 'router'].map((owner) =>
      cloud.stacks.get(prefixOf({ name: owner, deployment: name })),
    );
  }, 600_000);

  afterEach(() => expect(takeViolations()).toEqual([]));

  afterAll(async () => {
    await cloud?.stop();
    rmSync(folder, { recursive: true, force: true });
  });
}

export function takeViolations() {
  const violations = [...cloud.aws.violations];
  cloud.aws.violations.clear();
  return violations;
}

/** The metrics that a stack's functions have printed, as CloudWatch would file them. */
export function emitted(stack: DeployedStack) {
  const lines = [...stack.functions.values(), ...(stack.task ? [stack.task] : [])]
    .flatMap(({ lines }) => lines)
    .filter((line) => line._aws);
  return lines.flatMap((line) =>
    line._aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }: Json) =>
      Dimensions.flatMap((names: string[]) =>
        Metrics.map(({ Name }: Json) => ({
          Namespace,
          MetricName: Name,
          Dimensions: names.toSorted().map((name) => ({ Name: name, Value: line[name] })),
          value: line[Name],
        })),
      ),
    ),
  );
}

export const valuesOf = (stack: DeployedStack, name: string) =>
  emitted(stack).flatMap(({ MetricName, value }) => (MetricName === name ? value : []));
