import { schedule } from '../cells/ci/scheduler/pass.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { ScheduleMessage } from '../protocol/ci/messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'schedule',
    schema: ScheduleMessage,
    subject: ({ pool }) => pool,
    handle: ({ pool }, all) => schedule(cell, pool, all.at(-1)?.takes),
  });
}

export const handler = onLambda(create);
