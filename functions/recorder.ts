import { handleOrPark } from '../cells/ci/intake/parked.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { recordDelivery } from '../cells/sources/github/records.ts';
import { RecordMessage } from '../protocol/ci/github-messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'records',
    schema: RecordMessage,
    subject: ({ tenant, delivery }) => `${tenant} ${delivery}`,
    handle: (message) => handleOrPark(cell, 'records', [message], () => recordDelivery(cell, message)),
  });
}

export const handler = onLambda(create);
