/** The work that needs git and answers no request. */

import { reconcile } from '../../../cells/pulls/reconcile.ts';
import type { CodeSearch } from '../../../cells/search/instance/code-search.ts';
import { PullsMessage } from '../../../protocol/git/work.ts';
import { Consumer } from './consumer.ts';
import { MIRRORS } from './mirrors.ts';
import { patrolIndexes, searchWorker } from './search.ts';
import type { WorkContext, Worker } from './worker.ts';

const byRepository = ({ repositoryId }: { repositoryId: number }): string => String(repositoryId);

const PULLS: Worker<'pulls'> = {
  queue: 'pulls',
  schema: PullsMessage,
  concurrency: 4,
  subject: byRepository,
  handle: reconcile,
};

/** Until the context's signal aborts. */
export async function runWorkers(context: WorkContext, search: CodeSearch): Promise<void> {
  await Promise.all([
    new Consumer(PULLS, context).run(),
    new Consumer(searchWorker(search), context).run(),
    new Consumer(MIRRORS, context).run(),
    patrolIndexes(search, context),
  ]);
}
