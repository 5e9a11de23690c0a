import { orchestrate } from '../cells/ci/orchestrator/orchestrate.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { RunMessage } from '../protocol/ci/messages.ts';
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
