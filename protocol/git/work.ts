/** The messages of the queues that the git service consumes. Each is a hint: it comes at least once, in any order. */
import * as z from 'zod';
import { TenantName } from '../core/names.ts';
import { PushMessage } from './pushes.ts';
import { ObjectId } from './refs.ts';

const about = { tenant: TenantName, repositoryId: z.int() };

export const PullsMessage = z.discriminatedUnion('kind', [
  PushMessage,
  /** Something has happened that may alter its test merge, or let it land. */
  z.object({ kind: z.literal('pull-changed'), ...about, number: z.int() }),
  z.object({ kind: z.literal('check-ended'), ...about, sha: ObjectId }),
  /** Its tenant has moved to this cell. */
  z.object({ kind: z.literal('arrived'), ...about }),
  /** Its protection has changed. */
  z.object({ kind: z.literal('rules-changed'), ...about }),
  /** One of its merge queues has changed, or has waited for a while. */
  z.object({ kind: z.literal('queue-due'), ...about }),
]);
export type PullsMessage = z.infer<typeof PullsMessage>;

export const SearchMessage = z.discriminatedUnion('kind', [
  PushMessage,
  /** It has been removed, or other branches of it are to be searched. */
  z.object({ kind: z.literal('repository-changed'), ...about }),
  /** The tenant's index has work that is ready, or is yet to be made. */
  z.object({ kind: z.literal('index-due'), tenant: TenantName }),
]);
export type SearchMessage = z.infer<typeof SearchMessage>;

export const MirrorMessage = z.object({ kind: z.literal('mirror-due'), ...about });
export type MirrorMessage = z.infer<typeof MirrorMessage>;
