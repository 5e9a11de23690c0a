import { MirrorMessage } from '../../../protocol/git/work.ts';
import { syncIfDue } from '../mirror/sync.ts';
import type { Worker } from './worker.ts';

/** On a queue of their own, since a slow source would keep the others' work waiting. */
export const MIRRORS: Worker<'mirrors'> = {
  queue: 'mirrors',
  schema: MirrorMessage,
  // A slow source can keep its place for an hour, so a tenant's share is small.
  concurrency: 8,
  perTenant: 2,
  subject: ({ repositoryId }) => String(repositoryId),
  handle: ([{ tenant, repositoryId: id }], context) => syncIfDue(context, { tenant, id }),
};
