/** Comments on a pull request as a whole, and its timeline. */
import pMap, { pMapSkip } from 'p-map';
import * as z from 'zod';
import { FAN_OUT } from '../../../../cells/platform/runtime/batches.ts';
import { listEntries, readEntry } from '../../../../cells/pulls/core/entries.ts';
import { type Comment, type EntryOf, pullNumberOf, type Review } from '../../../../cells/pulls/core/entry.ts';
import {
  commentObject,
  reviewObject,
  timelineEventObject,
} from '../../../../cells/pulls/core/entry-objects.ts';
import { selectComments } from '../../../../cells/pulls/listing.ts';
import { addComment, deleteComment, editComment } from '../../../../cells/pulls/reviews/comments.ts';
import { listReviews } from '../../../../cells/pulls/reviews/list.ts';
import type { Links } from '../../../../protocol/git/links.ts';
import { notFound } from '../core/errors.ts';
import { omissible, Time } from '../core/input.ts';
import { Page } from '../core/paging.ts';
import { created, json, NO_CONTENT, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { Body, conversationOf, OnEntry, OnPull, pullOf, takesPart } from './calls.ts';

const READING = reads('issues');
const WRITING = takesPart('issues');

export const CommentFilters = z.object({
  sort: omissible(z.enum(['created', 'updated', 'created_at'])),
  direction: omissible(z.enum(['asc', 'desc'])),
  since: omissible(Time),
});
type CommentFilters = z.infer<typeof CommentFilters>;

/** `comments` are one pull request's, the oldest first. */
export function selected<T extends Pick<Comment, 'updatedAt'>>(
  comments: T[],
  { sort, direction, since = 0 }: CommentFilters,
): T[] {
  const recent = comments.filter(({ updatedAt }) => updatedAt >= since);
  if (sort === 'updated') recent.sort((a, b) => a.updatedAt - b.updatedAt);
  return direction === 'desc' ? recent.reverse() : recent;
}

/** A page of the whole repository's comments. `show` gives the objects for its ids. */
export async function listAll(
  { context, repository, url }: RepositoryCall,
  type: 'comment' | 'review-comment',
  { sort, direction, since }: CommentFilters,
  show: (ids: number[]) => Promise<unknown[]>,
): Promise<Reply> {
  const page = new Page(url);
  const selection = {
    sort: sort === 'updated' ? sort : 'created',
    descending: direction === 'desc',
    since,
  } as const;
  const ids = await selectComments(context.cell, repository, type, selection, page.range[1] + 1);
  return page.reply(await show(page.of(ids)), { more: ids.length > page.range[1] });
}

function timelineObject(links: Links, entry: EntryOf<'event' | 'comment' | 'review'>) {
  if (entry.type === 'event') return timelineEventObject(links, entry);
  if (entry.type === 'review')
    return { ...reviewObject(links, entry), event: 'reviewed', state: entry.state };
  const comment = commentObject(links, entry);
  return { ...comment, event: 'commented', actor: comment.user };
}

export const commentRoutes = [
  repositoryRoute(
    'GET /issues/:number/comments',
    { ...READING, input: OnPull.extend(CommentFilters.shape) },
    async ({ number, ...filters }, call) => {
      await pullOf(call, number);
      const comments = await listEntries(call.context.cell, call.repository, number, 'comment');
      return new Page(call.url).list(selected(comments, filters), (comment) =>
        commentObject(call.links, comment),
      );
    },
  ),

  repositoryRoute(
    'POST /issues/:number/comments',
    { ...WRITING, input: OnPull.extend({ body: Body }) },
    async ({ number, body }, call) =>
      created(commentObject(call.links, await addComment(conversationOf(call, number), body))),
  ),

  repositoryRoute('GET /issues/comments', { ...READING, input: CommentFilters }, (filters, call) => {
    const show = async (id: number) => {
      const comment = await readEntry(call.context.cell, call.repository, 'comment', id);
      return comment ? commentObject(call.links, comment) : pMapSkip;
    };
    return listAll(call, 'comment', filters, (ids) => pMap(ids, show, FAN_OUT));
  }),

  repositoryRoute(
    'GET /issues/comments/:id',
    { ...READING, input: OnEntry },
    async ({ id }, { context, repository, links }) =>
      json(commentObject(links, (await readEntry(context.cell, repository, 'comment', id)) ?? notFound())),
  ),

  repositoryRoute(
    'PATCH /issues/comments/:id',
    { ...WRITING, input: OnEntry.extend({ body: Body }) },
    async ({ id, body }, call) =>
      json(commentObject(call.links, await editComment(conversationOf(call, pullNumberOf(id)), id, body))),
  ),

  repositoryRoute('DELETE /issues/comments/:id', { ...WRITING, input: OnEntry }, async ({ id }, call) => {
    await deleteComment(conversationOf(call, pullNumberOf(id)), id);
    return NO_CONTENT;
  }),

  repositoryRoute('GET /issues/:number/events', { ...READING, input: OnPull }, async ({ number }, call) => {
    await pullOf(call, number);
    const events = await listEntries(call.context.cell, call.repository, number, 'event');
    return new Page(call.url).list(events, (event) => timelineEventObject(call.links, event));
  }),

  repositoryRoute('GET /issues/:number/timeline', { ...READING, input: OnPull }, async ({ number }, call) => {
    const { context, repository, links, url } = call;
    await pullOf(call, number);
    const entries = await Promise.all([
      listEntries(context.cell, repository, number, 'event'),
      listEntries(context.cell, repository, number, 'comment'),
      listReviews(context.cell, repository, number),
    ]);
    const timeOf = (entry: Pick<Review, 'createdAt' | 'submittedAt'>) => entry.submittedAt ?? entry.createdAt;
    const timeline = entries.flat().sort((a, b) => timeOf(a) - timeOf(b) || a.id - b.id);
    return new Page(url).list(timeline, (entry) => timelineObject(links, entry));
  }),
];
