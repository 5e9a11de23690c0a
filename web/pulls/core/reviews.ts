/** What a conversation says about its reviews. Pure. */
import type { Thread, TimelineItem } from '../../../protocol/pulls/objects.ts';

export type Review = Extract<TimelineItem, { event: 'reviewed' }>;

export function isReview(item: TimelineItem): item is Review {
  return 'state' in item;
}

/** The threads that each review began, by its id. */
export function threadsByReview(threads: Thread[]): Map<number | undefined, Thread[]> {
  return Map.groupBy(threads, ({ comments }) => comments[0]?.pull_request_review_id);
}

/** A reply in a thread is a review too, as on GitHub, but one that says nothing of the change. */
export function reviewsIn(timeline: TimelineItem[], threads: Thread[]): Review[] {
  const begun = threadsByReview(threads);
  return timeline
    .filter(isReview)
    .filter(({ id, state, body }) => state !== 'commented' || body || begun.has(id));
}

/** Each reviewer's last verdict, or their last review if they have given none. */
export function standingReviews(reviews: Review[]): Review[] {
  const byReviewer = Map.groupBy(reviews, ({ user }) => user.id);
  return [...byReviewer.values()].flatMap(
    (own) => own.findLast(({ state }) => state !== 'commented') ?? own.slice(-1),
  );
}

/** The viewer's comments that only they can see so far. */
export function pendingIn(threads: Thread[]): Thread['comments'] {
  return threads.flatMap(({ comments }) => comments.filter(({ pending }) => pending));
}
