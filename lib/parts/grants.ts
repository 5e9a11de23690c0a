/** A function's IAM statements, derived from what the topology says that it uses. */
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import {
  type FunctionSpec,
  GIT_QUEUE_NAMES,
  QUEUE_NAMES,
  type QueueName,
  TABLE,
} from '../../cells/platform/config/topology.ts';
import type { CellStorage } from './storage.ts';

export const ITEM_ACTIONS = ['GetItem', 'Query', 'PutItem', 'DeleteItem'].map((name) => `dynamodb:${name}`);
const MORE_ITEM_ACTIONS = ['dynamodb:BatchGetItem', 'dynamodb:UpdateItem', 'dynamodb:BatchWriteItem'];

const TAKE = ['sqs:ReceiveMessage', 'sqs:DeleteMessage'];
export const CONSUME = [...TAKE, 'sqs:GetQueueAttributes'];

const READY_QUEUE_ACTIONS = {
  create: ['sqs:CreateQueue'],
  send: ['sqs:SendMessage'],
  measure: ['sqs:GetQueueAttributes'],
  consume: TAKE,
};

export const KEY_ACTIONS = { seal: 'kms:Encrypt', open: 'kms:Decrypt' };

const OBJECT_ACTIONS = {
  read: ['s3:GetObject'],
  write: ['s3:PutObject'],
  delete: ['s3:DeleteObject', 's3:AbortMultipartUpload'],
};

/** No statement, if there is nothing to allow. */
export function allow(
  actions: string[],
  resources: string[],
  conditions?: Record<string, object>,
): PolicyStatement[] {
  const empty = actions.length === 0 || resources.length === 0;
  return empty ? [] : [new PolicyStatement({ actions, resources, conditions })];
}

type User = Pick<FunctionSpec, 'triggers' | 'uses'>;

export function statementsFor(spec: User, storage: CellStorage): PolicyStatement[] {
  const { tableArn } = storage.table;
  const indexes = [TABLE.dueIndex, TABLE.ownedIndex].map(({ name }) => `${tableArn}/index/${name}`);
  return [
    ...allow([...ITEM_ACTIONS, ...MORE_ITEM_ACTIONS], [tableArn]),
    ...allow(['dynamodb:Query'], indexes),
    ...onQueues(spec, storage),
    ...onBuckets(spec, storage),
    ...allow(
      (spec.uses.key ?? []).map((use) => KEY_ACTIONS[use]),
      [storage.key.keyArn],
    ),
  ];
}

function onQueues({ triggers, uses }: User, { queues, readyQueueArns }: CellStorage): PolicyStatement[] {
  const existing = (names: readonly QueueName[] = []) => names.flatMap((name) => queues[name] ?? []);
  const live = (names?: readonly QueueName[]) => existing(names).map(({ queue }) => queue.queueArn);
  const dead = (names: readonly QueueName[]) =>
    existing(names).map(({ deadLetters }) => deadLetters.queueArn);
  const consumed = [
    ...triggers.flatMap((trigger) => (trigger.kind === 'queue' ? [trigger.queue] : [])),
    ...(uses.polls ?? []),
  ];
  const redriven = uses.redrives ? [...QUEUE_NAMES, ...GIT_QUEUE_NAMES] : [];
  return [
    ...allow(['sqs:ChangeMessageVisibility'], live(uses.polls)),
    ...allow(CONSUME, [...live(consumed), ...dead(redriven)]),
    ...allow(['sqs:SendMessage'], [...live([...new Set([...uses.sendsTo, ...redriven])]), ...dead(consumed)]),
    ...allow(['sqs:GetQueueAttributes'], live(uses.measures)),
    // A ready queue has no policy of its own, so this is what makes a runner's signed poll use TLS.
    ...allow(
      (uses.readyQueues ?? []).flatMap((use) => READY_QUEUE_ACTIONS[use]),
      [readyQueueArns],
      { Bool: { 'aws:SecureTransport': 'true' } },
    ),
  ];
}

function onBuckets({ uses }: User, { buckets, gitBucket }: CellStorage): PolicyStatement[] {
  const access: Partial<Record<string, string>> = uses.buckets;
  return Object.entries({ ...buckets, git: gitBucket }).flatMap(([name, bucket]) => {
    const rights = access[name]?.split('-');
    if (!rights || !bucket) return [];
    const actions = Object.entries(OBJECT_ACTIONS).flatMap(([right, all]) =>
      rights.includes(right) ? all : [],
    );
    return [
      ...allow(actions, [bucket.arnForObjects('*')]),
      // Without this, S3 answers a read of a missing key with 403 and not 404.
      ...allow(['s3:ListBucket'], [bucket.bucketArn]),
    ];
  });
}
