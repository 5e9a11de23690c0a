import { expect, test } from 'vitest';
import {
  apiLimit,
  consumerLimit,
  routerLimit,
  streamsLimit,
  tokensLimit,
} from '../../lib/parts/concurrency.ts';
import { CellOptions, checked, type DeploymentConfig, readDeployment } from '../../lib/parts/config.ts';

const HERE = { account: '111111111111', region: 'us-east-1' };
const domain = (region: string) => ({
  name: 'ci.example.com',
  certificateArn: `arn:aws:acm:${region}:111111111111:certificate/1`,
});

const withProvider = (provider: object) => ({
  cells: [{ name: 'a', pools: [{ name: 'p', labels: ['x'], providers: [provider] }] }],
});

test.each<[object, string]>([
  [{ cells: [] }, 'list at least one cell'],
  [{ cells: [{ name: 'My-Cell' }] }, 'cells[0].name: a cell name is 1 to 20'],
  [{ cells: [{ name: 'router' }] }, 'the router has that name'],
  [{ cells: [{ name: 'a' }, { name: 'a' }] }, 'the name "a" is used twice'],
  [
    { cells: [{ name: 'a', regoin: 'eu-west-1' }] },
    'cells[0]: "regoin" is not a key here. Did you mean "region"?',
  ],
  [{ cell: [], cells: [{ name: 'a' }] }, '✖ "cell" is not a key here. Did you mean "cells"?'],
  [{ cells: [{ name: 'a', settings: { leasMs: 1 } }] }, 'Did you mean "leaseMs"?'],
  [{ cells: [{ name: 'a', providers: { kubernetes: {} } }] }, 'The keys are ec2, fargate, network'],
  [
    withProvider({ provider: 'fargat' }),
    'provider: "fargat" is not one of ec2, fargate, local. Did you mean "fargate"?',
  ],
  [withProvider({ provider: 'ec2', market: 'ondemand' }), 'Did you mean "on-demand"?'],
  [{ name: 'My Staging', cells: [{ name: 'a' }] }, "name: a deployment's name is 1 to 12"],
  [{ cells: [{}] }, 'cells[0].name: it is missing'],
  [{ retainData: 'no', cells: [{ name: 'a' }] }, 'retainData: it must be true or false'],
  [{ lambdaQuota: 1, cells: [{ name: 'a' }] }, 'lambdaQuota: it must be at least 10'],
  [{ account: 111111111111, cells: [{ name: 'a' }] }, 'an account id is 12 digits, in quotes'],
  [{ dashboardDomain: {}, cells: [{ name: 'a' }] }, 'put it in "router" or in a cell'],
  [
    { account: '222222222222', cells: [{ name: 'a', dashboardDomain: domain('us-east-1') }] },
    'must be in the account 222222222222',
  ],
  [{ account: '1234', cells: [{ name: 'a' }] }, 'an account id is 12 digits'],
  [{ cells: [{ name: 'a', region: 'Ireland' }] }, 'a Region is written like'],
  [{ cells: [{ name: 'a', ...HERE }] }, '"router" needs an account and a region'],
  [{ cells: [{ name: 'a', lambdaQuota: 10 }] }, 'has one lambdaQuota, not none and 10'],
  [{ logRetentionDays: 31, cells: [{ name: 'a' }] }, 'CloudWatch keeps logs for one of'],
  [{ cells: [{ name: 'a', settings: { sweepSeconds: 0.5 } }] }, 'cells[0].settings.sweepSeconds'],
  [{ cells: [{ name: 'a', settings: { leaseMs: 5000 } }] }, 'a lease would lapse between two heartbeats'],
  [{ cells: [{ name: 'a', dedicatedTo: ['Acme'] }] }, 'a tenant name is'],
  [{ ...HERE, cells: [{ name: 'a', domain: domain('eu-west-1') }] }, 'must be in 111111111111 in us-east-1'],
  [
    { router: { domain: domain('us-east-1') }, cells: [{ name: 'a', domain: domain('us-east-1') }] },
    'the domain ci.example.com is used twice',
  ],
])('the mistake in %j is named', (config, message) => {
  expect(() => readDeployment(config as DeploymentConfig)).toThrow(message);
});

test.each([
  [{ name: 'europewest1a', deployment: 'production' }, '20 characters together'],
  [
    { name: 'a', cloudFront: false, dashboardDomain: domain('us-east-1') },
    'with cloudFront off there is no dashboard',
  ],
])("the mistake in a cell's %j is named", (props, message) => {
  expect(() => checked('it', CellOptions, props)).toThrow(message);
});

test('the router and each cell take the options at the top unless they have their own', () => {
  const { router, cells } = readDeployment({
    ...HERE,
    logRetentionDays: 7,
    cells: [{ name: 'a' }, { name: 'b', region: 'eu-west-1', logRetentionDays: 90 }],
  });
  expect([router, ...cells]).toMatchObject([
    { ...HERE, logRetentionDays: 7 },
    { ...HERE, logRetentionDays: 7 },
    { ...HERE, region: 'eu-west-1', logRetentionDays: 90 },
  ]);
});

test('reservations always fit the quota, and leave most of it to the runners', () => {
  for (const quota of [undefined, 10, 50, 100, 110, 120, 200, 1000, 10_000]) {
    for (const cells of [1, 2, 9, 50]) {
      const ofCell = [apiLimit(quota, cells).reserved, streamsLimit(quota, cells), tokensLimit(quota, cells)];
      const reserved =
        cells * ofCell.reduce((sum = 0, units = 0) => sum + units, 0) +
        2 * (routerLimit(quota).reserved ?? 0);
      expect(reserved).toBeLessThanOrEqual(Math.max(0, Math.min((quota ?? 0) - 100, (quota ?? 0) * 0.35)));
    }
  }
  expect(apiLimit(1000, 1)).toEqual({ reserved: 100, requestsPerSecond: 1000 });
  expect(apiLimit(10, 1)).toEqual({ reserved: undefined, requestsPerSecond: 20 });
  expect([1000, 500, 10].map((quota) => consumerLimit(quota, 1, 50))).toEqual([35, 17, 2]);
});
