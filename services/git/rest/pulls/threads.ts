/** Comments on lines, by GitHub's routes, and the threads that they form, by Waggle's own. */
import pMap, { pMapSkip } from 'p-map';
import * as z from 'zod';
import { FAN_OUT } from '../../../../cells/platform/runtime/batches.ts';
import { pullNumberOf, type ReviewComment } from '../../../../cells/pulls/core/entry.ts';
import {
  listReviewComments,
  readReviewComment,
  type SeenComment,
  threadOf,
} from '../../../../cells/pulls/reviews/list.ts';
import {
  addReply,
  addReviewComment,
  deleteReviewComment,
  editReviewComment,
  resolveThread,
} from '../../../../cells/pulls/reviews/threads.ts';
import { userObject } from '../../../../protocol/git/github-objects.ts';
import { notFound, unprocessable } from '../core/errors.ts';
import { Id, omissible } from '../core/input.ts';
import { Page } from '../core/paging.ts';
import { created, json, NO_CONTENT, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { Body, conversationOf, OnEntry, OnPull, OnPullEntry, pullOf, takesPart, viewerOf } from './calls.ts';
import { CommentFilters, listAll, selected } from './comments.ts';
import { OnLines, objectsOf, placed, reviewed } from './lines.ts';

const READING = reads('pull-requests');
const WRITING = takesPart('pull-requests');

const NewComment = OnLines.partial({ path: true }).extend({
  ...OnPull.shape,
  commit_id: omissible(z.string()),
  in_reply_to: omissible(Id),
  pending: omissible(z.boolean()),
});

async function objectOf(call: RepositoryCall, comment: ReviewComment) {
  const [object] = await objectsOf(call, pullNumberOf(comment.id), [comment]);
  return object ?? notFound();
}

async function create(
  { number, in_reply_to, commit_id, path, pending = false, ...given }: z.infer<typeof NewComment>,
  call: RepositoryCall,
): Promise<Reply> {
  const conversation = conversationOf(call, number);
  if (in_reply_to !== undefined)
    return created(await objectOf(call, await addReply(conversation, in_reply_to, given.body, pending)));
  const onLines = { ...given, path: path ?? unprocessable('a comment needs a path, or in_reply_to') };
  const {
    comments: [comment = notFound()],
  } = await reviewed(call, number, commit_id, [onLines]);
  return created(await objectOf(call, await addReviewComment(conversation, comment, pending)));
}

async function threadObjects(call: RepositoryCall, number: number, threads: SeenComment[][]) {
  const shown = Map.groupBy(await placed(call, number, threads.flat()), ({ comment }) => threadOf(comment));
  return Array.from(shown, ([id, comments]) => {
    const resolvedBy = comments.find(({ comment }) => comment.resolvedBy)?.comment.resolvedBy;
    return {
      id,
      outdated: comments.some(({ object }) => object.position === null),
      resolved_by: resolvedBy ? userObject(call.links.addresses, resolvedBy) : null,
      comments: comments.map(({ comment, object }) => ({ ...object, pending: comment.pending })),
    };
  });
}

export const threadRoutes = [
  repositoryRoute(
    'GET /pulls/:number/comments',
    { ...READING, input: OnPull.extend(CommentFilters.shape) },
    async ({ number, ...filters }, call) => {
      await pullOf(call, number);
      const comments = selected(
        await listReviewComments(call.context.cell, call.repository, number, undefined),
        filters,
      );
      const page = new Page(call.url);
      return page.reply(await objectsOf(call, number, page.of(comments)), comments.length);
    },
  ),

  repositoryRoute('POST /pulls/:number/comments', { ...WRITING, input: NewComment }, create),

  repositoryRoute(
    'POST /pulls/:number/comments/:id/replies',
    { ...WRITING, input: OnPullEntry.extend({ body: Body }) },
    ({ number, id, body }, call) => create({ number, in_reply_to: id, body }, call),
  ),

  repositoryRoute('GET /pulls/comments', { ...READING, input: CommentFilters }, (filters, call) =>
    listAll(call, 'review-comment', filters, async (ids) => {
      const read = async (id: number) =>
        (await readReviewComment(call.context.cell, call.repository, id, undefined)) ?? pMapSkip;
      const byPull = Map.groupBy(await pMap(ids, read, FAN_OUT), ({ id }) => pullNumberOf(id));
      const objects = await pMap(byPull, ([number, comments]) => objectsOf(call, number, comments), {
        concurrency: 1,
      });
      return objects.flat().sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id));
    }),
  ),

  repositoryRoute('GET /pulls/comments/:id', { ...READING, input: OnEntry }, async ({ id }, call) => {
    const comment = await readReviewComment(call.context.cell, call.repository, id, viewerOf(call));
    return json(await objectOf(call, comment ?? notFound()));
  }),

  repositoryRoute(
    'PATCH /pulls/comments/:id',
    { ...WRITING, input: OnEntry.extend({ body: Body }) },
    async ({ id, body }, call) =>
      json(await objectOf(call, await editReviewComment(conversationOf(call, pullNumberOf(id)), id, body))),
  ),

  repositoryRoute('DELETE /pulls/comments/:id', { ...WRITING, input: OnEntry }, async ({ id }, call) => {
    await deleteReviewComment(conversationOf(call, pullNumberOf(id)), id);
    return NO_CONTENT;
  }),

  repositoryRoute(
    'GET /pulls/:number/waggle/threads',
    { ...READING, input: OnPull },
    async ({ number }, call) => {
      await pullOf(call, number);
      const comments = await listReviewComments(call.context.cell, call.repository, number, viewerOf(call));
      const [threads, page] = [[...Map.groupBy(comments, threadOf).values()], new Page(call.url)];
      return page.reply(await threadObjects(call, number, page.of(threads)), threads.length);
    },
  ),

  repositoryRoute(
    'PATCH /pulls/:number/waggle/threads/:id',
    { ...WRITING, input: OnPullEntry.extend({ resolved: z.boolean() }) },
    async ({ number, id, resolved }, call) => {
      const comments = await resolveThread(conversationOf(call, number), id, resolved);
      return json((await threadObjects(call, number, [comments]))[0]);
    },
  ),
];
