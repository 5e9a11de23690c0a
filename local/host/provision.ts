/** Creates what `cells/platform/config/topology.ts` describes, as CloudFormation does on AWS. Safe to repeat. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CreateTableCommand,
  DescribeTableCommand,
  type DynamoDBClient,
  ResourceInUseException,
} from '@aws-sdk/client-dynamodb';
import { BucketAlreadyOwnedByYou, CreateBucketCommand, type S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { CellConfig } from '../../cells/platform/config/config.ts';
import {
  deadLetterQueueName,
  GIT_QUEUE_NAMES,
  MESSAGE_RETENTION_SECONDS,
  QUEUE_NAMES,
  QUEUES,
  type QueueName,
  queueName,
  TABLE,
} from '../../cells/platform/config/topology.ts';
import type { RouterConfig } from '../../router/config.ts';
import { ROUTER_QUEUES, type RouterQueueName } from '../../router/topology.ts';
import { type Clients, REGION } from '../emulators/clients.ts';

/** The account that emulators file everything under. */
const ACCOUNT = '000000000000';

type Resources = Pick<CellConfig, 'name' | 'table' | 'buckets' | 'queueUrlPrefix'>;

export function queueArn(name: string): string {
  return `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}`;
}

export async function provision(clients: Clients, cell: string, sqsUrl: string): Promise<Resources> {
  const table = `waggle-${cell}`;
  const buckets = { runs: `${table}-runs`, logs: `${table}-logs`, cache: `${table}-cache` };
  await Promise.all([
    createTable(clients.dynamodb, table),
    ...Object.values(buckets).map((bucket) => createBucket(clients.s3, bucket)),
    ...QUEUE_NAMES.map((queue) => createQueue(clients.sqs, cell, queue)),
  ]);
  return { name: cell, table, buckets, queueUrlPrefix: `${sqsUrl}/${ACCOUNT}/` };
}

/** For a cell that hosts repositories. Returns the name of its bucket. */
export async function provisionGit(clients: Clients, cell: string): Promise<string> {
  const bucket = `waggle-${cell}-git`;
  await Promise.all([
    createBucket(clients.s3, bucket),
    ...GIT_QUEUE_NAMES.map((queue) => createQueue(clients.sqs, cell, queue)),
  ]);
  return bucket;
}

/** The router's table is made like a cell's, and leaves the indexes empty. */
export async function provisionRouter(
  clients: Clients,
  name: string,
  sqsUrl: string,
): Promise<Pick<RouterConfig, 'table' | 'bucket' | 'queueUrl' | 'relayQueueUrl'>> {
  const table = `waggle-${name}-router`;
  const queue = async (id: RouterQueueName) => {
    const QueueName = `${ROUTER_QUEUES[id].name}-${name}`;
    const Attributes = { VisibilityTimeout: String(ROUTER_QUEUES[id].visibilitySeconds) };
    await clients.sqs.send(new CreateQueueCommand({ QueueName, Attributes }));
    return `${sqsUrl}/${ACCOUNT}/${QueueName}`;
  };
  const [queueUrl, relayQueueUrl] = await Promise.all([
    queue('moves'),
    queue('relay'),
    createTable(clients.dynamodb, table),
    createBucket(clients.s3, table),
  ]);
  return { table, bucket: table, queueUrl, relayQueueUrl };
}

async function createTable(dynamodb: DynamoDBClient, TableName: string): Promise<void> {
  const { dueIndex, ownedIndex } = TABLE;
  const keySchema = (keys: { partitionKey: string; sortKey: string }) => [
    { AttributeName: keys.partitionKey, KeyType: 'HASH' as const },
    { AttributeName: keys.sortKey, KeyType: 'RANGE' as const },
  ];
  try {
    await dynamodb.send(
      new CreateTableCommand({
        TableName,
        BillingMode: 'PAY_PER_REQUEST',
        KeySchema: keySchema(TABLE),
        AttributeDefinitions: [
          { AttributeName: TABLE.partitionKey, AttributeType: 'S' },
          { AttributeName: TABLE.sortKey, AttributeType: 'S' },
          { AttributeName: dueIndex.partitionKey, AttributeType: 'S' },
          { AttributeName: dueIndex.sortKey, AttributeType: 'N' },
          { AttributeName: ownedIndex.partitionKey, AttributeType: 'S' },
          { AttributeName: ownedIndex.sortKey, AttributeType: 'S' },
        ],
        GlobalSecondaryIndexes: [
          {
            IndexName: dueIndex.name,
            KeySchema: keySchema(dueIndex),
            Projection: { ProjectionType: 'KEYS_ONLY' },
          },
          {
            IndexName: ownedIndex.name,
            KeySchema: keySchema(ownedIndex),
            Projection: { ProjectionType: 'INCLUDE', NonKeyAttributes: [...ownedIndex.includes] },
          },
        ],
      }),
    );
  } catch (error) {
    if (error instanceof ResourceInUseException) return;
    throw error;
  }
  while ((await dynamodb.send(new DescribeTableCommand({ TableName }))).Table?.TableStatus === 'CREATING') {
    await sleep(10);
  }
}

async function createBucket(s3: S3Client, Bucket: string): Promise<void> {
  try {
    await s3.send(new CreateBucketCommand({ Bucket }));
  } catch (error) {
    if (!(error instanceof BucketAlreadyOwnedByYou)) throw error;
  }
}

async function createQueue(sqs: SQSClient, cell: string, queue: QueueName): Promise<void> {
  const { fifo, visibilitySeconds, maxReceives } = QUEUES[queue];
  const dead = deadLetterQueueName(cell, queue);
  const common = {
    MessageRetentionPeriod: String(MESSAGE_RETENTION_SECONDS),
    ...(fifo && { FifoQueue: 'true' }),
  };
  await sqs.send(new CreateQueueCommand({ QueueName: dead, Attributes: common }));
  await sqs.send(
    new CreateQueueCommand({
      QueueName: queueName(cell, queue),
      Attributes: {
        ...common,
        VisibilityTimeout: String(visibilitySeconds),
        RedrivePolicy: JSON.stringify({ deadLetterTargetArn: queueArn(dead), maxReceiveCount: maxReceives }),
      },
    }),
  );
}
