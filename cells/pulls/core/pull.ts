/** A pull request, as every decision about it sees it. */
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { ObjectId, Pusher } from '../../../protocol/git/refs.ts';
import { MergeMethod } from '../../../protocol/pulls/merging.ts';
import { Association, PullState } from '../../../protocol/pulls/objects.ts';

export const Label = z.object({
  id: z.int(),
  name: z.string(),
  color: z.string(),
  description: z.string().optional(),
});
export type Label = z.infer<typeof Label>;

export const Reviewer = z.object({ kind: z.enum(['user', 'team']), id: z.string(), name: z.string() });
export type Reviewer = z.infer<typeof Reviewer>;

export const Pull = z.object({
  id: z.int(),
  repositoryId: z.int(),
  number: z.int(),
  title: z.string(),
  body: z.string(),
  author: Pusher,
  /** What its author was to the repository when it was opened. */
  association: Association,
  state: PullState,
  draft: z.boolean(),
  /** Ids, so that renaming or deleting a label changes no pull request. */
  labels: z.array(z.int()),
  /** Those who have been asked for a review, and have not given one since. */
  reviewers: z.array(Reviewer),
  /** One that was proposed through `refs/for/` has a topic and no branch, and counts as a fork's. */
  head: z.object({ branch: z.string().optional(), topic: z.string().optional(), sha: ObjectId }),
  /** `sha` is where the branch was when the record was last brought up to date. */
  base: z.object({ branch: z.string(), sha: ObjectId }),
  /** The push that gave it its head, and when somebody last chose another base for it. Approvals depend on both. */
  lastPush: z.object({ by: Pusher, at: Instant }).optional(),
  retargetedAt: Instant.optional(),
  /** The base and the head for which its files' owners were last found, and the ids of all who have been asked. */
  codeOwners: z.object({ judged: z.string(), asked: z.array(z.string()) }).optional(),
  createdAt: Instant,
  updatedAt: Instant,
  closedAt: Instant.optional(),
  merged: z.object({ by: Pusher, commit: ObjectId }).optional(),
  /** The verdict for one head. Without a commit, it does not merge. */
  testMerge: z
    .object({
      head: ObjectId,
      base: ObjectId,
      commit: ObjectId.optional(),
      conflicts: z.array(z.string()).optional(),
      refusal: z.string().optional(),
      at: Instant.optional(),
    })
    .optional(),
  /** Of its own changes, by the REST API's names, when they were last counted. */
  size: z
    .object({
      commits: z.int(),
      additions: z.int(),
      deletions: z.int(),
      changed_files: z.int(),
      diff_base_sha: ObjectId,
    })
    .optional(),
  /** The pull request that this one was stacked on has landed. */
  landedParents: z.object({ branch: z.string(), heads: z.array(ObjectId), as: ObjectId }).optional(),
  /** Somebody has asked for it to merge into `base` once it may. Each push up to `head` was by one who may merge. */
  autoMerge: z
    .object({
      by: Pusher,
      method: MergeMethod,
      urgent: z.boolean().optional(),
      head: ObjectId,
      base: z.string(),
      at: Instant,
    })
    .optional(),
  /** What was asked for with the merge that is under way, or that waits. */
  mergeOptions: z
    .object({ title: z.string(), message: z.string(), deleteBranch: z.boolean() })
    .partial()
    .optional(),
  /** Its last entry into a merge queue. */
  mergeQueue: z.object({ branch: z.string(), serial: z.int(), queued: z.boolean() }).optional(),
  conversation: z.object({
    /** How many ids of entries have been given out. */
    entries: z.int(),
    comments: z.int(),
    reviewComments: z.int(),
    /** Of the text in its comments and reviews. */
    bytes: z.int(),
  }),
});
export type Pull = z.infer<typeof Pull>;

export const isSame = (
  a: Pick<Reviewer | Pusher, 'kind' | 'id'>,
  b: Pick<Reviewer | Pusher, 'kind' | 'id'>,
) => a.kind === b.kind && a.id === b.id;

export const isFork = ({ head }: Pick<Pull, 'head'>): boolean => head.branch === undefined;

/** GitHub's `head.ref`. */
export const headNameOf = ({ head }: Pick<Pull, 'head'>): string => head.branch ?? head.topic ?? '';
