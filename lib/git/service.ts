import { Annotations, Fn, Token } from 'aws-cdk-lib';
import { CfnScalableTarget, CfnScalingPolicy } from 'aws-cdk-lib/aws-applicationautoscaling';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { CfnCluster, CfnService } from 'aws-cdk-lib/aws-ecs';
import { Construct } from 'constructs';
import { METRICS } from '../../cells/platform/config/topology.ts';
import { acknowledgeFor } from '../parts/acknowledge.ts';
import type { CellOptions } from '../parts/config.ts';
import { dimensionsOf, type Named, prefixOf } from '../parts/function.ts';
import type { GitOptions } from '../parts/git-options.ts';
import { mapRecord } from '../parts/map-record.ts';
import { createVpc, VPCS_IN_REGION } from '../providers/network.ts';
import { GitBalancer, PORTS, type Vpc } from './balancer.ts';
import { GitDomain } from './domain.ts';
import { SearchDomain } from './opensearch.ts';
import { CONTAINER, defineTask, type TaskPlan } from './tasks.ts';

/** In percent, of the processors and of each transport's budget. Full clones are held back from 60. */
const TARGET_LOAD = 40;

/** A cell's git service. A cell without `git` has none of it. */
export class GitService extends Construct {
  readonly balancer: GitBalancer;
  readonly service: CfnService;
  readonly search: SearchDomain | undefined;

  constructor(scope: Construct, cell: CellOptions, plan: Omit<TaskPlan, 'shared'> & { keyArn: string }) {
    super(scope, 'Git');
    const { options, keyArn } = plan;
    const shared = cell.sharedGit ?? {
      secretArn: new GitDomain(this, cell, options, cell.name).secret.arn,
      peers: [],
    };
    const network = new Construct(this, 'network');
    const vpc = options.network ?? createOwnVpc(network, cell);
    this.balancer = new GitBalancer(this, cell, options, vpc, shared.zoneRoleArn);
    // A load balancer cannot face the internet before its VPC does.
    this.balancer.resource.node.addDependency(network);

    const securityGroup = this.#createSecurityGroup(cell.name, vpc);
    this.search =
      options.openSearch &&
      new SearchDomain(this, options.openSearch, {
        cell,
        vpc,
        clientGroup: securityGroup,
        keyArn,
      });

    const cluster = new CfnCluster(this, 'cluster', { clusterName: `${prefixOf(cell)}-git` });
    acknowledgeFor(
      cluster,
      'ECS4',
      "ECS's free metrics and the service's own have all that the alarms need.",
    );
    this.service = new CfnService(this, 'service', {
      cluster: cluster.ref,
      taskDefinition: defineTask(this, cell, { ...withSearch(plan, this.search), shared }).ref,
      launchType: 'FARGATE',
      // The tasks are what is billed, and they get no tag otherwise.
      propagateTags: 'SERVICE',
      // With no `desiredCount`, a release keeps as many tasks as the load has called for.
      deploymentConfiguration: {
        minimumHealthyPercent: 100,
        maximumPercent: 200,
        deploymentCircuitBreaker: { enable: true, rollback: true },
      },
      availabilityZoneRebalancing: 'ENABLED',
      healthCheckGracePeriodSeconds: 120,
      networkConfiguration: {
        awsvpcConfiguration: {
          subnets: vpc.subnetIds,
          securityGroups: withGroup(vpc.securityGroupIds ?? [], securityGroup),
          // In place of a NAT gateway. Only the load balancer can connect to it.
          assignPublicIp: 'ENABLED',
        },
      },
      loadBalancers: Object.values(
        mapRecord(PORTS, (name, { inner }) => ({
          containerName: CONTAINER,
          containerPort: inner,
          targetGroupArn: this.balancer.targets[name].ref,
        })),
      ),
    });
    // ECS refuses a target group that has no listener yet.
    this.service.node.addDependency(this.balancer);
    this.#scale(cell, `service/${cluster.ref}/${this.service.attrName}`, options.tasks);
  }

  #createSecurityGroup(cell: string, { vpcId }: Vpc): string {
    return new CfnSecurityGroup(this, 'security-group', {
      vpcId,
      groupDescription: `Waggle ${cell}: the git service, behind its load balancer`,
      securityGroupIngress: Object.values(PORTS).map(({ inner }) => ({
        ...{ ipProtocol: 'tcp', fromPort: inner, toPort: inner },
        sourceSecurityGroupId: this.balancer.securityGroup,
      })),
      // AWS's own services, the other cells, and the sources of mirrors.
      securityGroupEgress: [{ ipProtocol: 'tcp', fromPort: 443, toPort: 443, cidrIp: '0.0.0.0/0' }],
    }).attrGroupId;
  }

  /** It grows when any of the three is above its target, and shrinks only when all are below. */
  #scale(cell: Named, resourceId: string, { min, max }: GitOptions['tasks']): void {
    const target = new CfnScalableTarget(this, 'scaling', {
      resourceId,
      serviceNamespace: 'ecs',
      scalableDimension: 'ecs:service:DesiredCount',
      minCapacity: min,
      maxCapacity: max,
    });
    const dimensions = Object.entries(dimensionsOf(cell)).map(([name, value]) => ({
      name,
      value,
    }));
    const budget = (metricName: string) => ({
      customizedMetricSpecification: {
        namespace: METRICS.namespace,
        metricName,
        dimensions,
        statistic: 'Average',
      },
    });
    const signals = {
      cpu: { predefinedMetricSpecification: { predefinedMetricType: 'ECSServiceAverageCPUUtilization' } },
      https: budget('GitHttpLoad'),
      ssh: budget('GitSshLoad'),
    };
    for (const [name, signal] of Object.entries(signals)) {
      new CfnScalingPolicy(this, `scaling-by-${name}`, {
        policyName: name,
        policyType: 'TargetTrackingScaling',
        scalingTargetId: target.ref,
        // A task that goes takes its cache with it, so they go slowly.
        targetTrackingScalingPolicyConfiguration: {
          ...signal,
          targetValue: TARGET_LOAD,
          scaleOutCooldown: 60,
          scaleInCooldown: 900,
        },
      });
    }
  }
}

/** A list that is a token can grow only as text. */
function withGroup(ids: string[], own: string): string[] {
  return Token.isUnresolved(ids) ? Fn.split(',', `${own},${Fn.join(',', ids)}`) : [own, ...ids];
}

/** Only the git service calls the domain, so only its config names it. */
function withSearch(plan: Omit<TaskPlan, 'shared'>, search?: SearchDomain): Omit<TaskPlan, 'shared'> {
  const { options, config, statements } = plan;
  if (!search || !config.git) return plan;
  const git = { ...config.git, openSearch: { url: search.url, signed: true } };
  return { options, config: { ...config, git }, statements: [...statements, ...search.statements] };
}

/** Apart from that of the machines, which run tenants' code. */
function createOwnVpc(scope: Construct, { name, cellsInRegion, providers }: CellOptions): Vpc {
  if (cellsInRegion * (providers && !providers.network ? 2 : 1) >= VPCS_IN_REGION) {
    const advice = 'Raise that quota, or give the cells one git.network';
    const warning = `Each git service makes a VPC, and a Region allows ${VPCS_IN_REGION} by default. ${advice}`;
    Annotations.of(scope).addWarningV2('waggle:vpc-quota', warning);
  }
  return createVpc(scope, `${name}-git`, 2);
}
