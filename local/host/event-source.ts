/** What Lambda's event source mapping does on AWS: a queue's messages to a function, in batches. */

import { setTimeout as sleep } from 'node:timers/promises';
import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { sqsRecord } from './lambda-events.ts';

export interface EventSource {
  sqs: SQSClient;
  queueUrl: string;
  queueArn: string;
  batchSize: number;
  concurrency: number;
  /** When a message comes back after it has failed this often. */
  retrySeconds(receives: number): number;
  invoke(event: SQSEvent): Promise<SQSBatchResponse | undefined>;
  onError(error: unknown): void;
}

const PAUSE_AFTER_ERROR_MS = 1000;

/** Runs until `signal` aborts and the batches under way have ended. */
export async function consume(source: EventSource, signal: AbortSignal): Promise<void> {
  const underWay = new Set<Promise<void>>();
  while (!signal.aborted) {
    try {
      const { Messages = [] } = await source.sqs.send(
        new ReceiveMessageCommand({
          QueueUrl: source.queueUrl,
          MaxNumberOfMessages: source.batchSize,
          WaitTimeSeconds: 20,
          MessageSystemAttributeNames: ['All'],
          MessageAttributeNames: ['All'],
        }),
        { abortSignal: signal },
      );
      if (Messages.length === 0) continue;
      const batch: Promise<void> = deliver(source, Messages)
        .catch(source.onError)
        .finally(() => underWay.delete(batch));
      underWay.add(batch);
      if (underWay.size >= source.concurrency) await Promise.race(underWay);
    } catch (error) {
      if (signal.aborted) break;
      source.onError(error);
      await sleep(PAUSE_AFTER_ERROR_MS);
    }
  }
  await Promise.all(underWay);
}

async function deliver(source: EventSource, messages: Message[]): Promise<void> {
  const { sqs, queueUrl: QueueUrl } = source;
  const records = messages.map((message) => sqsRecord(message, source.queueArn));
  const failed = await failures(source, records);
  const handled = records.filter((record) => !failed.includes(record));
  const entry = (record: SQSRecord, index: number) => ({
    Id: String(index),
    ReceiptHandle: record.receiptHandle,
  });

  if (handled.length > 0)
    await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries: handled.map(entry) }));
  if (failed.length > 0) {
    // Lambda would leave them to the queue's visibility time-out, which is minutes.
    const Entries = failed.map((record, index) => ({
      ...entry(record, index),
      VisibilityTimeout: source.retrySeconds(Number(record.attributes.ApproximateReceiveCount)),
    }));
    await sqs.send(new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries }));
  }
}

/** As on Lambda, a throw or an id that is not in the batch fails all of it. */
async function failures(source: EventSource, records: SQSRecord[]): Promise<SQSRecord[]> {
  try {
    const response = await source.invoke({ Records: records });
    const ids = new Set(response?.batchItemFailures.map((failure) => failure.itemIdentifier));
    const failed = records.filter((record) => ids.has(record.messageId));
    if (failed.length < ids.size)
      throw new Error('the function reported a message that was not in its batch');
    return failed;
  } catch (error) {
    source.onError(error);
    return records;
  }
}
