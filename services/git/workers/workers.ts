/** The work that needs git and answers no request. */
import { PullsMessage, SearchMessage } from '../../../protocol/git/work.ts';
import { Consumer } from './consumer.ts';
import type { WorkContext, Worker } from './worker.ts';

const byRepository = ({ repositoryId }: { repositoryId: number }): string => String(repositoryId);

const PULLS: Worker<'pulls'> = {
  queue: 'pulls',
  schema: PullsMessage,
  concurrency: 4,
  subject: byRepository,
  async handle() {},
};

const SEARCH: Worker<'search'> = {
  queue: 'search',
  schema: SearchMessage,
  concurrency: 2,
  subject: byRepository,
  async handle() {},
};

/** Until the context's signal aborts. */
export async function runWorkers(context: WorkContext): Promise<void> {
  await Promise.all([new Consumer(PULLS, context).run(), new Consumer(SEARCH, context).run()]);
}
