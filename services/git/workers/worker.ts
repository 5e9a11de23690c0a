import type * as z from 'zod';
import type { GitStore } from '../../../cells/git/store.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import type { GitQueueName } from '../../../cells/platform/config/topology.ts';
import type { Messages } from '../../../cells/platform/store/queues.ts';

export interface WorkContext {
  cell: Cell;
  store: GitStore;
  /** Aborts when the service stops. Another instance then gets the messages. */
  signal: AbortSignal;
}

/** What the service does with the messages of one queue. */
export interface Worker<Queue extends GitQueueName = GitQueueName> {
  queue: Queue;
  schema: z.ZodType<Messages[Queue]>;
  /** How many subjects one instance handles at once. */
  concurrency: number;
  /** How many of those may be one tenant's. By default, half. */
  perTenant?: number;
  /** One instance handles a subject once at a time, with all its messages that wait. Another may do so meanwhile. */
  subject(message: Messages[Queue]): string;
  /** They are of one tenant. If it throws, they come back, until the queue's budget makes them dead letters. */
  handle(messages: [Messages[Queue], ...Messages[Queue][]], context: WorkContext): Promise<void>;
}
