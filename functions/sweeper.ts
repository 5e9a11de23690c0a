import { handleTimer } from '../cells/lifecycle/sweeper.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { TimerMessage } from '../protocol/ci/messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'timers',
    schema: TimerMessage,
    subject: (message) => JSON.stringify(message),
    handle: (message) => handleTimer(cell, message),
  });
}

export const handler = onLambda(create);
