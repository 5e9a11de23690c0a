/** What holds state: tables, buckets, queues and keys. */

import { Duration, Fn, Stack } from 'aws-cdk-lib';
import {
  AttributeType,
  BillingMode,
  type ITable,
  ProjectionType,
  Table,
  TableEncryption,
} from 'aws-cdk-lib/aws-dynamodb';
import { Key } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { pick } from 'es-toolkit';
import { qualified } from '../../cells/platform/config/deployment.ts';
import {
  BUCKETS,
  type CommonBucketName,
  type CommonQueueName,
  deadLetterQueueName,
  GIT_QUEUE_NAMES,
  MESSAGE_RETENTION_SECONDS,
  QUEUE_NAMES,
  QUEUES,
  type QueueName,
  type QueueSpec,
  queueName,
  readyQueueName,
  TABLE,
} from '../../cells/platform/config/topology.ts';
import { acknowledge } from './acknowledge.ts';
import { type Owner, removalPolicyOf } from './function.ts';
import { mapRecord } from './map-record.ts';
import { adoptTable } from './restored-table.ts';

/** How far back DynamoDB's point-in-time recovery goes. */
const RECOVERY_DAYS = 35;
/** How long a restore to the oldest of those times may take, until its files have been brought back. */
const RESTORE_DAYS = 7;

export interface QueuePair {
  queue: Queue;
  deadLetters: Queue;
}

export interface CellStorage {
  table: ITable;
  buckets: Record<CommonBucketName, Bucket>;
  /** In a cell with `git`. */
  gitBucket: Bucket | undefined;
  queues: Record<CommonQueueName, QueuePair> & Partial<Record<QueueName, QueuePair>>;
  /** A queue's URL is this and its name in the topology. */
  queueUrlPrefix: string;
  /** The pattern that matches the ready queue of every pool of this cell, and of no other. */
  readyQueueArns: string;
  key: Key;
}

export function createCellStorage(scope: Construct, cell: Owner & { git?: object }): CellStorage {
  const create = <Name extends QueueName>(id: Name, spec: QueueSpec) =>
    createQueues(scope, cell, id, {
      ...spec,
      name: queueName(cell.name, id),
      deadLetterName: deadLetterQueueName(cell.name, id),
    });
  const queues = {
    ...mapRecord(pick(QUEUES, QUEUE_NAMES), create),
    ...(cell.git && mapRecord(pick(QUEUES, GIT_QUEUE_NAMES), create)),
  };
  return {
    table: tableInUse(scope, cell, createCellTable(scope, cell), TABLE.timeToLive),
    buckets: mapRecord(BUCKETS, (name, { expiry }) => createBucket(scope, cell, name, expiry)),
    gitBucket: cell.git && createGitBucket(scope, cell),
    queues,
    queueUrlPrefix: Fn.select(0, Fn.split(queueName(cell.name, 'runs'), queues.runs.queue.queueUrl)),
    readyQueueArns: Stack.of(scope).formatArn({
      service: 'sqs',
      resource: qualified(cell, readyQueueName(cell.name, '*')),
    }),
    key: createKey(scope, cell),
  };
}

export function createKey(scope: Construct, owner: Owner): Key {
  return new Key(scope, 'key', {
    description: `Waggle ${owner.name}: secrets and alarms`,
    enableKeyRotation: true,
    removalPolicy: removalPolicyOf(owner),
  });
}

interface QueuePlan {
  name: string;
  deadLetterName: string;
  fifo?: boolean;
  visibilitySeconds: number;
  maxReceives: number;
}

export function createQueues(scope: Construct, owner: Owner, id: string, plan: QueuePlan): QueuePair {
  const common = {
    encryption: QueueEncryption.SQS_MANAGED,
    enforceSSL: true,
    retentionPeriod: Duration.seconds(MESSAGE_RETENTION_SECONDS),
    // High-throughput mode: otherwise all message groups share 300 calls a second.
    ...(plan.fifo && {
      fifo: true,
      deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
      fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    }),
  };
  const deadLetters = new Queue(scope, `${id}-dead-letters`, {
    ...common,
    queueName: qualified(owner, plan.deadLetterName),
  });
  const queue = new Queue(scope, `${id}-queue`, {
    ...common,
    queueName: qualified(owner, plan.name),
    visibilityTimeout: Duration.seconds(plan.visibilitySeconds),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount: plan.maxReceives },
  });
  return { queue, deadLetters };
}

export function createBucket(
  scope: Construct,
  cell: Owner,
  name: string,
  expiry: { prefix: string; days: number }[],
  { versioned }: { versioned?: true } = {},
): Bucket {
  const bucket = new Bucket(scope, `${name}-bucket`, {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    minimumTLSVersion: 1.2,
    versioned,
    lifecycleRules: [
      // Parts of an unfinished upload are billed, and no listing of objects shows them.
      { abortIncompleteMultipartUploadAfter: Duration.days(1) },
      ...expiry.map(({ prefix, days }) => ({ prefix, expiration: Duration.days(days) })),
    ],
    removalPolicy: removalPolicyOf(cell),
    // CloudFormation cannot delete a bucket that holds an object, or an old version of one.
    autoDeleteObjects: !cell.retainData,
  });
  acknowledge(bucket, 'S1');
  return bucket;
}

/** What is deleted stays for as long as the table can be restored, since a restored ref log names the packs of its time. */
function createGitBucket(scope: Construct, cell: Owner): Bucket {
  const bucket = createBucket(scope, cell, 'git', [], { versioned: true });
  bucket.addLifecycleRule({
    noncurrentVersionExpiration: Duration.days(RECOVERY_DAYS + RESTORE_DAYS),
    expiredObjectDeleteMarker: true,
  });
  return bucket;
}

export function createTable(
  scope: Construct,
  owner: Owner,
  keys: { partitionKey: string; sortKey: string; timeToLive?: string },
): Table {
  return new Table(scope, 'table', {
    partitionKey: { name: keys.partitionKey, type: AttributeType.STRING },
    sortKey: { name: keys.sortKey, type: AttributeType.STRING },
    timeToLiveAttribute: keys.timeToLive,
    billingMode: BillingMode.PAY_PER_REQUEST,
    encryption: TableEncryption.DEFAULT,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: owner.retainData,
    removalPolicy: removalPolicyOf(owner),
  });
}

/** The stack's own table stays as it is beside a restored one, so that a restore can be undone. */
export function tableInUse(scope: Construct, owner: Owner, own: Table, timeToLive: string): ITable {
  return owner.restoredTable ? adoptTable(scope, owner, owner.restoredTable, timeToLive) : own;
}

function createCellTable(scope: Construct, cell: Owner): Table {
  const table = createTable(scope, cell, TABLE);
  const { dueIndex, ownedIndex } = TABLE;
  table.addGlobalSecondaryIndex({
    indexName: dueIndex.name,
    partitionKey: { name: dueIndex.partitionKey, type: AttributeType.STRING },
    sortKey: { name: dueIndex.sortKey, type: AttributeType.NUMBER },
    projectionType: ProjectionType.KEYS_ONLY,
  });
  table.addGlobalSecondaryIndex({
    indexName: ownedIndex.name,
    partitionKey: { name: ownedIndex.partitionKey, type: AttributeType.STRING },
    sortKey: { name: ownedIndex.sortKey, type: AttributeType.STRING },
    projectionType: ProjectionType.INCLUDE,
    nonKeyAttributes: [...ownedIndex.includes],
  });
  return table;
}
