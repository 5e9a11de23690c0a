import { Stack, Token } from 'aws-cdk-lib';
import { CfnCluster, CfnTaskDefinition } from 'aws-cdk-lib/aws-ecs';
import { PolicyDocument, type PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { fargateGrants } from '../../cells/ci/fleet/providers/grants.ts';
import { CONTAINER, type FargateConfig } from '../../cells/platform/config/providers.ts';
import type { ProviderGrant } from '../../cells/platform/runtime/provider.ts';
import { acknowledge } from '../parts/acknowledge.ts';
import { createLogGroup, type Owner, prefixOf, rolePath } from '../parts/function.ts';
import { allow } from '../parts/grants.ts';
import { mapRecord } from '../parts/map-record.ts';
import type { FargateOptions } from '../parts/provider-options.ts';

/** All of a spot notice, and the most that Fargate allows. */
export const STOP_SECONDS = 120;

/** A cluster, and a task definition for each architecture. A task has no role, so a job finds no credentials. */
export function createFargate(
  scope: Construct,
  cell: Owner,
  { image, diskGb }: FargateOptions,
  bootScript: string,
): { config: Pick<FargateConfig, 'cluster' | 'taskDefinitions'>; grants: ProviderGrant[] } {
  const stack = Stack.of(scope);
  const cluster = new CfnCluster(scope, 'cluster', {
    clusterName: prefixOf(cell),
    capacityProviders: ['FARGATE', 'FARGATE_SPOT'],
  });
  acknowledge(cluster, 'ECS4');

  const logs = createLogGroup(scope, cell, 'tasks');
  const statements = [
    ...allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logs.logGroupArn]),
    ...pulling(image, stack),
  ];
  // Fargate's own agent holds this one, out of the container's reach.
  const role = new Role(scope, 'execution-role', {
    path: rolePath(cell, 'machines'),
    assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com'),
    inlinePolicies: { uses: new PolicyDocument({ statements }) },
  });
  acknowledge(role, 'IAM5');

  const taskDefinitions = mapRecord({ x64: 'X86_64', arm64: 'ARM64' }, (architecture, cpuArchitecture) => {
    const definition = new CfnTaskDefinition(scope, `task-${architecture}`, {
      family: `${prefixOf(cell)}-${architecture}`,
      requiresCompatibilities: ['FARGATE'],
      networkMode: 'awsvpc',
      runtimePlatform: { operatingSystemFamily: 'LINUX', cpuArchitecture },
      // Each launch sets its pool's size in place of these.
      cpu: '1024',
      memory: '2048',
      ephemeralStorage: { sizeInGiB: diskGb },
      executionRoleArn: role.roleArn,
      containerDefinitions: [
        {
          name: CONTAINER,
          image,
          entryPoint: ['/bin/bash', '-c'],
          command: [bootScript],
          stopTimeout: STOP_SECONDS,
          // It reaps what a job orphans, and passes SIGTERM on.
          linuxParameters: { initProcessEnabled: true },
          logConfiguration: {
            logDriver: 'awslogs',
            options: {
              'awslogs-group': logs.logGroupName,
              'awslogs-region': stack.region,
              'awslogs-stream-prefix': architecture,
            },
          },
        },
      ],
    });
    return definition.ref;
  });
  return {
    config: { cluster: cluster.ref, taskDefinitions },
    grants: fargateGrants(stack, {
      cluster: cluster.ref,
      taskDefinitionArns: Object.values(taskDefinitions),
      executionRoleArn: role.roleArn,
    }),
  };
}

/** A public image needs nothing. */
export function pulling(image: string, stack: Stack): PolicyStatement[] {
  const place = repositoryOf(image);
  if (!place) return [];
  const repository = stack.formatArn({ service: 'ecr', resource: 'repository', ...place });
  return [
    ...allow(['ecr:GetAuthorizationToken'], ['*']),
    ...allow(
      ['ecr:BatchCheckLayerAvailability', 'ecr:GetDownloadUrlForLayer', 'ecr:BatchGetImage'],
      [repository],
    ),
  ];
}

/** A token does not show its repository, so it may be any in the stack's own account and Region. */
function repositoryOf(
  image: string,
): { account?: string; region?: string; resourceName: string } | undefined {
  if (Token.isUnresolved(image)) return { resourceName: '*' };
  const [, account, region, resourceName] =
    /^(\d{12})\.dkr\.ecr\.([\w-]+)\.[\w.]+\/([^:@]+)/.exec(image) ?? [];
  return resourceName ? { account, region, resourceName } : undefined;
}
