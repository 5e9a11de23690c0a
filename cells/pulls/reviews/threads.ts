/** Comments on lines, and the threads that they form. */
import { omit } from 'es-toolkit';
import { ApiError } from '../../../protocol/core/errors.ts';
import { pullNumberOf, type ReviewComment } from '../core/entry.ts';
import { isSame } from '../core/pull.ts';
import { listReviewComments, readReviewComment, type SeenComment, threadOf } from './list.ts';
import { type NewComment, pendingReviewOf, withDraft } from './reviews.ts';
import { type Conversation, changeEntries, missing, requireOwnOrWriter, withBody } from './writing.ts';

const event = 'pull_request_review_comment';

const stored = (comment: SeenComment): ReviewComment => omit(comment, ['pending']);

async function seenComment(
  { cell, repository, number, who }: Conversation,
  id: number,
): Promise<SeenComment> {
  const comment =
    pullNumberOf(id) === number ? await readReviewComment(cell, repository, id, who.author) : undefined;
  return comment ?? missing('comment', id);
}

async function commentsIn(
  { cell, repository, number, who }: Conversation,
  thread: number,
): Promise<SeenComment[]> {
  const comments = await listReviewComments(cell, repository, number, who.author);
  return comments.filter((comment) => threadOf(comment) === thread);
}

/** One that is `pending` joins the caller's pending review. Any other is a review of its own, as on GitHub. */
export async function addReviewComment(
  conversation: Conversation,
  comment: NewComment,
  pending: boolean,
): Promise<ReviewComment> {
  const { comments } = await changeEntries(conversation, async (pull) => {
    const review = pending ? await pendingReviewOf(conversation) : undefined;
    const { base, commit } = review ?? comment.anchor;
    return withDraft(conversation, pull, review, {
      base,
      commit,
      comments: [comment],
      verdict: pending ? undefined : 'commented',
    });
  });
  return comments[0] ?? missing('comment', 0);
}

/** A reply to what nobody else sees yet is pending too. */
export async function addReply(
  conversation: Conversation,
  id: number,
  body: string,
  pending: boolean,
): Promise<ReviewComment> {
  const parent = await seenComment(conversation, id);
  return addReviewComment(
    conversation,
    { body, anchor: parent.anchor, replyTo: threadOf(parent) },
    pending || parent.pending,
  );
}

export function editReviewComment(
  conversation: Conversation,
  id: number,
  body: string,
): Promise<ReviewComment> {
  return changeEntries(conversation, async (pull) => {
    const comment = await seenComment(conversation, id);
    requireOwnOrWriter(conversation.who, comment, 'comment');
    return withBody(conversation, pull, stored(comment), body, comment.pending ? undefined : event);
  });
}

/** Its thread stays resolved. */
export function deleteReviewComment(conversation: Conversation, id: number): Promise<void> {
  return changeEntries(conversation, async (pull) => {
    const comment = await seenComment(conversation, id);
    requireOwnOrWriter(conversation.who, comment, 'comment');
    const change = { pull, result: undefined, deleted: [stored(comment)] };
    if (comment.pending) return change;
    const { resolvedBy } = comment;
    const thread = resolvedBy ? await commentsIn(conversation, threadOf(comment)) : [];
    const replaced = thread
      .filter((other) => other.id !== id && !other.pending)
      .slice(0, 1)
      .map(stored);
    const entries = replaced.map((next) => ({ ...next, resolvedBy }));
    return {
      ...change,
      replaced,
      entries,
      counts: { reviewComments: -1 },
      events: [{ event, action: 'deleted', entry: id }],
    };
  });
}

/** For a writer, the pull request's author and whoever began the thread. Returns the thread's comments. */
export function resolveThread(
  conversation: Conversation,
  id: number,
  isResolved: boolean,
): Promise<SeenComment[]> {
  const { who } = conversation;
  return changeEntries(conversation, async (pull) => {
    const comments = await commentsIn(conversation, id);
    const first = comments.find(({ pending }) => !pending) ?? missing('thread', id);
    if (!who.isWriter && ![pull, first].some(({ author }) => isSame(author, who.author)))
      throw new ApiError(
        'forbidden',
        "only a writer, the pull request's author or whoever began a thread may resolve it",
      );
    const marked = comments.find(({ resolvedBy }) => resolvedBy);
    if (isResolved === (marked !== undefined)) return { pull, result: comments };
    const before = marked ?? first;
    const after = { ...before, resolvedBy: isResolved ? who.author : undefined };
    const result = comments.map((comment) => (comment === before ? after : comment));
    return { pull, result, replaced: [stored(before)], entries: [stored(after)] };
  });
}
