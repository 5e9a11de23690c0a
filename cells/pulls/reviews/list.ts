import type { Cell } from '../../platform/cell.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { listEntries } from '../core/entries.ts';
import type { Review } from '../core/entry.ts';

/** Those that have been submitted, in the order in which they were. */
export async function listReviews(cell: Cell, repository: RepositoryKey, number: number): Promise<Review[]> {
  const reviews = await listEntries(cell, repository, number, 'review');
  return reviews
    .filter(({ state }) => state !== 'pending')
    .sort((a, b) => (a.submittedAt ?? 0) - (b.submittedAt ?? 0));
}
