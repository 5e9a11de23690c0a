import type { Cell } from '../cells/cell.ts';
import { orchestrate } from '../cells/runs/orchestrate.ts';
import { RunMessage } from '../protocol/messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'runs',
    schema: RunMessage,
    subject: ({ tenant, run }) => `${tenant} ${run}`,
    handle: ({ tenant, run }, messages) => orchestrate(cell, tenant, run, messages),
  });
}

export const handler = onLambda(create);
