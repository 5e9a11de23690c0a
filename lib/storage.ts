/** What holds a cell's state: the table, buckets, queues and key. */
import { Duration, type RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import {
  DeduplicationScope,
  FifoThroughputLimit,
  Queue,
  QueueEncryption,
  type QueueProps,
} from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import {
  BUCKETS,
  deadLetterQueueName,
  MESSAGE_RETENTION_SECONDS,
  QUEUES,
  type QueueName,
  queueName,
  readyQueueName,
  TABLE,
} from '../cells/topology.ts';
import type { CellResources } from './grants.ts';
import { mapRecord } from './map-record.ts';

export function createStorage(scope: Construct, cell: string, removalPolicy: RemovalPolicy): CellResources {
  const deadLetterQueues = mapRecord(
    QUEUES,
    (name) =>
      new Queue(scope, `${name}-dead-letters`, {
        ...queueProps(name),
        queueName: deadLetterQueueName(cell, name),
      }),
  );
  const queues = mapRecord(
    QUEUES,
    (name, { visibilitySeconds, maxReceives }) =>
      new Queue(scope, `${name}-queue`, {
        ...queueProps(name),
        queueName: queueName(cell, name),
        visibilityTimeout: Duration.seconds(visibilitySeconds),
        deadLetterQueue: { queue: deadLetterQueues[name], maxReceiveCount: maxReceives },
      }),
  );
  const buckets = mapRecord(
    BUCKETS,
    (name, { expiry }) =>
      new Bucket(scope, `${name}-bucket`, {
        blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
        encryption: BucketEncryption.S3_MANAGED,
        enforceSSL: true,
        minimumTLSVersion: 1.2,
        lifecycleRules: [
          // Parts of an unfinished upload are billed, and no listing of objects shows them.
          { abortIncompleteMultipartUploadAfter: Duration.days(1) },
          ...expiry.map(({ prefix, days }) => ({ prefix, expiration: Duration.days(days) })),
        ],
        removalPolicy,
      }),
  );
  return {
    table: createTable(scope, removalPolicy),
    buckets,
    queues,
    deadLetterQueues,
    readyQueueArns: Stack.of(scope).formatArn({ service: 'sqs', resource: readyQueueName(cell, '*') }),
    key: new Key(scope, 'key', {
      description: `Wraps the keys that encrypt the secrets of Waggle cell ${cell}`,
      enableKeyRotation: true,
      removalPolicy,
    }),
  };
}

function queueProps(name: QueueName): QueueProps {
  return {
    encryption: QueueEncryption.SQS_MANAGED,
    enforceSSL: true,
    retentionPeriod: Duration.seconds(MESSAGE_RETENTION_SECONDS),
    // High-throughput mode: otherwise all message groups share 300 calls a second.
    ...(QUEUES[name].fifo && {
      fifo: true,
      deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
      fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    }),
  };
}

function createTable(scope: Construct, removalPolicy: RemovalPolicy): Table {
  const table = new Table(scope, 'table', {
    partitionKey: { name: TABLE.partitionKey, type: AttributeType.STRING },
    sortKey: { name: TABLE.sortKey, type: AttributeType.STRING },
    timeToLiveAttribute: TABLE.timeToLive,
    billingMode: BillingMode.PAY_PER_REQUEST,
    encryption: TableEncryption.DEFAULT,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy,
  });
  table.addGlobalSecondaryIndex({
    indexName: TABLE.dueIndex.name,
    partitionKey: { name: TABLE.dueIndex.partitionKey, type: AttributeType.STRING },
    sortKey: { name: TABLE.dueIndex.sortKey, type: AttributeType.NUMBER },
    projectionType: ProjectionType.KEYS_ONLY,
  });
  return table;
}
