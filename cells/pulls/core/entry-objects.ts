/** Comments, reviews and the timeline's events in GitHub's shapes. */
import { timestamp } from '../../../protocol/core/time.ts';
import { nodeId, userObject } from '../../../protocol/git/github-objects.ts';
import type { Links } from '../../../protocol/git/links.ts';
import {
  type Anchor,
  type Comment,
  type EntryOf,
  pullNumberOf,
  type Review,
  type ReviewComment,
} from './entry.ts';
import { hrefs, noReactions } from './github-objects.ts';

/** Where a thread is now. */
export type Place = Pick<Anchor, 'path' | 'commit' | 'start' | 'end' | 'position'>;

function writtenFields(
  links: Links,
  type: string,
  fragment: string,
  entry: Comment | Review | ReviewComment,
) {
  const { id, body } = entry;
  return {
    id,
    node_id: nodeId(type, id),
    body,
    user: userObject(links.addresses, entry.author),
    author_association: entry.association,
    html_url: `${links.web('pull', pullNumberOf(id))}#${fragment}${id}`,
  };
}

export function commentObject(links: Links, comment: Comment) {
  const url = links.api('issues/comments', comment.id);
  return {
    ...writtenFields(links, 'IssueComment', 'issuecomment-', comment),
    url,
    issue_url: links.api('issues', pullNumberOf(comment.id)),
    created_at: timestamp(comment.createdAt),
    updated_at: timestamp(comment.updatedAt),
    performed_via_github_app: null,
    reactions: noReactions(url),
  };
}

export function reviewObject(links: Links, review: Review) {
  const fields = writtenFields(links, 'PullRequestReview', 'pullrequestreview-', review);
  const pull_request_url = links.api('pulls', pullNumberOf(review.id));
  return {
    ...fields,
    state: review.state.toUpperCase(),
    commit_id: review.commit,
    ...(review.submittedAt !== undefined && { submitted_at: timestamp(review.submittedAt) }),
    pull_request_url,
    _links: hrefs({ html: fields.html_url, pull_request: pull_request_url }),
  };
}

/** One that is outdated has no place. */
export function reviewCommentObject(links: Links, comment: ReviewComment, place: Place | undefined) {
  const { id, anchor } = comment;
  const fields = writtenFields(links, 'PullRequestReviewComment', 'discussion_r', comment);
  const [url, pull_request_url] = [links.api('pulls/comments', id), links.api('pulls', pullNumberOf(id))];
  return {
    ...fields,
    url,
    pull_request_url,
    pull_request_review_id: comment.review,
    ...(comment.replyTo !== undefined && { in_reply_to_id: comment.replyTo }),
    created_at: timestamp(comment.createdAt),
    updated_at: timestamp(comment.updatedAt),
    subject_type: anchor.end ? 'line' : 'file',
    path: (place ?? anchor).path,
    diff_hunk: anchor.hunk,
    commit_id: (place ?? anchor).commit,
    original_commit_id: anchor.commit,
    position: place?.position ?? null,
    original_position: anchor.position,
    line: place ? (place.end?.line ?? 1) : null,
    original_line: anchor.end?.line ?? 1,
    side: anchor.end?.side ?? 'RIGHT',
    start_line: place?.start?.line ?? null,
    original_start_line: anchor.start?.line ?? null,
    start_side: anchor.start?.side ?? null,
    reactions: noReactions(url),
    _links: hrefs({ self: url, html: fields.html_url, pull_request: pull_request_url }),
  };
}

export function timelineEventObject(
  links: Links,
  { id, event, author, createdAt, fields }: EntryOf<'event'>,
) {
  const actor = userObject(links.addresses, author);
  return {
    id,
    node_id: nodeId('IssueEvent', id),
    url: links.api('issues/events', id),
    event,
    actor,
    created_at: timestamp(createdAt),
    commit_id: null,
    commit_url: null,
    performed_via_github_app: null,
    ...(event.startsWith('review_request') && { review_requester: actor }),
    ...fields,
  };
}
