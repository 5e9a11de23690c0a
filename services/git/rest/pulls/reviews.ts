import * as z from 'zod';
import { reviewObject } from '../../../../cells/pulls/core/entry-objects.ts';
import { listReviewComments, listReviews, readReview } from '../../../../cells/pulls/reviews/list.ts';
import {
  addReview,
  deletePendingReview,
  dismissReview,
  editReview,
  submitReview,
} from '../../../../cells/pulls/reviews/reviews.ts';
import { Verdict } from '../../../../protocol/pulls/routes.ts';
import { notFound } from '../core/errors.ts';
import { omissible } from '../core/input.ts';
import { Page } from '../core/paging.ts';
import { json } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute, writes } from '../core/route.ts';
import { Body, conversationOf, OnPull, OnPullEntry, pullOf, Text, takesPart, viewerOf } from './calls.ts';
import { OnLines, objectsOf, reviewed } from './lines.ts';

const READING = reads('pull-requests');
const WRITING = takesPart('pull-requests');

/** In one request. A pending review takes more, one at a time. */
const MOST_COMMENTS = 200;

const STATES = { APPROVE: 'approved', REQUEST_CHANGES: 'changes_requested', COMMENT: 'commented' } as const;
const Event = Verdict.transform((event) => STATES[event]);

const NewReview = OnPull.extend({
  commit_id: omissible(z.string()),
  base: omissible(z.string()),
  body: omissible(Text),
  event: omissible(Event),
  comments: omissible(z.array(OnLines).max(MOST_COMMENTS)),
});

const Submission = OnPullEntry.extend({ event: Event, body: omissible(Text) });
const Dismissal = OnPullEntry.extend({ message: Body.max(1000) });

async function reviewOf(call: RepositoryCall, number: number, id: number) {
  return (await readReview(call.context.cell, call.repository, number, id, viewerOf(call))) ?? notFound();
}

export const reviewRoutes = [
  repositoryRoute('GET /pulls/:number/reviews', { ...READING, input: OnPull }, async ({ number }, call) => {
    await pullOf(call, number);
    const reviews = await listReviews(call.context.cell, call.repository, number, viewerOf(call));
    return new Page(call.url).list(reviews, (review) => reviewObject(call.links, review));
  }),

  repositoryRoute(
    'POST /pulls/:number/reviews',
    { ...WRITING, input: NewReview },
    async ({ number, commit_id, base, body, event, comments = [] }, call) => {
      const conversation = conversationOf(call, number);
      const draft = { ...(await reviewed(call, number, commit_id, comments)), body, verdict: event };
      return json(reviewObject(call.links, await addReview(conversation, { ...draft, branch: base })));
    },
  ),

  repositoryRoute(
    'GET /pulls/:number/reviews/:id',
    { ...READING, input: OnPullEntry },
    async ({ number, id }, call) => json(reviewObject(call.links, await reviewOf(call, number, id))),
  ),

  repositoryRoute(
    'PUT /pulls/:number/reviews/:id',
    { ...WRITING, input: OnPullEntry.extend({ body: Text }) },
    async ({ number, id, body }, call) =>
      json(reviewObject(call.links, await editReview(conversationOf(call, number), id, body))),
  ),

  repositoryRoute(
    'DELETE /pulls/:number/reviews/:id',
    { ...WRITING, input: OnPullEntry },
    async ({ number, id }, call) =>
      json(reviewObject(call.links, await deletePendingReview(conversationOf(call, number), id))),
  ),

  repositoryRoute(
    'GET /pulls/:number/reviews/:id/comments',
    { ...READING, input: OnPullEntry },
    async ({ number, id }, call) => {
      await reviewOf(call, number, id);
      const all = await listReviewComments(call.context.cell, call.repository, number, viewerOf(call));
      const [comments, page] = [all.filter(({ review }) => review === id), new Page(call.url)];
      return page.reply(await objectsOf(call, number, page.of(comments)), comments.length);
    },
  ),

  repositoryRoute(
    'POST /pulls/:number/reviews/:id/events',
    { ...WRITING, input: Submission },
    async ({ number, id, event, body }, call) =>
      json(reviewObject(call.links, await submitReview(conversationOf(call, number), id, event, body))),
  ),

  repositoryRoute(
    'PUT /pulls/:number/reviews/:id/dismissals',
    { ...writes('pull-requests'), input: Dismissal },
    async ({ number, id, message }, call) =>
      json(reviewObject(call.links, await dismissReview(conversationOf(call, number), id, message))),
  ),
];
