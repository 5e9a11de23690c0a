/** What stands between a pull request and its base. */
import * as z from 'zod';
import type { BrowserRoute } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

export const RequiredCheck = z.object({
  name: z.string(),
  state: z.enum(['missing', 'pending', 'passed', 'failed']),
  /** Why it has that state, where the state does not say all. */
  reason: z.string().optional(),
  url: z.string().optional(),
});
export type RequiredCheck = z.infer<typeof RequiredCheck>;

export const Blocker = z.object({
  kind: z.enum([
    'closed',
    'draft',
    /** Its branch has moved, and the pull request has yet to follow. */
    'head-moved',
    'conflict',
    'changes-requested',
    'approvals',
    'code-owners',
    'check-failed',
    /** A required check is missing or pending. */
    'check-pending',
  ]),
  /** A clause that can follow "it cannot be merged, since". */
  message: z.string(),
});
export type Blocker = z.infer<typeof Blocker>;

export const Requirements = z.object({
  /** The head that was judged. */
  head: ObjectId,
  protected: z.boolean(),
  /** With none, it may be merged, or enter the queue. */
  blockers: z.array(Blocker),
  /** `by` has the logins of those whose approval counts. */
  approvals: z.object({ needed: z.int(), by: z.array(z.string()) }),
  checks: z.array(RequiredCheck),
  queue: z.boolean(),
});
export type Requirements = z.infer<typeof Requirements>;

export const getRequirements = {
  path: '/pulls/:pull_number/waggle/requirements',
  input: z.object({ pull_number: z.coerce.number<number>().int().positive() }),
  reply: Requirements,
} satisfies BrowserRoute;
