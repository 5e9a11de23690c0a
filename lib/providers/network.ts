/** Where machines run. Their own security group lets nothing connect to one, not even its neighbour. The functions stay outside any VPC. */
import { Fn } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type { Construct } from 'constructs';
import { acknowledge } from '../parts/acknowledge.ts';
import type { ProviderOptions } from '../parts/provider-options.ts';

export interface Network {
  subnets: string[];
  securityGroups: string[];
  publicIp: boolean;
}

/** AWS's default quota, of which the account's default VPC takes one. */
export const VPCS_IN_REGION = 5;

/** Clear of Docker's own 172.17 and up. Each zone has a quarter: 16,379 machines. */
const ADDRESSES = '10.77';

export function createNetwork(
  scope: Construct,
  cell: string,
  { network, zones = 2 }: ProviderOptions,
): Network {
  const { vpcId, subnetIds, publicIp, securityGroupIds = [] } = network ?? createVpc(scope, cell, zones);
  const group = new ec2.CfnSecurityGroup(scope, 'security-group', {
    vpcId,
    groupDescription: `Waggle ${cell}: machines, outbound only`,
    securityGroupEgress: [{ ipProtocol: '-1', cidrIp: '0.0.0.0/0', description: 'Jobs fetch from anywhere' }],
  });
  return { subnets: subnetIds, securityGroups: [group.attrGroupId, ...securityGroupIds], publicIp };
}

/** From CloudFormation's own resources, since CDK's `Vpc` asks the account for its zones at synth. */
export function createVpc(
  scope: Construct,
  name: string,
  zones: number,
): NonNullable<ProviderOptions['network']> {
  const vpc = new ec2.CfnVPC(scope, 'vpc', {
    cidrBlock: `${ADDRESSES}.0.0/16`,
    enableDnsHostnames: true,
    tags: [{ key: 'Name', value: `waggle-${name}` }],
  });
  acknowledge(vpc, 'VPC7');
  const vpcId = vpc.ref;
  const gatewayId = new ec2.CfnInternetGateway(scope, 'gateway').ref;
  const attachment = new ec2.CfnVPCGatewayAttachment(scope, 'attachment', {
    vpcId,
    internetGatewayId: gatewayId,
  });
  const routeTableId = new ec2.CfnRouteTable(scope, 'routes', { vpcId }).ref;
  const route = new ec2.CfnRoute(scope, 'internet', {
    routeTableId,
    gatewayId,
    destinationCidrBlock: '0.0.0.0/0',
  });
  route.node.addDependency(attachment);

  const subnetIds = Array.from({ length: zones }, (_, zone) => {
    const subnetId = new ec2.CfnSubnet(scope, `subnet-${zone}`, {
      vpcId,
      cidrBlock: `${ADDRESSES}.${zone * 64}.0/18`,
      availabilityZone: Fn.select(zone, Fn.getAzs()),
    }).ref;
    new ec2.CfnSubnetRouteTableAssociation(scope, `subnet-${zone}-routes`, { subnetId, routeTableId });
    return subnetId;
  });
  return { vpcId, subnetIds, publicIp: true };
}
