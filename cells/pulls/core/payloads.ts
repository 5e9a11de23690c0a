/** GitHub's payloads for the events of a pull request, less their repository and their sender. */
import type { JsonObject } from '../../../protocol/core/names.ts';
import type { Entry } from './entry.ts';
import { commentObject, reviewCommentObject, reviewObject } from './entry-objects.ts';
import { fullPullObject, issueObject, pullObject, type View } from './github-objects.ts';
import type { Pull } from './pull.ts';
import type { PullEvent } from './record.ts';

export const ENTRY_TYPES = {
  issue_comment: 'comment',
  pull_request_review: 'review',
  pull_request_review_comment: 'review-comment',
} as const;

export function payloadOf(
  view: View,
  pull: Pull,
  { action, fields }: PullEvent,
  entry: Entry | undefined,
): JsonObject {
  const { links } = view;
  const mergeable = pull.testMerge && pull.state !== 'merged' ? pull.testMerge.commit !== undefined : null;
  // GitHub's has no `mergeable` in the events of reviews. It says here whether there is a commit to run on.
  const reviewed = () => ({ action, ...fields, pull_request: { ...pullObject(view, pull), mergeable } });
  switch (entry?.type) {
    case 'comment':
      return { action, ...fields, issue: issueObject(view, pull), comment: commentObject(links, entry) };
    case 'review':
      return { ...reviewed(), review: { ...reviewObject(links, entry), state: entry.state } };
    case 'review-comment':
      return { ...reviewed(), comment: reviewCommentObject(links, entry, entry.anchor) };
    default:
      return {
        action,
        ...fields,
        number: pull.number,
        pull_request: fullPullObject(view, pull, { mergeable }),
      };
  }
}
