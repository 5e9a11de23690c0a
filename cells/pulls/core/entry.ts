/** What a pull request's conversation is made of. */
import * as z from 'zod';
import { Instant, JsonObject } from '../../../protocol/core/names.ts';
import { ObjectId, Pusher } from '../../../protocol/git/refs.ts';
import { Association, Side } from '../../../protocol/pulls/objects.ts';
import type { Pull } from './pull.ts';

const common = { id: z.int(), author: Pusher, createdAt: Instant };
const written = { ...common, association: Association, body: z.string(), updatedAt: Instant };

/** `event` and `fields` are as GitHub's timeline has them. */
const TimelineEvent = z.object({
  type: z.literal('event'),
  ...common,
  event: z.string(),
  fields: JsonObject,
});

const Comment = z.object({ type: z.literal('comment'), ...written });

const Review = z.object({
  type: z.literal('review'),
  ...written,
  state: z.enum(['pending', 'commented', 'approved', 'changes_requested', 'dismissed']),
  /** What was reviewed is the difference between the two. */
  base: ObjectId,
  commit: ObjectId,
  submittedAt: Instant.optional(),
  /** Its author had the role `write` when they submitted it. Nobody else's verdict counts. */
  byWriter: z.boolean(),
});

/** Where a thread began. A line on the left is one of `base`, and one on the right is one of `commit`. */
export const Anchor = z.object({
  path: z.string(),
  commit: ObjectId,
  base: ObjectId,
  /** Absent if it is about the whole file. */
  end: z.object({ side: Side, line: z.int() }).optional(),
  start: z.object({ side: Side, line: z.int() }).optional(),
  /** Its last line's place in the file's patch. */
  position: z.int(),
  hunk: z.string(),
});
export type Anchor = z.infer<typeof Anchor>;

/** It is seen by those who see its review. */
const ReviewComment = z.object({
  type: z.literal('review-comment'),
  ...written,
  review: z.int(),
  anchor: Anchor,
  /** The first comment of its thread, unless it is that one. */
  replyTo: z.int().optional(),
  resolvedBy: Pusher.optional(),
});

export const Entry = z.discriminatedUnion('type', [TimelineEvent, Comment, Review, ReviewComment]);
export type Entry = z.infer<typeof Entry>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;
export type Comment = EntryOf<'comment'>;
export type Review = EntryOf<'review'>;
export type ReviewComment = EntryOf<'review-comment'>;

/** GitHub's routes name a comment without its pull request, so an entry's id holds the number of that. */
const IDS_PER_PULL = 1_000_000;

export const pullNumberOf = (entryId: number): number => Math.floor(entryId / IDS_PER_PULL);

export function idRangeOf(number: number): [first: number, last: number] {
  return [number * IDS_PER_PULL, (number + 1) * IDS_PER_PULL - 1];
}

/** Gives out `count` ids, from `first` on. They are taken once the pull request that is returned has been stored. */
export function takeIds(pull: Pull, count: number): { pull: Pull; first: number } {
  const { entries } = pull.conversation;
  return {
    pull: { ...pull, conversation: { ...pull.conversation, entries: entries + count } },
    first: pull.number * IDS_PER_PULL + entries + 1,
  };
}
