import { Stack } from 'aws-cdk-lib';
import { CfnLaunchTemplate } from 'aws-cdk-lib/aws-ec2';
import {
  Effect,
  InstanceProfile,
  PolicyDocument,
  PolicyStatement,
  Role,
  ServicePrincipal,
} from 'aws-cdk-lib/aws-iam';
import { ParameterValueType, StringParameter } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';
import { ec2Grants } from '../../cells/ci/fleet/providers/grants.ts';
import { qualified } from '../../cells/platform/config/deployment.ts';
import type { Ec2Config } from '../../cells/platform/config/providers.ts';
import type { ProviderGrant } from '../../cells/platform/runtime/provider.ts';
import { type Owner, rolePath } from '../parts/function.ts';
import { mapRecord } from '../parts/map-record.ts';
import type { Ec2Options } from '../parts/provider-options.ts';
import { AppTags } from './app-tags.ts';
import type { Network } from './network.ts';

const INSTANCE_METADATA = 'http://169.254.169.254';

/** A launch template for each architecture. A pool's types and market, and a machine's token, come with each launch. */
export function createEc2(
  scope: Construct,
  cell: Owner,
  { images, diskGb }: Ec2Options,
  { subnets, securityGroups, publicIp }: Network,
): { config: Pick<Ec2Config, 'templates' | 'metadataUrl'>; grants: ProviderGrant[] } {
  // A job can read these credentials. The denial also overrides any bucket or key that trusts the whole account.
  const nothing = new PolicyStatement({ effect: Effect.DENY, actions: ['*'], resources: ['*'] });
  const path = rolePath(cell, 'machines');
  const role = new Role(scope, 'instance-role', {
    path,
    assumedBy: new ServicePrincipal('ec2.amazonaws.com'),
    inlinePolicies: { nothing: new PolicyDocument({ statements: [nothing] }) },
  });
  const profile = new InstanceProfile(scope, 'instance-profile', { path, role });

  const tagSpecifications = new AppTags(scope).specifications;
  const templates = mapRecord(images, (architecture, image) => {
    const template = new CfnLaunchTemplate(scope, `template-${architecture}`, {
      launchTemplateData: {
        imageId: image.startsWith('/')
          ? StringParameter.valueForTypedStringParameterV2(scope, image, ParameterValueType.AWS_EC2_IMAGE_ID)
          : image,
        tagSpecifications,
        iamInstanceProfile: { arn: profile.instanceProfileArn },
        // One hop keeps a job's containers from the metadata.
        metadataOptions: { httpEndpoint: 'enabled', httpTokens: 'required', httpPutResponseHopLimit: 1 },
        instanceInitiatedShutdownBehavior: 'terminate',
        networkInterfaces: [
          {
            deviceIndex: 0,
            groups: securityGroups,
            associatePublicIpAddress: publicIp,
            deleteOnTermination: true,
          },
        ],
        blockDeviceMappings: [
          {
            deviceName: '/dev/sda1',
            ebs: { volumeType: 'gp3', volumeSize: diskGb, encrypted: true, deleteOnTermination: true },
          },
        ],
      },
    });
    return { id: template.ref, version: template.attrLatestVersionNumber };
  });
  return {
    config: { templates, metadataUrl: INSTANCE_METADATA },
    grants: ec2Grants(Stack.of(scope), {
      cell: qualified(cell, cell.name),
      templates: Object.values(templates).map(({ id }) => id),
      subnets,
      securityGroups,
      roleArn: role.roleArn,
    }),
  };
}
