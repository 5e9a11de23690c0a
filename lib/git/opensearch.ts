/** A domain of Amazon OpenSearch Service, which holds the search index of a cell that has outgrown the embedded engine. */
import { Fn, Stack } from 'aws-cdk-lib';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { AccountRootPrincipal, PolicyDocument, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { CfnDomain } from 'aws-cdk-lib/aws-opensearchservice';
import { Construct } from 'constructs';
import { acknowledgeFor } from '../parts/acknowledge.ts';
import { type Named, prefixOf } from '../parts/function.ts';
import type { OpenSearchOptions } from '../parts/git-options.ts';
import { allow } from '../parts/grants.ts';
import type { Vpc } from './balancer.ts';
import { gitRolePath } from './domain.ts';

interface Place {
  cell: Named;
  vpc: Vpc;
  /** Of the git service's tasks. Nothing else can connect. */
  clientGroup: string;
  keyArn: string;
}

const INDEX_ACTIONS = ['es:ESHttpPut', 'es:ESHttpPost', 'es:ESHttpDelete'];

/** All that is in it can be made again from Git, so it goes with its stack. */
export class SearchDomain extends Construct {
  readonly domainName: string;
  readonly url: string;
  readonly diskGb: number;
  /** For the role of the git service's tasks. */
  readonly statements: PolicyStatement[];

  constructor(scope: Construct, options: OpenSearchOptions, { cell, vpc, clientGroup, keyArn }: Place) {
    super(scope, 'search');
    const stack = Stack.of(this);
    this.domainName = prefixOf(cell);
    this.diskGb = options.diskGb;
    const arn = stack.formatArn({ service: 'es', resource: 'domain', resourceName: this.domainName });
    const indexes = `${arn}/waggle.${cell.name}.*`;
    const listings = [`${arn}/_cluster/health*`, `${arn}/_cat/indices*`];
    this.statements = [...allow(INDEX_ACTIONS, [indexes]), ...allow(['es:ESHttpGet'], listings)];

    const group = new CfnSecurityGroup(this, 'security-group', {
      vpcId: vpc.vpcId,
      groupDescription: `Waggle ${cell.name}: OpenSearch, for the git service alone`,
      securityGroupIngress: [
        { ipProtocol: 'tcp', fromPort: 443, toPort: 443, sourceSecurityGroupId: clientGroup },
      ],
      // With no rule at all, CloudFormation would add one that allows everything.
      securityGroupEgress: [{ ipProtocol: '-1', cidrIp: '127.0.0.1/32' }],
    });
    // By their path, since the tasks' definition needs this domain's address. Each role's own policy decides the rest.
    const roles = `arn:${stack.partition}:iam::${stack.account}:role${gitRolePath(cell)}*`;
    const access = new PolicyStatement({
      principals: [new AccountRootPrincipal()],
      actions: [...INDEX_ACTIONS, 'es:ESHttpGet'],
      resources: [indexes, ...listings],
      conditions: { ArnLike: { 'aws:PrincipalArn': roles } },
    });

    const domain = new CfnDomain(this, 'domain', {
      domainName: this.domainName,
      engineVersion: 'OpenSearch_2.19',
      clusterConfig: {
        instanceType: options.instanceType,
        instanceCount: options.nodes,
        zoneAwarenessEnabled: true,
        zoneAwarenessConfig: { availabilityZoneCount: 2 },
        // Two zones cannot elect a manager once one is lost. AWS spreads these over three.
        dedicatedMasterEnabled: true,
        dedicatedMasterCount: 3,
        dedicatedMasterType: options.managerType,
        multiAzWithStandbyEnabled: false,
      },
      ebsOptions: { ebsEnabled: true, volumeType: 'gp3', volumeSize: options.diskGb },
      vpcOptions: {
        subnetIds: [0, 1].map((zone) => Fn.select(zone, vpc.subnetIds)),
        securityGroupIds: [group.attrGroupId],
      },
      accessPolicies: new PolicyDocument({ statements: [access] }),
      encryptionAtRestOptions: { enabled: true, kmsKeyId: keyArn },
      nodeToNodeEncryptionOptions: { enabled: true },
      domainEndpointOptions: { enforceHttps: true, tlsSecurityPolicy: 'Policy-Min-TLS-1-2-PFS-2023-10' },
      softwareUpdateOptions: { autoSoftwareUpdateEnabled: true },
    });
    domain.cfnOptions.updatePolicy = { enableVersionUpgrade: true };
    acknowledgeFor(
      domain,
      'OS3',
      "A domain in a VPC takes no policy on addresses. Its security group admits only the git service's tasks.",
    );
    acknowledgeFor(
      domain,
      'OS9',
      "Slow logs would hold the terms of tenants' queries and code. The git service logs each search with its duration.",
    );
    this.url = `https://${domain.attrDomainEndpoint}`;
  }
}
