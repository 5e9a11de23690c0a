/** The network load balancer before a cell's git service, with its certificate and its name. */
import { Validations } from 'aws-cdk-lib';
import { CfnCertificate } from 'aws-cdk-lib/aws-certificatemanager';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { CfnListener, CfnLoadBalancer, CfnTargetGroup } from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import { PolicyDocument, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnRecordSet } from 'aws-cdk-lib/aws-route53';
import { AwsCustomResource, PhysicalResourceId } from 'aws-cdk-lib/custom-resources';
import { Construct } from 'constructs';
import { cellHostOf } from '../../cells/platform/config/git-topology.ts';
import { acknowledge, acknowledgeCdkFunction } from '../parts/acknowledge.ts';
import { createLogGroup, type Owner } from '../parts/function.ts';
import type { GitOptions } from '../parts/git-options.ts';
import { allow } from '../parts/grants.ts';
import { mapRecord } from '../parts/map-record.ts';
import { gitRolePath } from './domain.ts';

/** The service runs without root, so its own ports are high ones. */
export const PORTS = { https: { outer: 443, inner: 8080 }, ssh: { outer: 22, inner: 2222 } };

/** A task that is to stop gets no new connection for this long. Only then does ECS signal it. */
const DEREGISTRATION_SECONDS = 300;

const TARGET_ATTRIBUTES = {
  'deregistration_delay.timeout_seconds': String(DEREGISTRATION_SECONDS),
  // A clone that is under way goes on while its task drains.
  'deregistration_delay.connection_termination.enabled': 'false',
  'target_health_state.unhealthy.connection_termination.enabled': 'false',
  // Or two clients behind one NAT, which reach a task through different zones, could have one address and port there.
  'preserve_client_ip.enabled': 'false',
};

export interface Vpc {
  vpcId: string;
  subnetIds: string[];
  securityGroupIds?: string[];
}

export class GitBalancer extends Construct {
  readonly resource: CfnLoadBalancer;
  readonly securityGroup: string;
  readonly targets: Record<keyof typeof PORTS, CfnTargetGroup>;

  constructor(scope: Construct, cell: Owner, options: GitOptions, vpc: Vpc, zoneRoleArn?: string) {
    super(scope, 'balancer');
    const { vpcId, subnetIds } = vpc;
    const anywhere = (port: number) => ({
      ipProtocol: 'tcp',
      fromPort: port,
      toPort: port,
      cidrIp: '0.0.0.0/0',
    });
    const group = new CfnSecurityGroup(this, 'security-group', {
      vpcId,
      groupDescription: `Waggle ${cell.name}: Git over HTTPS and SSH`,
      securityGroupIngress: Object.values(PORTS).map(({ outer }) => anywhere(outer)),
      securityGroupEgress: Object.values(PORTS).map(({ inner }) => anywhere(inner)),
    });
    acknowledge(group, 'EC23');
    const reason = "Port 22 is Git's, whose server has no shell.";
    Validations.of(group).acknowledge({ id: 'CloudFormation-Validate::W2508', reason });
    this.securityGroup = group.attrGroupId;

    this.resource = new CfnLoadBalancer(this, 'balancer', {
      type: 'network',
      scheme: 'internet-facing',
      subnets: subnetIds,
      securityGroups: [this.securityGroup],
      loadBalancerAttributes: [{ key: 'load_balancing.cross_zone.enabled', value: 'true' }],
    });
    acknowledge(this.resource, 'ELB2');

    this.targets = mapRecord(PORTS, (name, { inner }) => createTargets(this, name, inner, vpcId));
    const listening = (name: keyof typeof PORTS) => ({
      loadBalancerArn: this.resource.ref,
      port: PORTS[name].outer,
      defaultActions: [{ type: 'forward', targetGroupArn: this.targets[name].ref }],
    });
    new CfnListener(this, 'ssh', { ...listening('ssh'), protocol: 'TCP' });
    new CfnListener(this, 'https', {
      ...listening('https'),
      protocol: 'TLS',
      sslPolicy: 'ELBSecurityPolicy-TLS13-1-2-2021-06',
      certificates: [{ certificateArn: options.certificateArn ?? createCertificate(this, options) }],
    });

    const name = cellHostOf(options.domain, cell.name);
    const { attrDnsName: dnsName, attrCanonicalHostedZoneId: hostedZoneId } = this.resource;
    const record = { hostedZoneId: options.hostedZoneId, name, aliasTarget: { dnsName, hostedZoneId } };
    if (zoneRoleArn) createForeignRecord(this, cell, record, zoneRoleArn);
    else new CfnRecordSet(this, 'record', { ...record, type: 'A' });
  }
}

/** Both transports are one process, so the answer of `/health` stands for both. */
function createTargets(scope: Construct, name: string, port: number, vpcId: string): CfnTargetGroup {
  return new CfnTargetGroup(scope, `${name}-targets`, {
    vpcId,
    port,
    protocol: 'TCP',
    targetType: 'ip',
    healthCheckProtocol: 'HTTP',
    healthCheckPort: String(PORTS.https.inner),
    healthCheckPath: '/health',
    healthCheckIntervalSeconds: 10,
    healthyThresholdCount: 2,
    unhealthyThresholdCount: 3,
    targetGroupAttributes: Object.entries(TARGET_ATTRIBUTES).map(([key, value]) => ({ key, value })),
  });
}

function createCertificate(scope: Construct, { domain, hostedZoneId }: GitOptions): string {
  const [tenants, cells] = [`*.${domain}`, cellHostOf(domain, '*')];
  return new CfnCertificate(scope, 'certificate', {
    domainName: tenants,
    subjectAlternativeNames: [cells],
    validationMethod: 'DNS',
    domainValidationOptions: [tenants, cells].map((domainName) => ({ domainName, hostedZoneId })),
  }).ref;
}

interface AliasRecord {
  hostedZoneId: string;
  name: string;
  aliasTarget: { dnsName: string; hostedZoneId: string };
}

/** CloudFormation writes records only in its own account, and the canary needs this one before the stack is complete. */
function createForeignRecord(
  scope: Construct,
  cell: Owner,
  record: AliasRecord,
  assumedRoleArn: string,
): void {
  const { dnsName: DNSName, hostedZoneId: HostedZoneId } = record.aliasTarget;
  const ResourceRecordSet = {
    Name: record.name,
    Type: 'A',
    AliasTarget: { DNSName, HostedZoneId, EvaluateTargetHealth: false },
  };
  const change = (Action: string) => ({
    service: 'route-53',
    action: 'ChangeResourceRecordSets',
    parameters: {
      HostedZoneId: record.hostedZoneId,
      ChangeBatch: { Changes: [{ Action, ResourceRecordSet }] },
    },
    physicalResourceId: PhysicalResourceId.of(record.name),
    assumedRoleArn,
  });
  const logGroup = createLogGroup(scope, cell, 'record');
  const statements = [
    ...allow(['sts:AssumeRole'], [assumedRoleArn]),
    ...allow(['logs:CreateLogStream', 'logs:PutLogEvents'], [logGroup.logGroupArn]),
  ];
  const role = new Role(scope, 'record-role', {
    path: gitRolePath(cell),
    assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { uses: new PolicyDocument({ statements }) },
  });
  new AwsCustomResource(scope, 'record', {
    onUpdate: change('UPSERT'),
    onDelete: { ...change('DELETE'), ignoreErrorCodesMatching: 'InvalidChangeBatch' },
    installLatestAwsSdk: false,
    logGroup,
    role,
  });
  acknowledgeCdkFunction(scope, 'calls');
}
