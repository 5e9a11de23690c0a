/** The state of a merge queue. Entering and leaving it go through the route that merges. */

import { MAX_NAME_BYTES } from '../../../../cells/git/log/ref-names.ts';
import { noPull, readPull } from '../../../../cells/pulls/core/record.ts';
import { viewQueue } from '../../../../cells/pulls/queue/view.ts';
import { getMergeQueue, getQueueEntry } from '../../../../protocol/pulls/merge-queue.ts';
import { notFound } from '../core/errors.ts';
import { serve } from './serve.ts';

export const mergeQueueRoutes = [
  serve(
    getMergeQueue,
    ({ branch }, { context: { cell }, repository }) =>
      Buffer.byteLength(branch) > MAX_NAME_BYTES ? notFound() : viewQueue(cell, repository, branch),
    'pull-requests',
  ),

  serve(
    getQueueEntry,
    async ({ pull_number: number }, { context: { cell }, repository }) => {
      const { base, mergeQueue } = (await readPull(cell, repository, number)) ?? noPull(number);
      const view = (branch: string) => viewQueue(cell, repository, branch);
      const own = await view(base.branch);
      const entry = own.entries.find((entry) => entry.number === number);
      // One that has been retargeted last left another branch's queue.
      const { ended } = mergeQueue && mergeQueue.branch !== base.branch ? await view(mergeQueue.branch) : own;
      return {
        branch: base.branch,
        length: own.entries.length,
        entry,
        ended: entry ? undefined : ended.find((ended) => ended.number === number),
      };
    },
    'pull-requests',
  ),
];
