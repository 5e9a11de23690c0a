/** The service-linked roles that a new account lacks, and without which its first deployment fails. */
import { Stack } from 'aws-cdk-lib';
import { CfnCluster } from 'aws-cdk-lib/aws-ecs';
import { CfnDomain } from 'aws-cdk-lib/aws-opensearchservice';
import { AwsCustomResource, AwsCustomResourcePolicy, PhysicalResourceId } from 'aws-cdk-lib/custom-resources';
import type { Construct } from 'constructs';
import { acknowledgeCdkFunction, acknowledgeFor } from './acknowledge.ts';
import { createLogGroup, type Owner } from './function.ts';
import { allow } from './grants.ts';

/** ECS makes its own role with the first cluster, but fails that call. Load balancing and scaling need no help. */
const NEEDED_BY = { ecs: CfnCluster, opensearchservice: CfnDomain };

/**
 * For what `scope` holds so far. CloudFormation's own resource would fail where the role exists, and would take it
 * from the account's other users when the stack is deleted.
 */
export function ensureServiceRoles(scope: Construct, owner: Owner): void {
  const needs = Object.entries(NEEDED_BY)
    .map(([name, Resource]) => ({
      name,
      users: scope.node.findAll().filter((part) => part instanceof Resource),
    }))
    .filter(({ users }) => users.length > 0);
  if (needs.length === 0) return;

  const logGroup = createLogGroup(scope, owner, 'service-roles');
  const { partition, account } = Stack.of(scope);
  for (const { name, users } of needs) {
    const service = `${name}.amazonaws.com`;
    const role = new AwsCustomResource(scope, `${name}-service-role`, {
      onCreate: {
        service: 'iam',
        action: 'CreateServiceLinkedRole',
        parameters: { AWSServiceName: service },
        physicalResourceId: PhysicalResourceId.of(service),
        // IAM's answer when the role exists.
        ignoreErrorCodesMatching: 'InvalidInput',
      },
      policy: AwsCustomResourcePolicy.fromStatements(
        allow(
          ['iam:CreateServiceLinkedRole'],
          [`arn:${partition}:iam::${account}:role/aws-service-role/${service}/*`],
          { StringEquals: { 'iam:AWSServiceName': service } },
        ),
      ),
      installLatestAwsSdk: false,
      logGroup,
    });
    acknowledgeFor(role, 'IAM5', "The service chooses its role's name.");
    for (const user of users) user.node.addDependency(role);
  }
  acknowledgeCdkFunction(scope, 'calls');
}
