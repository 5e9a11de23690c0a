import { keep } from '../cells/archives/keeper.ts';
import type { Cell } from '../cells/cell.ts';
import { purge } from '../cells/tenants/purge.ts';
import { ArchiveMessage } from '../protocol/messages.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'archives',
    schema: ArchiveMessage,
    subject: ({ tenant, id }) => `${tenant} ${id}`,
    handle: (message) => (message.kind === 'tenant' ? purge(cell, message.tenant) : keep(cell, message)),
  });
}

export const handler = onLambda(create);
