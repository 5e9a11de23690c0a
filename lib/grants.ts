/** A function's IAM statements, derived from what the topology says that it uses. */
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { type BucketName, type FunctionSpec, type QueueName, TABLE } from '../cells/topology.ts';

export interface CellResources {
  table: ITable;
  buckets: Record<BucketName, IBucket>;
  queues: Record<QueueName, IQueue>;
  deadLetterQueues: Record<QueueName, IQueue>;
  /** The pattern that matches the ready queue of every pool of this cell, and of no other. */
  readyQueueArns: string;
  key: IKey;
}

const ITEM_ACTIONS = [
  'GetItem',
  'BatchGetItem',
  'Query',
  'PutItem',
  'UpdateItem',
  'DeleteItem',
  'BatchWriteItem',
];

const CONSUME = ['sqs:ReceiveMessage', 'sqs:DeleteMessage'];

const READY_QUEUE_ACTIONS = { create: ['sqs:CreateQueue'], send: ['sqs:SendMessage'], consume: CONSUME };

const KEY_ACTIONS = { seal: 'kms:Encrypt', open: 'kms:Decrypt' };

const OBJECT_ACTIONS = {
  read: ['s3:GetObject'],
  'read-write': ['s3:GetObject', 's3:PutObject'],
  'read-delete': ['s3:GetObject', 's3:DeleteObject', 's3:AbortMultipartUpload'],
};

export function statementsFor({ triggers, uses }: FunctionSpec, cell: CellResources): PolicyStatement[] {
  const statements: PolicyStatement[] = [];
  const allow = (actions: string[], resources: string[]) => {
    if (actions.length > 0 && resources.length > 0)
      statements.push(new PolicyStatement({ actions, resources }));
  };
  const arns = (queues: IQueue[]) => queues.map((queue) => queue.queueArn);
  const named = (names: QueueName[] = [], queues = cell.queues) => arns(names.map((name) => queues[name]));

  allow(
    ITEM_ACTIONS.map((action) => `dynamodb:${action}`),
    [cell.table.tableArn],
  );
  allow(['dynamodb:Query'], [`${cell.table.tableArn}/index/${TABLE.dueIndex.name}`]);

  const consumed = triggers.flatMap((trigger) => (trigger.kind === 'queue' ? [trigger.queue] : []));
  allow([...CONSUME, 'sqs:GetQueueAttributes'], named(consumed));
  allow(['sqs:SendMessage'], [...named(uses.sendsTo), ...named(consumed, cell.deadLetterQueues)]);
  allow(['sqs:GetQueueAttributes'], named(uses.measures));
  allow(
    (uses.readyQueues ?? []).flatMap((use) => READY_QUEUE_ACTIONS[use]),
    [cell.readyQueueArns],
  );
  if (uses.redrives) {
    allow([...CONSUME, 'sqs:GetQueueAttributes'], arns(Object.values(cell.deadLetterQueues)));
    allow(['sqs:SendMessage'], arns(Object.values(cell.queues)));
  }

  const access: Partial<Record<string, keyof typeof OBJECT_ACTIONS>> = uses.buckets;
  for (const [name, bucket] of Object.entries(cell.buckets)) {
    const use = access[name];
    if (!use) continue;
    allow(OBJECT_ACTIONS[use], [bucket.arnForObjects('*')]);
    // Without this, S3 answers a read of a missing key with 403 and not 404.
    allow(['s3:ListBucket'], [bucket.bucketArn]);
  }

  allow(
    (uses.key ?? []).map((use) => KEY_ACTIONS[use]),
    [cell.key.keyArn],
  );
  return statements;
}
