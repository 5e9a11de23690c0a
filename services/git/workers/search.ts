/** Keeps the search index up to date. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CodeSearch } from '../../../cells/search/instance/code-search.ts';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { SearchMessage } from '../../../protocol/git/work.ts';
import type { WorkContext, Worker } from './worker.ts';

const PATROL_MS = 30 * MINUTE_MS;

export function searchWorker(search: CodeSearch): Worker<'search'> {
  return {
    queue: 'search',
    schema: SearchMessage,
    concurrency: 4,
    // A tenant's index has one writer.
    subject: ({ tenant }) => tenant,
    handle(messages, { signal }) {
      const changed = messages.flatMap((message) => ('repositoryId' in message ? message.repositoryId : []));
      return search.index(messages[0].tenant, changed, signal);
    },
  };
}

/** At once, and then regularly until the signal aborts. */
export async function patrolIndexes(search: CodeSearch, { cell, signal }: WorkContext): Promise<void> {
  while (!signal.aborted) {
    await search.patrol(signal).catch((error: unknown) => {
      if (!signal.aborted) cell.log.error('search indexes were not looked over', { error });
    });
    await sleep(PATROL_MS, undefined, { signal }).catch(() => {});
  }
}
