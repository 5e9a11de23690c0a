/** What Waggle's own clients read of GitHub's objects for pull requests. The replies have all of GitHub's fields. */
import * as z from 'zod';
import { ObjectId } from '../git/refs.ts';

export const PullState = z.enum(['open', 'closed', 'merged']);

/** A `MEMBER` may write. A `CONTRIBUTOR` may only read, and has had a pull request merged. */
export const Association = z.enum(['MEMBER', 'CONTRIBUTOR', 'FIRST_TIME_CONTRIBUTOR', 'NONE']);
export type Association = z.infer<typeof Association>;

/** As on GitHub: a title, and a description or a comment. */
export const TITLE_LENGTH = 256;
export const TEXT_LENGTH = 65_536;

/** It becomes the subject of a commit, so it is one line. */
export const asTitle = (text: string): string => text.replace(/\p{Cc}+/gu, ' ').trim();

export const Side = z.enum(['LEFT', 'RIGHT']);
export type Side = z.infer<typeof Side>;

const Account = z.object({ id: z.int(), login: z.string(), type: z.string() });
const Team = z.object({ name: z.string(), slug: z.string() });

export const LabelObject = z.object({
  id: z.int(),
  name: z.string(),
  color: z.string(),
  description: z.string().nullable(),
});
export type LabelObject = z.infer<typeof LabelObject>;

const Branch = z.object({
  label: z.string(),
  ref: z.string(),
  sha: ObjectId,
  /** A head that was proposed through `refs/for/` is a `fork`'s, and its `ref` is its topic. */
  repo: z.object({ full_name: z.string(), fork: z.boolean() }),
});

/** As a list has it. One that was merged is `closed`, and has `merged_at`. */
export const PullSummary = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullable(),
  state: z.enum(['open', 'closed']),
  draft: z.boolean(),
  user: Account,
  labels: z.array(LabelObject),
  requested_reviewers: z.array(Account),
  requested_teams: z.array(Team),
  head: Branch,
  base: Branch,
  html_url: z.string(),
  merge_commit_sha: ObjectId.nullable(),
  auto_merge: z.object({ enabled_by: Account, merge_method: z.string() }).nullable(),
  created_at: z.string(),
  updated_at: z.string(),
  closed_at: z.string().nullable(),
  merged_at: z.string().nullable(),
});
export type PullSummary = z.infer<typeof PullSummary>;

export const PullObject = PullSummary.extend({
  merged: z.boolean(),
  merged_by: Account.nullable(),
  /** Null until the test merge of its head has been made. */
  mergeable: z.boolean().nullable(),
  mergeable_state: z.string(),
  /** Waggle's own: the files that conflict, and the commit at which its own changes begin. */
  conflicts: z.array(z.string()),
  diff_base_sha: ObjectId,
  comments: z.int(),
  review_comments: z.int(),
  commits: z.int(),
  additions: z.int(),
  deletions: z.int(),
  changed_files: z.int(),
});
export type PullObject = z.infer<typeof PullObject>;

const Written = z.object({ id: z.int(), user: Account, body: z.string(), html_url: z.string() });

export const CommentObject = Written.extend({ created_at: z.string(), updated_at: z.string() });
export type CommentObject = z.infer<typeof CommentObject>;

export const ReviewObject = Written.extend({
  state: z.enum(['PENDING', 'COMMENTED', 'APPROVED', 'CHANGES_REQUESTED', 'DISMISSED']),
  commit_id: ObjectId,
  submitted_at: z.string().optional(),
});
export type ReviewObject = z.infer<typeof ReviewObject>;

/** `path`, `line` and `start_line` say where it is at the head. One that is outdated has no `line`. */
export const ReviewCommentObject = CommentObject.extend({
  pull_request_review_id: z.int(),
  in_reply_to_id: z.int().optional(),
  subject_type: z.enum(['line', 'file']),
  path: z.string(),
  diff_hunk: z.string(),
  commit_id: ObjectId,
  original_commit_id: ObjectId,
  line: z.int().nullable(),
  original_line: z.int(),
  side: Side,
  start_line: z.int().nullable(),
  original_start_line: z.int().nullable(),
  start_side: Side.nullable(),
});
export type ReviewCommentObject = z.infer<typeof ReviewCommentObject>;

/** `id` is that of its first comment. The caller's own `pending` comments are among the others, and nobody else sees them. */
export const Thread = z.object({
  id: z.int(),
  outdated: z.boolean(),
  resolved_by: Account.nullable(),
  comments: z.array(ReviewCommentObject.extend({ pending: z.boolean() })),
});
export type Thread = z.infer<typeof Thread>;

/** Each `event` has only the fields that concern it. */
export const TimelineEvent = z.object({
  id: z.int(),
  event: z.string(),
  actor: Account,
  created_at: z.string(),
  /** `merged` */
  commit_id: ObjectId.nullable(),
  /** `labeled`, `unlabeled` */
  label: LabelObject.optional(),
  /** `renamed` */
  rename: z.object({ from: z.string(), to: z.string() }).optional(),
  /** `review_requested`, `review_request_removed` */
  requested_reviewer: Account.optional(),
  requested_team: Team.optional(),
  /** `review_dismissed` */
  dismissed_review: z
    .object({ review_id: z.int(), state: z.string(), dismissal_message: z.string() })
    .optional(),
  /** `head_ref_pushed`, `head_ref_force_pushed` */
  before: ObjectId.optional(),
  after: ObjectId.optional(),
  /** `base_ref_changed` */
  from: z.string().optional(),
  to: z.string().optional(),
  /** `removed_from_merge_queue`, `auto_merge_disabled` */
  reason: z.string().optional(),
  details_url: z.string().optional(),
});
export type TimelineEvent = z.infer<typeof TimelineEvent>;

export const TimelineItem = z.union([
  CommentObject.extend({ event: z.literal('commented') }),
  /** Its `state` is in lower case, as on GitHub. */
  ReviewObject.extend({
    event: z.literal('reviewed'),
    state: z.enum(['commented', 'approved', 'changes_requested', 'dismissed']),
  }),
  TimelineEvent,
]);
export type TimelineItem = z.infer<typeof TimelineItem>;
