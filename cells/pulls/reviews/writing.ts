/** What all who write in a conversation have in common: their rights, and the room that is left in it. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { size, sum } from '../../../protocol/core/numbers.ts';
import type { Pusher } from '../../../protocol/git/refs.ts';
import type { Association } from '../../../protocol/pulls/objects.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { type Change, changePull } from '../core/change.ts';
import type { Entry } from '../core/entry.ts';
import { isSame, type Pull } from '../core/pull.ts';
import type { PullEvent } from '../core/record.ts';

export interface Participant {
  author: Pusher;
  isWriter: boolean;
  /** The ids of their teams. */
  teams: string[];
}

/** Who is writing, and where. */
export interface Conversation {
  cell: Cell;
  repository: RepositoryRecord;
  number: number;
  who: Participant;
}

export function missing(what: string, id: number): never {
  throw new ApiError('not-found', `there is no ${what} ${id}`);
}

export function requireOwnOrWriter(who: Participant, { author }: { author: Pusher }, what: string): void {
  if (!who.isWriter && !isSame(who.author, author))
    throw new ApiError(
      'forbidden',
      `only its author, or somebody with the role write, may change this ${what}`,
    );
}

function associationOf(pull: Pull, who: Participant): Association {
  if (who.isWriter) return 'MEMBER';
  return isSame(who.author, pull.author) && pull.association !== 'MEMBER' ? pull.association : 'NONE';
}

/** The fields of every new comment and review. */
export function written({ cell, who }: Conversation, pull: Pull, id: number, body: string) {
  const now = cell.clock.now();
  return {
    id,
    body,
    author: who.author,
    association: associationOf(pull, who),
    createdAt: now,
    updatedAt: now,
  };
}

function bytesOf(entry: Entry): number {
  if (entry.type === 'event') return 0;
  return Buffer.byteLength(entry.body + (entry.type === 'review-comment' ? entry.anchor.hunk : ''));
}

export interface EntryChange<Result> extends Omit<Change, 'by'> {
  result: Result;
  /** The former values of those `entries` that are not new. */
  replaced?: Entry[];
  /** By how many the comments that all can see grow, of each sort. */
  counts?: { comments?: number; reviewComments?: number };
}

/** A conversation that is full can still be trimmed, and its pull request closed or merged. */
function accounted({
  pull,
  entries = [],
  replaced = [],
  deleted = [],
  counts = {},
}: EntryChange<unknown>): Pull {
  const { conversation } = pull;
  const growth = sum(entries, bytesOf) - sum([...replaced, ...deleted], bytesOf);
  if (entries.length > replaced.length && conversation.entries > LIMITS.pullEntries)
    throw new ApiError(
      'too-large',
      `a pull request may have ${LIMITS.pullEntries} comments, reviews and events`,
    );
  if (growth > 0 && conversation.bytes + growth > LIMITS.pullTextBytes)
    throw new ApiError(
      'too-large',
      `a pull request's comments and reviews may take ${size(LIMITS.pullTextBytes)}`,
    );
  return {
    ...pull,
    conversation: {
      entries: conversation.entries,
      bytes: conversation.bytes + growth,
      comments: conversation.comments + (counts.comments ?? 0),
      reviewComments: conversation.reviewComments + (counts.reviewComments ?? 0),
    },
  };
}

/** What `decide` reads of the conversation is still so when its change is made. It may be called more than once. */
export async function changeEntries<Result>(
  { cell, repository, number, who }: Conversation,
  decide: (pull: Pull) => Promise<EntryChange<Result>>,
): Promise<Result> {
  let made: EntryChange<Result> | undefined;
  await changePull(cell, repository, number, async (pull) => {
    made = await decide(pull);
    return { ...made, pull: accounted(made), by: who.author };
  });
  return (made ?? missing('pull request', number)).result;
}

/** What is still pending raises no `event`. */
export function withBody<Edited extends Exclude<Entry, { type: 'event' }>>(
  { cell }: Conversation,
  pull: Pull,
  entry: Edited,
  body: string,
  event: PullEvent['event'],
): EntryChange<Edited> {
  if (body === entry.body) return { pull, result: entry };
  const result = { ...entry, body, updatedAt: cell.clock.now() };
  const fields = { changes: { body: { from: entry.body } } };
  const events = event ? [{ event, action: 'edited', entry: entry.id, fields }] : [];
  return { pull, result, entries: [result], replaced: [entry], events };
}
