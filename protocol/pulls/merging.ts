/** Merging a pull request, as the dashboard and the command line ask for it below `/api/v3/repos/OWNER/NAME`. */
import * as z from 'zod';
import type { BrowserRoute } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

export const MergeMethod = z.enum(['merge', 'squash', 'rebase']);
export type MergeMethod = z.infer<typeof MergeMethod>;

const Text = z.string().regex(/^[^\0]*$/, 'it cannot hold a zero byte');
export const CommitTitle = Text.max(1000);
export const CommitMessage = Text.max(65_536);

const path = '/pulls/:pull_number/waggle/merge';
const Numbered = z.object({ pull_number: z.coerce.number<number>().int().positive() });

/** Merges, or enters the base's queue if it has one. It is refused with 409 if `sha` or `base` is out of date, and else with 405. */
export const requestMerge = {
  method: 'PUT',
  path,
  input: Numbered.extend({
    sha: ObjectId,
    /** The branch that it is expected to land on. */
    base: z.string().optional(),
    method: MergeMethod.default('merge'),
    /** Of the merge or squash commit. By default they are what GitHub would write. */
    title: CommitTitle.optional(),
    message: CommitMessage.optional(),
    /** If it cannot merge yet, it does so by itself once it can. */
    auto: z.boolean().optional(),
    /** It goes first in the queue. */
    urgent: z.boolean().optional(),
    /** For an admin: merges now, whatever the rules and the queue say. */
    bypass: z.boolean().optional(),
    /** Once it has merged. */
    deleteBranch: z.boolean().optional(),
  }),
  reply: z.discriminatedUnion('outcome', [
    z.object({ outcome: z.literal('merged'), sha: ObjectId }),
    z.object({ outcome: z.literal('queued'), place: z.int() }),
    /** Each is a clause, such as "it needs 1 approval and has 0". */
    z.object({ outcome: z.literal('waiting'), waitsFor: z.array(z.string()) }),
  ]),
} satisfies BrowserRoute;
export type MergeOutcome = z.infer<typeof requestMerge.reply>;

/** Takes it out of the queue, or turns auto-merge off. `nothing` says that neither was there to stop. */
export const cancelMerge = {
  method: 'DELETE',
  path,
  input: Numbered,
  reply: z.object({ stopped: z.enum(['queue', 'auto-merge', 'nothing']) }),
} satisfies BrowserRoute;
