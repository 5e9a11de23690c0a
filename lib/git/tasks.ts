/** The definition of a git service's task, and its two roles. */
import { Stack } from 'aws-cdk-lib';
import { CfnTaskDefinition } from 'aws-cdk-lib/aws-ecs';
import { PolicyDocument, type PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type { CellConfigInput } from '../../cells/platform/config/config.ts';
import { cellHostOf } from '../../cells/platform/config/git-topology.ts';
import { CONFIG_VARIABLE } from '../../cells/platform/config/topology.ts';
import { acknowledge } from '../parts/acknowledge.ts';
import { readingSecrets } from '../parts/admin-token.ts';
import { createLogGroup, metricVariables, type Owner, prefixOf } from '../parts/function.ts';
import type { GitOptions, SharedGit } from '../parts/git-options.ts';
import { allow } from '../parts/grants.ts';
import { pulling, STOP_SECONDS } from '../providers/fargate.ts';
import { PORTS } from './balancer.ts';
import { BOOT_SCRIPT, publishBundle } from './boot.ts';
import { gitRolePath } from './domain.ts';

export const CONTAINER = 'git';

export interface TaskPlan {
  options: GitOptions;
  shared: SharedGit;
  config: CellConfigInput;
  /** What the topology says that the service uses. */
  statements: PolicyStatement[];
}

export function defineTask(scope: Construct, cell: Owner, plan: TaskPlan): CfnTaskDefinition {
  const { options, shared } = plan;
  const stack = Stack.of(scope);
  const bundle = publishBundle(scope, cell);
  const logs = createLogGroup(scope, cell, 'service');
  const createRole = (name: string, statements: PolicyStatement[]) => {
    const role = new Role(scope, `${name}-role`, {
      path: gitRolePath(cell),
      assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com', {
        conditions: { StringEquals: { 'aws:SourceAccount': stack.account } },
      }),
      inlinePolicies: { uses: new PolicyDocument({ statements }) },
    });
    acknowledge(role, 'IAM5');
    return role.roleArn;
  };

  const peers = shared.peers.map((peer) => `https://${cellHostOf(options.domain, peer)}`);
  const environment = {
    ...bundle.environment,
    ...metricVariables(cell),
    [CONFIG_VARIABLE]: stack.toJsonString(plan.config),
    WAGGLE_GIT_PEERS: peers.join(','),
    WAGGLE_GIT_BIND: '0.0.0.0',
    WAGGLE_GIT_HTTP_PORT: String(PORTS.https.inner),
    WAGGLE_GIT_SSH_PORT: String(PORTS.ssh.inner),
    WAGGLE_GIT_CACHE: '/home/node/cache',
  };
  const definition = new CfnTaskDefinition(scope, 'task', {
    family: `${prefixOf(cell)}-git`,
    requiresCompatibilities: ['FARGATE'],
    networkMode: 'awsvpc',
    runtimePlatform: { operatingSystemFamily: 'LINUX', cpuArchitecture: 'ARM64' },
    cpu: String(options.cpus * 1024),
    memory: String(options.cpus * 4096),
    ephemeralStorage: { sizeInGiB: options.diskGb },
    taskRoleArn: createRole('task', [...plan.statements, ...allow(['s3:GetObject'], bundle.arns)]),
    // Fargate's own agent holds this one, out of the container's reach.
    executionRoleArn: createRole('execution', [
      ...allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logs.logGroupArn]),
      ...readingSecrets([shared.secretArn], [`arn:${stack.partition}:kms:*:*:key/*`], [shared.secretArn]),
      ...pulling(options.image, stack),
    ]),
    containerDefinitions: [
      {
        name: CONTAINER,
        image: options.image,
        user: 'node',
        entryPoint: ['/bin/bash', '-c'],
        command: [BOOT_SCRIPT],
        environment: Object.entries(environment).map(([name, value]) => ({ name, value })),
        secrets: [{ name: 'WAGGLE_GIT_HOST_SECRET', valueFrom: shared.secretArn }],
        portMappings: Object.values(PORTS).map(({ inner }) => ({ containerPort: inner })),
        stopTimeout: STOP_SECONDS,
        // It reaps the processes that a killed git leaves, and passes SIGTERM on.
        linuxParameters: { initProcessEnabled: true, capabilities: { drop: ['ALL'] } },
        logConfiguration: {
          logDriver: 'awslogs',
          options: {
            'awslogs-group': logs.logGroupName,
            'awslogs-region': stack.region,
            'awslogs-stream-prefix': CONTAINER,
            // An outage of CloudWatch must not stop pushes.
            mode: 'non-blocking',
          },
        },
      },
    ],
  });
  acknowledge(definition, 'ECS2');
  return definition;
}
