import { IntakeWorker } from '../cells/ci/intake/worker.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { IntakeMessage } from '../protocol/ci/messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  const worker = new IntakeWorker(cell);
  return queueHandler(cell, {
    queue: 'intake',
    schema: IntakeMessage,
    subject: ({ tenant, event }) => `${tenant} ${event}`,
    handle: (message, _all, turns) => worker.handle(message, turns.of(message.tenant)),
  });
}

export const handler = onLambda(create);
