import { MirrorMessage } from '../../../protocol/git/work.ts';
import { syncIfDue } from '../mirror/sync.ts';
import type { Worker } from './worker.ts';

/** On a queue of their own, since a slow source would keep the others' work waiting. */
export const MIRRORS: Worker<'mirrors'> = {
  queue: 'mirrors',
  schema: MirrorMessage,
  concurrency: 4,
  subject: ({ repositoryId }) => String(repositoryId),
  handle: ([{ tenant, repositoryId: id }], context) => syncIfDue(context, { tenant, id }),
};
