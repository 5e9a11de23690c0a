/** From an SQS batch to parsed messages, and from their fates back to Lambda. */
import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type * as z from 'zod';
import type { Cell } from '../../cells/platform/cell.ts';
import type { QueueName } from '../../cells/platform/config/topology.ts';
import { parseMessage, setMessageAside } from '../../cells/platform/dead-letters.ts';
import { Turns } from '../../cells/platform/runtime/turns.ts';
import { Corrupt } from '../../cells/platform/store/errors.ts';
import type { Messages } from '../../cells/platform/store/queues.ts';
import { type Handler, withTelemetry } from './lambda.ts';

export type QueueHandler = Handler<SQSEvent, SQSBatchResponse>;

interface Consumer<Q extends QueueName> {
  queue: Q;
  schema: z.ZodType<Messages[Q]>;
  /** Messages of a batch with the same subject are handled in one call, and share its fate. */
  subject(message: Messages[Q]): string;
  handle(first: Messages[Q], all: Messages[Q][], turns: Turns): Promise<void>;
}

/** What can never succeed is set aside at once. Anything else that fails is left for SQS to bring back. */
export function queueHandler<Q extends QueueName>(cell: Cell, consumer: Consumer<Q>): QueueHandler {
  return withTelemetry(cell, (event: SQSEvent, context) => {
    const parsed = new Map(
      event.Records.map((record) => [record, parseMessage(record.body, consumer.schema)]),
    );
    const readable = [...parsed.values()].flatMap((result) =>
      result instanceof Corrupt ? [] : [result.message],
    );
    const bySubject = Map.groupBy(readable, consumer.subject);
    const turns = new Turns(cell.clock);
    const calls = new Map<string, Promise<void>>();

    const handleRecord = async (record: SQSRecord): Promise<void> => {
      try {
        const result = parsed.get(record);
        if (!result || result instanceof Corrupt) throw result;
        const subject = consumer.subject(result.message);
        const call =
          calls.get(subject) ?? consumer.handle(result.message, bySubject.get(subject) ?? [], turns);
        calls.set(subject, call);
        await call;
      } catch (error) {
        if (error instanceof Corrupt) return setMessageAside(cell, consumer.queue, record.body, error);
        cell.log.error('message failed', { queue: consumer.queue, body: record.body, error });
        throw error;
      }
    };
    // The plain processor serves the FIFO queue too: its messages are wake-ups, and have no order to keep.
    return processPartialResponse(event, handleRecord, new BatchProcessor(EventType.SQS), {
      context,
      throwOnFullBatchFailure: false,
    });
  });
}
