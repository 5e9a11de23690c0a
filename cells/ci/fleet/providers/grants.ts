/** What the autoscaler may do with each provider. Nothing here lets it touch a machine of another cell. */
import type { ProviderGrant } from '../../../platform/runtime/provider.ts';
import { TAGS } from './tags.ts';

interface Place {
  partition: string;
  region: string;
  account: string;
}

interface Ec2Resources {
  cell: string;
  templates: string[];
  subnets: string[];
  securityGroups: string[];
  roleArn: string;
}

export function ec2Grants({ partition, region, account }: Place, own: Ec2Resources): ProviderGrant[] {
  const arn = (path: string) => `arn:${partition}:ec2:${region}:${account}:${path}`;
  // An instant fleet runs its instances with the caller's own permissions.
  const launch = ['ec2:CreateFleet', 'ec2:RunInstances'];
  return [
    {
      actions: launch,
      resources: [
        ...own.templates.map((id) => arn(`launch-template/${id}`)),
        ...own.subnets.map((id) => `arn:${partition}:ec2:${region}:*:subnet/${id}`),
        ...own.securityGroups.map((id) => `arn:${partition}:ec2:${region}:*:security-group/${id}`),
        ...['fleet', 'volume', 'network-interface', 'spot-instances-request'].map((kind) => arn(`${kind}/*`)),
        ...['image', 'snapshot'].map((kind) => `arn:${partition}:ec2:${region}::${kind}/*`),
      ],
    },
    {
      actions: launch,
      resources: [arn('instance/*')],
      conditions: { StringEquals: { [`aws:RequestTag/${TAGS.cell}`]: own.cell } },
    },
    {
      // Only at launch, or it could tag any instance as its own and then terminate it.
      actions: ['ec2:CreateTags'],
      resources: [arn('instance/*'), arn('volume/*')],
      conditions: { StringEquals: { 'ec2:CreateAction': ['CreateFleet', 'RunInstances'] } },
    },
    {
      actions: ['ec2:TerminateInstances'],
      resources: [arn('instance/*')],
      conditions: { StringEquals: { [`aws:ResourceTag/${TAGS.cell}`]: own.cell } },
    },
    { actions: ['ec2:DescribeInstances'], resources: ['*'] },
    passRole(own.roleArn, 'ec2.amazonaws.com'),
    {
      // An account's first spot instance makes this role.
      actions: ['iam:CreateServiceLinkedRole'],
      resources: [`arn:${partition}:iam::${account}:role/aws-service-role/spot.amazonaws.com/*`],
      conditions: { StringEquals: { 'iam:AWSServiceName': 'spot.amazonaws.com' } },
    },
  ];
}

interface FargateResources {
  cluster: string;
  taskDefinitionArns: string[];
  executionRoleArn: string;
}

export function fargateGrants({ partition, region, account }: Place, own: FargateResources): ProviderGrant[] {
  const arn = (path: string) => `arn:${partition}:ecs:${region}:${account}:${path}`;
  const tasks = [arn(`task/${own.cluster}/*`)];
  const inCluster = { ArnEquals: { 'ecs:cluster': arn(`cluster/${own.cluster}`) } };
  return [
    { actions: ['ecs:RunTask'], resources: own.taskDefinitionArns, conditions: inCluster },
    {
      actions: ['ecs:TagResource'],
      resources: tasks,
      conditions: { StringEquals: { 'ecs:CreateAction': 'RunTask' } },
    },
    { actions: ['ecs:StopTask', 'ecs:DescribeTasks'], resources: tasks },
    { actions: ['ecs:ListTasks'], resources: ['*'], conditions: inCluster },
    passRole(own.executionRoleArn, 'ecs-tasks.amazonaws.com'),
  ];
}

function passRole(roleArn: string, service: string): ProviderGrant {
  return {
    actions: ['iam:PassRole'],
    resources: [roleArn],
    conditions: { StringEquals: { 'iam:PassedToService': service } },
  };
}
