/** Begins, submits, edits and dismisses reviews. Every comment on a line belongs to one. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { listEntries } from '../core/entries.ts';
import { type Anchor, type Review, type ReviewComment, takeIds } from '../core/entry.ts';
import { isSame, type Pull, type Reviewer } from '../core/pull.ts';
import type { PullEvent } from '../core/record.ts';
import { listReviews, readReview } from './list.ts';
import {
  type Conversation,
  changeEntries,
  type EntryChange,
  missing,
  type Participant,
  withBody,
  written,
} from './writing.ts';

export type Verdict = 'approved' | 'changes_requested' | 'commented';

export interface NewComment {
  body: string;
  anchor: Anchor;
  replyTo?: number;
}

export interface Draft {
  /** Those of a new review, and of a pending one that this takes in. */
  base: string;
  commit: string;
  /** The base branch that an approval is meant for. */
  branch?: string;
  body?: string;
  comments: NewComment[];
  /** Without one, the review is pending. */
  verdict?: Verdict;
}

export interface Reviewed {
  review: Review;
  /** Those of the draft. */
  comments: ReviewComment[];
}

const event = 'pull_request_review';

function refuse(message: string): never {
  throw new ApiError('invalid', message);
}

/** GitHub's words, which scripts compare. */
function requireMayGive(verdict: Verdict, pull: Pull, { author }: Participant): void {
  if (verdict === 'commented') return;
  if (isSame(author, pull.author))
    refuse(`Can not ${verdict === 'approved' ? 'approve' : 'request changes on'} your own pull request`);
  // Whoever may push could otherwise approve their own change, through a workflow.
  if (verdict === 'approved' && author.kind === 'job')
    refuse('GitHub Actions is not permitted to approve pull requests.');
  if (pull.state !== 'open') refuse(`#${pull.number} is ${pull.state}, and takes only comments`);
}

/** Another base makes the same head another change, which the reviewer has not seen. */
function requireBase({ number, base }: Pull, expected = base.branch): void {
  if (expected !== base.branch)
    throw new ApiError('conflict', `the base of #${number} is now ${base.branch}. Review it and try again`);
}

export async function pendingReviewOf({
  cell,
  repository,
  number,
  who,
}: Conversation): Promise<Review | undefined> {
  return (await listReviews(cell, repository, number, who.author)).find(({ state }) => state === 'pending');
}

async function seenReview({ cell, repository, number, who }: Conversation, id: number): Promise<Review> {
  return (await readReview(cell, repository, number, id, who.author)) ?? missing('review', id);
}

async function commentsOf(
  { cell, repository, number }: Conversation,
  review: Review,
): Promise<ReviewComment[]> {
  return (await listEntries(cell, repository, number, 'review-comment')).filter(
    (comment) => comment.review === review.id,
  );
}

/** Adds a draft to the `pending` review, or to a new one. */
export async function withDraft(
  conversation: Conversation,
  before: Pull,
  pending: Review | undefined,
  { base, commit, body = pending?.body ?? '', comments: drafted, verdict }: Draft,
): Promise<EntryChange<Reviewed>> {
  const { cell, who } = conversation;
  const { pull, first } = takeIds(before, drafted.length + (pending ? 0 : 1));
  const review: Review = {
    type: 'review',
    ...written(conversation, pull, pending?.id ?? first + drafted.length, body),
    state: verdict ?? 'pending',
    base,
    commit,
    submittedAt: verdict && cell.clock.now(),
    byWriter: who.isWriter,
  };
  const comments = drafted.map(
    ({ body, ...place }, n): ReviewComment => ({
      type: 'review-comment',
      ...written(conversation, pull, first + n, body),
      ...place,
      review: review.id,
    }),
  );
  const change = {
    pull,
    result: { review, comments },
    entries: [review, ...comments],
    replaced: pending && [pending],
  };
  if (!verdict) return change;

  requireMayGive(verdict, pull, who);
  const published = [...(pending ? await commentsOf(conversation, pending) : []), ...comments];
  if (verdict !== 'approved' && !body.trim() && published.length === 0)
    refuse('a review that does not approve needs a body or a comment');
  const created = ({ id }: ReviewComment): PullEvent => ({
    event: 'pull_request_review_comment',
    action: 'created',
    entry: id,
  });
  const events: PullEvent[] = [{ event, action: 'submitted', entry: review.id }, ...published.map(created)];
  return { ...change, events, counts: { reviewComments: published.length } };
}

/** A review answers the request to its author, and those to their teams. */
function answering(who: Participant, change: EntryChange<Reviewed>): EntryChange<Reviewed> {
  if (change.result.review.state === 'pending') return change;
  // An author's own comments must not pass for their team's review.
  if (isSame(who.author, change.pull.author)) return change;
  const isAnswered = (asked: Reviewer) =>
    asked.kind === 'team' ? who.teams.includes(asked.id) : isSame(asked, who.author);
  return {
    ...change,
    pull: { ...change.pull, reviewers: change.pull.reviewers.filter((asked) => !isAnswered(asked)) },
  };
}

/** With a verdict, it takes in the caller's pending review. */
export async function addReview(conversation: Conversation, draft: Draft): Promise<Review> {
  const { review } = await changeEntries(conversation, async (pull) => {
    if (draft.verdict === 'approved') requireBase(pull, draft.branch);
    const pending = await pendingReviewOf(conversation);
    if (pending && !draft.verdict) refuse('User can only have one pending review per pull request');
    return answering(conversation.who, await withDraft(conversation, pull, pending, draft));
  });
  return review;
}

async function ownPending(conversation: Conversation, id: number): Promise<Review> {
  const review = await seenReview(conversation, id);
  return review.state === 'pending' ? review : refuse(`review ${id} has been submitted already`);
}

/** It is for the diff on which it was begun, since that is what its author has read. */
export async function submitReview(
  conversation: Conversation,
  id: number,
  verdict: Verdict,
  body?: string,
): Promise<Review> {
  const { review } = await changeEntries(conversation, async (pull) => {
    const pending = await ownPending(conversation, id);
    const draft = { base: pending.base, commit: pending.commit, body, verdict, comments: [] };
    return answering(conversation.who, await withDraft(conversation, pull, pending, draft));
  });
  return review;
}

export function editReview(conversation: Conversation, id: number, body: string): Promise<Review> {
  return changeEntries(conversation, async (pull) => {
    const review = await seenReview(conversation, id);
    if (!isSame(review.author, conversation.who.author))
      throw new ApiError('forbidden', 'only its author may change this review');
    return withBody(conversation, pull, review, body, review.state === 'pending' ? undefined : event);
  });
}

/** With its comments. */
export function deletePendingReview(conversation: Conversation, id: number): Promise<Review> {
  return changeEntries(conversation, async (pull) => {
    const review = await ownPending(conversation, id);
    return { pull, result: review, deleted: [review, ...(await commentsOf(conversation, review))] };
  });
}

export function dismissReview(conversation: Conversation, id: number, message: string): Promise<Review> {
  return changeEntries(conversation, async (pull) => {
    const review = await seenReview(conversation, id);
    if (review.state !== 'approved' && review.state !== 'changes_requested')
      refuse(`Can not dismiss a ${review.state} pull request review`);
    const result: Review = { ...review, state: 'dismissed' };
    const dismissed_review = { review_id: id, state: review.state, dismissal_message: message };
    return {
      pull,
      result,
      entries: [result],
      replaced: [review],
      events: [{ event, action: 'dismissed', entry: id }],
      timeline: [{ event: 'review_dismissed', fields: { dismissed_review } }],
    };
  });
}
