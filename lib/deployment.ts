import { CfnOutput, CrossStackReferences, ReferenceStrength, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { Cell } from './cell.ts';
import { GitDomain } from './git/domain.ts';
import {
  type CellEntry,
  type Deployment,
  type DeploymentConfig,
  placeOf,
  readDeployment,
} from './parts/config.ts';
import { type Named, prefixOf } from './parts/function.ts';
import type { SharedGit } from './parts/git-options.ts';
import { type RoutedCell, Router } from './router.ts';

export interface Waggle {
  router: Router;
  cells: Cell[];
}

/**
 * Adds the stacks `waggle-<cell>` and `waggle-router` to an app or a stage, each after the deployment's name if it has one.
 * Each wave of cells waits for the one before, and the router for them all, so a release stops at the first canary that fails.
 */
export function addWaggle(scope: Construct, config: DeploymentConfig): Waggle {
  const deployment = readDeployment(config);
  const gitHomes = addGitDomain(scope, deployment);
  const cells = deployment.cells.map((entry, index) => ({
    wave: entry.wave ?? Math.floor(Math.log2(index + 1)) + 1,
    routed: addCell(scope, deployment, entry, gitHomes.get(entry)),
  }));
  const { account, region, ...options } = deployment.router;
  const routerStack = createStack(
    scope,
    { name: 'router', deployment: deployment.name },
    { account, region },
  );
  // Weak references cross accounts and Regions, and never hold up a change to a cell.
  CrossStackReferences.of(routerStack).consume(ReferenceStrength.WEAK);
  const router = new Router(routerStack, 'Router', {
    ...options,
    bundles: deployment.bundles,
    deployment: deployment.name,
    cells: cells.map(({ routed }) => routed),
  });
  addOutputs(router);

  const waves = [...new Set(cells.map(({ wave }) => wave))]
    .sort((a, b) => a - b)
    .map((number) => cells.filter(({ wave }) => wave === number).map(({ routed }) => Stack.of(routed.cell)));
  for (const [index, stacks] of [...waves, [routerStack]].entries()) {
    for (const earlier of waves[index - 1] ?? []) {
      for (const stack of stacks) stack.addStackDependency(earlier, 'its canary must pass first');
    }
  }
  return { router, cells: cells.map(({ routed }) => routed.cell) };
}

interface GitHome {
  stack: Stack;
  sharedGit: SharedGit;
}

/** Adds the stack `waggle-git` beside the router's, if any cell has `git`. Returns what each of those is to know of it. */
function addGitDomain(
  scope: Construct,
  { name: deployment, router, cells }: Deployment,
): Map<CellEntry, GitHome> {
  const hosts = cells.filter(({ git }) => git);
  const [first] = hosts;
  if (!first?.git) return new Map();
  const owner = { ...router, name: 'git', deployment };
  const stack = createStack(scope, owner, { account: router.account, region: router.region });
  const domain = new GitDomain(stack, owner, first.git, first.name);
  const zoneRoles = domain.admit(
    hosts.flatMap(({ name, account }) => (account && account !== router.account ? { name, account } : [])),
  );
  const sharedWith = ({ name }: CellEntry): SharedGit => ({
    secretArn: domain.secret.arn,
    peers: hosts.map((host) => host.name).filter((peer) => peer !== name),
    zoneRoleArn: zoneRoles.get(name),
  });
  return new Map(hosts.map((host) => [host, { stack, sharedGit: sharedWith(host) }]));
}

function addCell(
  scope: Construct,
  { name: deployment, router, cells, bundles }: Deployment,
  entry: CellEntry,
  git: GitHome | undefined,
): RoutedCell {
  const { account, region, wave: _wave, capacity, dedicatedTo, ...options } = entry;
  const stack = createStack(scope, { name: entry.name, deployment }, { account, region });
  if (git) {
    CrossStackReferences.of(stack).consume(ReferenceStrength.WEAK);
    stack.addStackDependency(git.stack, 'its tasks need the host key');
  }
  const cell = new Cell(stack, 'Cell', {
    ...options,
    sharedGit: git?.sharedGit,
    bundles,
    deployment,
    cellsInRegion: cells.filter((other) => placeOf(other) === placeOf(entry)).length,
    routerAccount: router.account === account ? undefined : router.account,
    issuerUrl: router.domain && `https://${router.domain.name}`,
  });
  addOutputs(cell);
  return { cell, capacity, dedicatedTo };
}

function createStack(scope: Construct, owner: Named, env: { account?: string; region?: string }): Stack {
  return new Stack(scope, prefixOf(owner), { env, description: `Waggle: ${owner.name}` });
}

function addOutputs(owner: Cell | Router): void {
  const { gateway, edge, adminToken, alarms } = owner;
  const output = (id: string, description: string, value: string) =>
    new CfnOutput(Stack.of(owner), id, { description, value });
  output('Url', 'The value for WAGGLE_URL', gateway.url);
  if (edge) {
    output('DashboardUrl', 'Where the dashboard is', edge.url);
    output('DashboardTarget', 'Where a dashboardDomain must point', edge.distribution.distributionDomainName);
  }
  output('AdminTokenSecret', 'The name of the admin token in Secrets Manager', adminToken.secretName);
  output('AlarmTopic', 'Subscribe your pager to it', alarms.topic.topicArn);
  const table = owner instanceof Cell ? owner.storage.table : owner.table;
  output('Table', 'The table in use, for a restore', table.tableName);
  if (owner instanceof Cell && owner.storage.gitBucket)
    output('GitBucket', 'For "waggle cell undelete", after a restore', owner.storage.gitBucket.bucketName);
  if (gateway.domain)
    output('DomainTarget', 'Where the domain must point', gateway.domain.regionalDomainName);
}
