/** Comments on a pull request as a whole, which GitHub calls issue comments. */
import { readEntry } from '../core/entries.ts';
import { type Comment, takeIds } from '../core/entry.ts';
import {
  type Conversation,
  changeEntries,
  missing,
  requireOwnOrWriter,
  withBody,
  written,
} from './writing.ts';

const event = 'issue_comment';

async function ownComment({ cell, repository, who }: Conversation, id: number): Promise<Comment> {
  const comment = (await readEntry(cell, repository, 'comment', id)) ?? missing('comment', id);
  requireOwnOrWriter(who, comment, 'comment');
  return comment;
}

export function addComment(conversation: Conversation, body: string): Promise<Comment> {
  return changeEntries(conversation, async (before) => {
    const { pull, first: id } = takeIds(before, 1);
    const result: Comment = { type: 'comment', ...written(conversation, pull, id, body) };
    return {
      pull,
      result,
      entries: [result],
      counts: { comments: 1 },
      events: [{ event, action: 'created', entry: id }],
    };
  });
}

export function editComment(conversation: Conversation, id: number, body: string): Promise<Comment> {
  return changeEntries(conversation, async (pull) => {
    const comment = await ownComment(conversation, id);
    return withBody(conversation, pull, comment, body, event);
  });
}

export function deleteComment(conversation: Conversation, id: number): Promise<void> {
  return changeEntries(conversation, async (pull) => ({
    pull,
    result: undefined,
    deleted: [await ownComment(conversation, id)],
    counts: { comments: -1 },
    events: [{ event, action: 'deleted', entry: id }],
  }));
}
