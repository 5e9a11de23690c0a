/** Lambda's event source mapping: a queue's messages to a function, in batches. */

import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { sqsRecord } from '../../../local/host/lambda-events.ts';
import type { World } from '../world/world.ts';
import type { Lambda } from './lambda.ts';
import type { Poll, Queue, Received } from './queue.ts';

interface EventSource {
  queue: Queue;
  poll: Poll;
  lambda: Lambda<SQSEvent, SQSBatchResponse>;
  /** Whether this batch also goes to a second instance, at about the same time. */
  doubles(): boolean;
}

export async function consume(world: World, source: EventSource): Promise<never> {
  const { dice, timeline } = world;
  for (;;) {
    const batch = await source.queue.receive(source.poll);
    const start = () => world.spawn(source.queue.name, () => deliver(source, batch));
    timeline.after(dice.between(1, 20), start);
    if (source.doubles()) timeline.after(dice.between(1, 60), start);
    // While the poller is away, messages gather into batches.
    await timeline.sleep(dice.spread(1, 60));
  }
}

/** After a crash, and for each failure reported, the message stays and comes back when its visibility ends. */
async function deliver({ queue, lambda }: EventSource, batch: Received[]): Promise<void> {
  const response = await lambda.invoke({ Records: batch.map((delivery) => recordOf(queue, delivery)) });
  if (!response) return;
  const failed = new Set(response.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
  for (const { id, receipt } of batch) if (!failed.has(id)) queue.delete(receipt);
}

function recordOf(queue: Queue, { id, body, receipt, receives }: Received): SQSRecord {
  const Attributes = { ApproximateReceiveCount: String(receives) };
  return sqsRecord({ MessageId: id, ReceiptHandle: receipt, Body: body, Attributes }, queue.name);
}
