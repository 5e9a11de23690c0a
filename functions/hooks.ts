import { handleOrPark } from '../cells/ci/intake/parked.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { fanOut, topicOf } from '../cells/webhooks/fan-out.ts';
import { HookMessage } from '../protocol/ci/announcements.ts';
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
