/**
 * A pull request's item. Every change to it or to its conversation is one write of this item, whose outbox says what
 * must follow. So the changes of one pull request have an order, and a crash leaves none half made.
 */
import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { Instant, JsonObject } from '../../../protocol/core/names.ts';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { ObjectId, Pusher } from '../../../protocol/git/refs.ts';
import type { Cell } from '../../platform/cell.ts';
import { decode, type Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import { Entry } from './entry.ts';
import { Pull, Reviewer } from './pull.ts';

export const PullEvent = z.object({
  /** By default `pull_request`. */
  event: z.enum(['pull_request_review', 'pull_request_review_comment', 'issue_comment']).optional(),
  action: z.string(),
  /** The id of the review or the comment that it is about. */
  entry: z.int().optional(),
  /** The rest of its payload. */
  fields: JsonObject.optional(),
});
export type PullEvent = z.infer<typeof PullEvent>;

/** What one change has yet to store and to raise. */
const Owed = z.object({
  id: z.string(),
  version: z.int(),
  by: Pusher,
  dueAt: Instant,
  /** As the change left it. The body is left out for its size. */
  pull: Pull.omit({ body: true }),
  entries: z.array(Entry),
  deleted: z.array(Entry),
  events: z.array(PullEvent),
  /** It gave up its head and base, by closing or by taking another base. */
  releases: z.boolean(),
  /** It may alter the test merge, or let something land. */
  wakes: z.boolean(),
});
export type Owed = z.infer<typeof Owed>;

const PullRecord = z.object({
  pull: Pull,
  /** Counts its changes. */
  version: z.int(),
  /** The ids of the last changes, by which a writer whose answer was lost knows its own. */
  recent: z.array(z.string()),
  outbox: z.array(Owed),
});
export type PullRecord = z.infer<typeof PullRecord>;

/** What the tenant's index knows of each pull request. */
export const PullFacets = z.object({
  number: z.int(),
  repositoryId: z.int(),
  updatedAt: Instant,
  author: Pusher,
  labels: Pull.shape.labels,
  reviewers: z.array(Reviewer.pick({ kind: true, id: true })),
  head: Pull.shape.head,
  base: z.object({ branch: z.string() }),
  merged: z.object({ commit: ObjectId }).optional(),
  conversation: z.object({ comments: z.int() }),
});
export type PullFacets = z.infer<typeof PullFacets>;

/** How often auto-merge is looked at, in case a message was lost or its owner has lost the right. */
export const AUTO_MERGE_MS = 2 * MINUTE_MS;

export const PULL = {
  name: 'pull',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: ({ outbox, pull }) => outbox[0]?.dueAt ?? (pull.autoMerge && pull.autoMerge.at + AUTO_MERGE_MS),
  schema: PullRecord,
  packed: true,
  listing: ({ pull }) => ({
    as: `${pull.state === 'open' ? 'open' : 'closed'}#${pull.repositoryId}#${sortable(pull.number)}`,
    facets: JSON.stringify(PullFacets.parse(pull)),
  }),
} satisfies Kind<PullRecord>;

export const sortable = (number: number): string => String(number).padStart(16, '0');

export function pullKey(repository: RepositoryKey, number: number): Key {
  return { pk: partitionOf(PULL, repository), sk: sortable(number) };
}

export function readRecord(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
): Promise<PullRecord | undefined> {
  return cell.table.get(PULL, pullKey(repository, number));
}

export async function readPull(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
): Promise<Pull | undefined> {
  return (await readRecord(cell, repository, number))?.pull;
}

/** In the order given, without those that do not exist. */
export async function readPulls(cell: Cell, repository: RepositoryKey, numbers: number[]): Promise<Pull[]> {
  const items = await cell.table.raw.getMany(
    [...new Set(numbers)].map((number) => pullKey(repository, number)),
  );
  const pulls = new Map(
    items.map((item) => decode(PULL, item).value.pull).map((pull) => [pull.number, pull]),
  );
  return numbers.flatMap((number) => pulls.get(number) ?? []);
}

export function noPull(number: number): never {
  throw new ApiError('not-found', `there is no pull request #${number}`);
}
