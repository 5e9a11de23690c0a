/** The routes for pull requests that Waggle's own clients call. A list takes `page` and `per_page`. */
import * as z from 'zod';
import type { BrowserRoute } from '../git/browse.ts';
import {
  CommentObject,
  LabelObject,
  PullObject,
  PullSummary,
  ReviewCommentObject,
  ReviewObject,
  Side,
  Thread,
  TimelineItem,
} from './objects.ts';

const Paged = z.object({ page: z.int().optional(), per_page: z.int().optional() });
const OnPull = z.object({ number: z.int() });
const OfPull = OnPull.extend(Paged.shape);
const Entry = z.object({ id: z.int() });
const body = z.string();

export const listPulls = {
  path: '/pulls',
  input: Paged.extend({
    state: z.enum(['open', 'closed', 'merged', 'all']).optional(),
    /** A branch, or `OWNER:BRANCH`. */
    head: z.string().optional(),
    base: z.string().optional(),
    /** A login. */
    creator: z.string().optional(),
    /** Names with commas between them. It must have them all. */
    labels: z.string().optional(),
    sort: z.enum(['created', 'updated']).optional(),
  }),
  reply: z.array(PullSummary),
} satisfies BrowserRoute;

/** Its path follows `/api/v3`. The caller's open pull requests, and those that ask for their review, in all of the tenant. */
export const listMyPulls = {
  path: '/waggle/pulls',
  input: z.object({}),
  reply: z.object({ review_requested: z.array(PullSummary), authored: z.array(PullSummary) }),
} satisfies BrowserRoute;

export const getPull = { path: '/pulls/:number', input: OnPull, reply: PullObject } satisfies BrowserRoute;

export const createPull = {
  method: 'POST',
  path: '/pulls',
  input: z.object({
    title: z.string(),
    head: z.string(),
    base: z.string(),
    body: body.optional(),
    draft: z.boolean().optional(),
  }),
  reply: PullObject,
} satisfies BrowserRoute;

/** `draft` is Waggle's own. */
export const updatePull = {
  method: 'PATCH',
  path: '/pulls/:number',
  input: z
    .object({
      title: z.string(),
      body,
      base: z.string(),
      state: z.enum(['open', 'closed']),
      draft: z.boolean(),
    })
    .partial()
    .extend(OnPull.shape),
  reply: PullObject,
} satisfies BrowserRoute;

export const getTimeline = {
  path: '/issues/:number/timeline',
  input: OfPull,
  reply: z.array(TimelineItem),
} satisfies BrowserRoute;

export const listComments = {
  path: '/issues/:number/comments',
  input: OfPull,
  reply: z.array(CommentObject),
} satisfies BrowserRoute;

export const createComment = {
  method: 'POST',
  path: '/issues/:number/comments',
  input: OnPull.extend({ body }),
  reply: CommentObject,
} satisfies BrowserRoute;

export const updateComment = {
  method: 'PATCH',
  path: '/issues/comments/:id',
  input: Entry.extend({ body }),
  reply: CommentObject,
} satisfies BrowserRoute;

export const deleteComment = {
  method: 'DELETE',
  path: '/issues/comments/:id',
  input: Entry,
  reply: z.unknown(),
} satisfies BrowserRoute;

export const listLabels = {
  path: '/labels',
  input: Paged,
  reply: z.array(LabelObject),
} satisfies BrowserRoute;

const Labelling = {
  path: '/issues/:number/labels',
  input: OnPull.extend({ labels: z.array(z.string()) }),
  reply: z.array(LabelObject),
} as const;
export const addLabels = { method: 'POST', ...Labelling } satisfies BrowserRoute;
export const removeLabel = {
  method: 'DELETE',
  path: `${Labelling.path}/:name`,
  input: OnPull.extend({ name: z.string() }),
  reply: Labelling.reply,
} satisfies BrowserRoute;

const Requesting = {
  path: '/pulls/:number/requested_reviewers',
  input: OnPull.extend({
    reviewers: z.array(z.string()).optional(),
    team_reviewers: z.array(z.string()).optional(),
  }),
  reply: PullSummary,
} as const;
export const requestReviewers = { method: 'POST', ...Requesting } satisfies BrowserRoute;
export const removeReviewers = { method: 'DELETE', ...Requesting } satisfies BrowserRoute;

/** With the caller's own pending one. */
export const listReviews = {
  path: '/pulls/:number/reviews',
  input: OfPull,
  reply: z.array(ReviewObject),
} satisfies BrowserRoute;

export const Verdict = z.enum(['APPROVE', 'REQUEST_CHANGES', 'COMMENT']);

/** Without an `event` it is pending. With one, it takes in the caller's pending review, if they have one. */
export const createReview = {
  method: 'POST',
  path: '/pulls/:number/reviews',
  input: OnPull.extend({
    event: Verdict.optional(),
    body: body.optional(),
    commit_id: z.string().optional(),
    /** An approval is refused with 409 unless this is still the base branch. */
    base: z.string().optional(),
  }),
  reply: ReviewObject,
} satisfies BrowserRoute;

export const deletePendingReview = {
  method: 'DELETE',
  path: '/pulls/:number/reviews/:id',
  input: OnPull.extend(Entry.shape),
  reply: ReviewObject,
} satisfies BrowserRoute;

export const dismissReview = {
  method: 'PUT',
  path: '/pulls/:number/reviews/:id/dismissals',
  input: OnPull.extend({ ...Entry.shape, message: z.string() }),
  reply: ReviewObject,
} satisfies BrowserRoute;

/** A reply needs only `body` and `in_reply_to`. `pending` is Waggle's own, and adds it to the caller's pending review. */
export const createReviewComment = {
  method: 'POST',
  path: '/pulls/:number/comments',
  input: z
    .object({
      in_reply_to: z.int(),
      commit_id: z.string(),
      path: z.string(),
      subject_type: z.enum(['line', 'file']),
      line: z.int(),
      side: Side,
      start_line: z.int(),
      start_side: Side,
      pending: z.boolean(),
    })
    .partial()
    .extend({ ...OnPull.shape, body }),
  reply: ReviewCommentObject,
} satisfies BrowserRoute;

export const updateReviewComment = {
  method: 'PATCH',
  path: '/pulls/comments/:id',
  input: Entry.extend({ body }),
  reply: ReviewCommentObject,
} satisfies BrowserRoute;

export const deleteReviewComment = {
  method: 'DELETE',
  path: '/pulls/comments/:id',
  input: Entry,
  reply: z.unknown(),
} satisfies BrowserRoute;

export const listThreads = {
  path: '/pulls/:number/waggle/threads',
  input: OfPull,
  reply: z.array(Thread),
} satisfies BrowserRoute;

export const resolveThread = {
  method: 'PATCH',
  path: '/pulls/:number/waggle/threads/:id',
  input: OnPull.extend({ ...Entry.shape, resolved: z.boolean() }),
  reply: Thread,
} satisfies BrowserRoute;
