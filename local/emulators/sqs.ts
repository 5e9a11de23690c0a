/** The operations of SQS that cells use, in its JSON protocol. */
import { hash } from 'node:crypto';
import * as z from 'zod';
import type { Entry } from './queue.ts';
import type { Outgoing, QueueSettings, Queues } from './queues.ts';
import { AwsError, type AwsReply, type AwsRequest, jsonCallOf, jsonReply, notEmulated } from './request.ts';

const MAX_MESSAGE_BYTES = 1024 ** 2;

const Visibility = z.int().min(0).max(43_200);
const Receipt = z.object({ ReceiptHandle: z.string() });
const InQueue = z.object({ QueueUrl: z.string().transform((url) => url.slice(url.lastIndexOf('/') + 1)) });

const Sent = z.object({
  MessageBody: z
    .string()
    .regex(
      /^[\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]+$/u,
      'is empty, or has a character that SQS refuses',
    )
    .refine((body) => Buffer.byteLength(body) <= MAX_MESSAGE_BYTES, `is over ${MAX_MESSAGE_BYTES} bytes`),
  DelaySeconds: z.int().min(0).max(900).default(0),
  MessageAttributes: z.record(z.string(), z.unknown()).optional(),
  MessageGroupId: z.string().optional(),
  MessageDeduplicationId: z.string().optional(),
});

const Poll = InQueue.extend({
  MaxNumberOfMessages: z.int().min(1).max(10).default(1),
  WaitTimeSeconds: z.int().min(0).max(20).default(0),
  VisibilityTimeout: Visibility.optional(),
});

const QueueAttributes = z.object({
  FifoQueue: z.string().optional(),
  VisibilityTimeout: z.coerce.number().pipe(Visibility).default(30),
  RedrivePolicy: z.string().optional(),
});
const RedrivePolicy = z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: z.coerce.number() });

function batchOf<Shape extends z.ZodRawShape>(entry: z.ZodObject<Shape>) {
  return InQueue.extend({
    Entries: z
      .array(entry.and(z.object({ Id: z.string() })))
      .min(1)
      .max(10),
  });
}

type Operation = (queues: Queues, input: unknown, call: { host: string; gone: AbortSignal }) => object;

function operation<Input>(
  schema: z.ZodType<Input>,
  perform: (queues: Queues, input: Input, call: Parameters<Operation>[2]) => object,
): Operation {
  return (queues, input, call) => {
    const parsed = schema.safeParse(input);
    if (!parsed.success) throw new AwsError(400, 'InvalidParameterValue', z.prettifyError(parsed.error));
    return perform(queues, parsed.data, call);
  };
}

const OPERATIONS = new Map(
  Object.entries({
    CreateQueue: operation(
      z.object({
        QueueName: z
          .string()
          .regex(/^[\w-]+(\.fifo)?$/)
          .max(80),
        Attributes: z.unknown().default({}),
      }),
      (queues, { QueueName, Attributes }, { host }) => {
        queues.create(QueueName, settingsOf(Attributes));
        return { QueueUrl: `http://${host}/000000000000/${QueueName}` };
      },
    ),

    GetQueueAttributes: operation(
      InQueue.extend({ AttributeNames: z.array(z.string()).default([]) }),
      (queues, { QueueUrl, AttributeNames: names }) => {
        const { visible, inFlight, delayed } = queues.depth(QueueUrl);
        const asked = Object.entries({
          ApproximateNumberOfMessages: String(visible),
          ApproximateNumberOfMessagesNotVisible: String(inFlight),
          ApproximateNumberOfMessagesDelayed: String(delayed),
        }).filter(([name]) => names.includes(name) || names.includes('All'));
        return { Attributes: Object.fromEntries(asked) };
      },
    ),

    SendMessage: operation(InQueue.extend(Sent.shape), (queues, { QueueUrl, ...sent }) => ({
      MessageId: queues.send(QueueUrl, [outgoing(sent)])[0],
      MD5OfMessageBody: hash('md5', sent.MessageBody),
    })),

    SendMessageBatch: operation(batchOf(Sent), (queues, { QueueUrl, Entries }) => {
      const ids = queues.send(QueueUrl, Entries.map(outgoing));
      const Successful = Entries.map(({ Id, MessageBody }, n) => ({
        Id,
        MessageId: ids[n],
        MD5OfMessageBody: hash('md5', MessageBody),
      }));
      return { Successful, Failed: [] };
    }),

    ReceiveMessage: operation(Poll, async (queues, input, { gone }) => {
      const { MaxNumberOfMessages: max, WaitTimeSeconds: waitSeconds, VisibilityTimeout } = input;
      const poll = { max, waitSeconds, visibilitySeconds: VisibilityTimeout };
      const entries = await queues.receive(input.QueueUrl, poll, gone);
      return entries.length > 0 ? { Messages: entries.map(received) } : {};
    }),

    DeleteMessage: operation(InQueue.extend(Receipt.shape), (queues, { QueueUrl, ReceiptHandle }) => {
      queues.delete(QueueUrl, [ReceiptHandle]);
      return {};
    }),

    DeleteMessageBatch: operation(batchOf(Receipt), (queues, { QueueUrl, Entries }) => {
      queues.delete(
        QueueUrl,
        Entries.map(({ ReceiptHandle }) => ReceiptHandle),
      );
      return { Successful: Entries.map(({ Id }) => ({ Id })), Failed: [] };
    }),

    ChangeMessageVisibilityBatch: operation(
      batchOf(Receipt.extend({ VisibilityTimeout: Visibility })),
      (queues, { QueueUrl, Entries }) => {
        const { changed = [], stale = [] } = Object.groupBy(Entries, (entry) =>
          queues.changeVisibility(QueueUrl, entry.ReceiptHandle, entry.VisibilityTimeout)
            ? 'changed'
            : 'stale',
        );
        return {
          Successful: changed.map(({ Id }) => ({ Id })),
          Failed: stale.map(({ Id }) => ({ Id, Code: 'ReceiptHandleIsInvalid', SenderFault: true })),
        };
      },
    ),
  }),
);

export async function serveSqs(queues: Queues, request: AwsRequest, gone: AbortSignal): Promise<AwsReply> {
  const { operation: name, input } = await jsonCallOf(request);
  const perform = OPERATIONS.get(name);
  if (!perform) throw notEmulated(`SQS's ${name}`);
  return jsonReply(200, await perform(queues, input, { host: request.headers.host ?? '', gone }));
}

export function settingsOf(attributes: unknown): QueueSettings {
  const { FifoQueue, VisibilityTimeout, RedrivePolicy: json } = QueueAttributes.parse(attributes);
  const policy = json ? RedrivePolicy.parse(JSON.parse(json)) : undefined;
  return {
    fifo: FifoQueue === 'true',
    visibilitySeconds: VisibilityTimeout,
    deadLetters: policy && {
      queue: policy.deadLetterTargetArn.split(':').at(-1) ?? '',
      maxReceives: policy.maxReceiveCount,
    },
  };
}

function outgoing(sent: z.infer<typeof Sent>): Outgoing {
  return {
    body: sent.MessageBody,
    attributes: sent.MessageAttributes,
    group: sent.MessageGroupId,
    deduplicationId: sent.MessageDeduplicationId,
    // A message with no delay must not hide if the clock is set back.
    delayedUntil: sent.DelaySeconds && Date.now() + sent.DelaySeconds * 1000,
  };
}

function received({ message, receipt, receives, firstReceivedAt }: Entry): object {
  return {
    MessageId: message.id,
    ReceiptHandle: receipt,
    Body: message.body,
    MD5OfBody: hash('md5', message.body),
    MessageAttributes: message.attributes,
    Attributes: {
      SentTimestamp: String(message.sentAt),
      ApproximateReceiveCount: String(receives),
      ApproximateFirstReceiveTimestamp: String(firstReceivedAt),
      MessageGroupId: message.group,
      MessageDeduplicationId: message.deduplicationId,
    },
  };
}
