/** Adopts a table that point-in-time recovery has made. CloudFormation does not own it, and never deletes it. */
import { type ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AwsCustomResource, AwsCustomResourcePolicy, PhysicalResourceId } from 'aws-cdk-lib/custom-resources';
import type { Construct } from 'constructs';
import { acknowledgeCdkFunction } from './acknowledge.ts';
import { createLogGroup, type Owner } from './function.ts';

interface Setting {
  action: string;
  parameters: object;
  ignoreErrorCodesMatching?: string;
}

/** A restore brings the items and the indexes, and none of these. */
function settingsOf({ retainData }: Owner, timeToLive: string): Setting[] {
  const recovery = {
    action: 'UpdateContinuousBackups',
    parameters: { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
  };
  const protection = { action: 'UpdateTable', parameters: { DeletionProtectionEnabled: true } };
  const expiry = {
    action: 'UpdateTimeToLive',
    parameters: { TimeToLiveSpecification: { AttributeName: timeToLive, Enabled: true } },
    // DynamoDB's answer when it is on already.
    ignoreErrorCodesMatching: 'ValidationException',
  };
  return [recovery, ...(retainData ? [protection] : []), expiry];
}

export function adoptTable(scope: Construct, owner: Owner, name: string, timeToLive: string): ITable {
  const table = Table.fromTableName(scope, 'restored-table', name);
  const logGroup = createLogGroup(scope, owner, 'restored-table');
  let previous: AwsCustomResource | undefined;
  for (const { parameters, ...call } of settingsOf(owner, timeToLive)) {
    const setting = new AwsCustomResource(scope, `restored-table-${call.action}`, {
      onUpdate: {
        service: 'dynamodb',
        ...call,
        parameters: { TableName: name, ...parameters },
        physicalResourceId: PhysicalResourceId.of(name),
        // A table's description would not fit in CloudFormation's reply.
        outputPaths: [],
      },
      policy: AwsCustomResourcePolicy.fromSdkCalls({ resources: [table.tableArn] }),
      installLatestAwsSdk: false,
      logGroup,
    });
    // A table takes one change at a time.
    if (previous) setting.node.addDependency(previous);
    previous = setting;
  }
  acknowledgeCdkFunction(scope, 'calls');
  return table;
}
