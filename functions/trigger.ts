import type { Cell } from '../cells/platform/cell.ts';
import { handleTrigger } from '../cells/sources/worker.ts';
import { TriggerMessage } from '../protocol/ci/github-messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'triggers',
    schema: TriggerMessage,
    subject: (message) => JSON.stringify(message),
    handle: (message, _all, turns) => handleTrigger(cell, message, turns.task(message.tenant)),
  });
}

export const handler = onLambda(create);
