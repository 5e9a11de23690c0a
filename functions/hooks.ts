import type { Cell } from '../cells/cell.ts';
import { handleOrPark } from '../cells/moves/parked.ts';
import { fanOut, topicOf } from '../cells/webhooks/fan-out.ts';
import { HookMessage } from '../protocol/announcements.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'hooks',
    schema: HookMessage,
    subject: topicOf,
    handle: ({ tenant }, messages) =>
      handleOrPark(cell, 'hooks', messages, (here) => fanOut(cell, tenant, here)),
  });
}

export const handler = onLambda(create);
