/** Where what cannot be handled is set aside, so that it blocks nobody and is not lost. */

import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import type * as z from 'zod';
import type { listDeadLetters as listRoute } from '../../protocol/admin/admin.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Cell } from './cell.ts';
import { deadLetterQueueName, type QueueName, queueName, queuesOf } from './config/topology.ts';
import { Corrupt } from './store/errors.ts';
import { type Attributes, CorruptItem, decode, keyOf } from './store/item.ts';
import type { Layout, Prefix } from './store/kind.ts';

export const SET_ASIDE: Prefix = {
  bucket: 'runs',
  name: 'set-aside/',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  expires: false,
};

const SHOWN = 50;
const MOVED_AT_ONCE = 200;

export function parseMessage<T>(body: string, schema: z.ZodType<T>): { message: T } | Corrupt {
  try {
    return { message: schema.parse(JSON.parse(body)) };
  } catch (cause) {
    return new Corrupt('the message', cause);
  }
}

export async function setMessageAside(
  cell: Cell,
  queue: QueueName,
  body: string,
  error: Error,
): Promise<void> {
  await cell.queues.sendEntries(deadLetterQueueName(cell.config.name, queue), [
    {
      MessageBody: body,
      // Errors quote the data they met, and SQS refuses control characters.
      MessageAttributes: {
        error: { DataType: 'String', StringValue: error.message.replace(/[^ -~]/g, '?').slice(0, 1000) },
      },
    },
  ]);
  cell.log.error('message set aside', { queue, error });
  cell.metrics?.addMetric('SetAside', 'Count', 1);
}

export async function copyItemAside(cell: Cell, error: CorruptItem): Promise<void> {
  const { pk, sk } = keyOf(error.attributes);
  const { content } = error.attributes;
  await cell.buckets.runs.put(SET_ASIDE.name + Buffer.from(`${pk} ${sk}`).toString('base64url'), {
    ...error.attributes,
    content: content?.B ? { B: Buffer.from(content.B).toString('base64') } : content,
  });
  cell.log.error('item set aside', { error: error.message });
  cell.metrics?.addMetric('SetAside', 'Count', 1);
}

export async function listDeadLetters(cell: Cell): Promise<z.infer<typeof listRoute.reply>> {
  const queues = await pMap(queuesOf(cell.config), async (queue) => {
    const name = deadLetterQueueName(cell.config.name, queue);
    const count = await cell.queues.depth(name);
    const messages = new Map<string, { id: string; body: string; error?: string }>();
    while (messages.size < Math.min(count, SHOWN)) {
      const before = messages.size;
      // SQS has no way to look without receiving. A second later they are visible again.
      for (const { MessageId: id = '', Body = '', MessageAttributes } of await receive(cell, name, 1)) {
        messages.set(id, { id, body: Body.slice(0, 2000), error: MessageAttributes?.error?.StringValue });
      }
      if (messages.size === before) break;
    }
    return { queue, count, messages: [...messages.values()].slice(0, SHOWN) };
  });
  const items = (await cell.buckets.runs.list(SET_ASIDE.name)).map(({ key }) => ({
    key: Buffer.from(key.slice(SET_ASIDE.name.length), 'base64url').toString(),
    copy: key,
  }));
  return { queues, items };
}

export async function redriveDeadLetters(
  cell: Cell,
  name: string,
): Promise<{ moved: number; more: boolean }> {
  const names = queuesOf(cell.config);
  const queue = names.find((known) => known === name);
  if (!queue) throw new ApiError('not-found', `no queue "${name}": there are ${names.join(', ')}`);
  const deadLetters = deadLetterQueueName(cell.config.name, queue);
  // A message that is still bad comes straight back, and must not go round for ever.
  const startedAt = cell.clock.now();
  let moved = 0;
  while (moved < MOVED_AT_ONCE) {
    const received = await receive(cell, deadLetters, 2);
    const messages = received.filter(({ Attributes }) => Number(Attributes?.SentTimestamp) <= startedAt);
    if (messages.length === 0) return { moved, more: false };
    await cell.queues.sendEntries(
      queueName(cell.config.name, queue),
      messages.map(({ Body, Attributes }) => ({
        MessageBody: Body,
        MessageGroupId: Attributes?.MessageGroupId,
      })),
    );
    await cell.queues.client.send(
      new DeleteMessageBatchCommand({
        QueueUrl: cell.queues.url(deadLetters),
        Entries: messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle })),
      }),
    );
    moved += messages.length;
  }
  return { moved, more: true };
}

async function receive(cell: Cell, name: string, seconds: number): Promise<Message[]> {
  const { Messages = [] } = await cell.queues.client.send(
    new ReceiveMessageCommand({
      QueueUrl: cell.queues.url(name),
      MaxNumberOfMessages: 10,
      VisibilityTimeout: seconds,
      // Only a long poll asks all of SQS's servers.
      WaitTimeSeconds: seconds,
      MessageAttributeNames: ['error'],
      MessageSystemAttributeNames: ['SentTimestamp', 'MessageGroupId'],
    }),
  );
  return Messages;
}

/** For one of many items: nothing if it is damaged, so that it hides no other. */
export function valueIfSound<T>(cell: Cell, kind: Layout<T>, item: Attributes): T | undefined {
  try {
    return decode(kind, item).value;
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    cell.log.error('item cannot be read', { item: keyOf(item).pk, error });
    return undefined;
  }
}
