import type { Cell } from '../cells/platform/cell.ts';
import { openPoster } from '../cells/webhooks/post.ts';
import { deliverTo } from '../cells/webhooks/sender.ts';
import { DestinationMessage } from '../protocol/ci/announcements.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

/** The simulator passes destinations of its own. */
export function create(cell: Cell, open: typeof openPoster = openPoster): QueueHandler {
  return queueHandler(cell, {
    queue: 'deliveries',
    schema: DestinationMessage,
    subject: ({ tenant, lane }) => `${tenant} ${lane}`,
    async handle(name) {
      using poster = open(cell.settings.hooks);
      await deliverTo(cell, name, poster);
    },
  });
}

export const handler = onLambda(create);
