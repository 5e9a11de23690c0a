/** Reads reviews and threads. What is pending is seen by its author alone. */
import type { Pusher } from '../../../protocol/git/refs.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { listEntries, readEntry } from '../core/entries.ts';
import { pullNumberOf, type Review, type ReviewComment } from '../core/entry.ts';
import { isSame } from '../core/pull.ts';

export type SeenComment = ReviewComment & { pending: boolean };

function isSeen(review: Review, viewer: Pusher | undefined): boolean {
  return review.state !== 'pending' || (viewer !== undefined && isSame(review.author, viewer));
}

/** In the order in which they were submitted, and then the `viewer`'s pending one. */
export async function listReviews(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
  viewer?: Pusher,
): Promise<Review[]> {
  const reviews = await listEntries(cell, repository, number, 'review');
  const timeOf = ({ submittedAt = Number.MAX_VALUE }: Review) => submittedAt;
  return reviews.filter((review) => isSeen(review, viewer)).sort((a, b) => timeOf(a) - timeOf(b));
}

export async function readReview(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
  id: number,
  viewer: Pusher | undefined,
): Promise<Review | undefined> {
  const review = pullNumberOf(id) === number ? await readEntry(cell, repository, 'review', id) : undefined;
  return review && isSeen(review, viewer) ? review : undefined;
}

/** The oldest first. */
export async function listReviewComments(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
  viewer: Pusher | undefined,
): Promise<SeenComment[]> {
  const [reviews, comments] = await Promise.all([
    listReviews(cell, repository, number, viewer),
    listEntries(cell, repository, number, 'review-comment'),
  ]);
  const states = new Map(reviews.map(({ id, state }) => [id, state]));
  return comments
    .filter(({ review }) => states.has(review))
    .map((comment) => ({ ...comment, pending: states.get(comment.review) === 'pending' }));
}

export async function readReviewComment(
  cell: Cell,
  repository: RepositoryKey,
  id: number,
  viewer: Pusher | undefined,
): Promise<SeenComment | undefined> {
  const comment = await readEntry(cell, repository, 'review-comment', id);
  const review = comment && (await readReview(cell, repository, pullNumberOf(id), comment.review, viewer));
  return review && { ...comment, pending: review.state === 'pending' };
}

/** A thread keeps the id of its first comment, also once that has been deleted. */
export const threadOf = ({ id, replyTo = id }: ReviewComment): number => replyTo;
