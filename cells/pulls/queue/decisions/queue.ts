/**
 * The merge queue of one branch. Its entries are merged one onto another, which makes a chain of commits on top of the
 * base. A group is a branch at one commit of that chain, and has its checks run. docs/merge-queue.md has the design.
 */
import * as z from 'zod';
import { Instant } from '../../../../protocol/core/names.ts';
import { ObjectId, Pusher } from '../../../../protocol/git/refs.ts';
import { EndedEntry, RemovalReason } from '../../../../protocol/pulls/merge-queue.ts';
import { MergeMethod } from '../../../../protocol/pulls/merging.ts';
import type { GitSettings } from '../../../platform/config/git.ts';

const Removal = z.object({ reason: RemovalReason, message: z.string(), url: z.string().optional() });
export type Removal = z.infer<typeof Removal>;

/** What came of merging an entry onto a commit. One that met an obstacle adds nothing to the chain. */
const Built = z.object({ onto: ObjectId, commit: ObjectId.optional(), obstacle: Removal.optional() });
export type Built = z.infer<typeof Built>;

const Entry = z.object({
  /** A pull request that is queued again is another entry. */
  id: z.int(),
  number: z.int(),
  title: z.string(),
  author: z.string(),
  head: z.object({ ref: z.string(), sha: ObjectId }),
  method: MergeMethod,
  by: Pusher,
  urgent: z.boolean(),
  enqueuedAt: Instant,
  /** The version of the pull request and of the rules that was last found fit to merge. */
  judged: z.string().optional(),
  /** The entries that have it come before all those that do not. */
  built: Built.optional(),
});
export type Entry = z.infer<typeof Entry>;

/** For a group that tests the base alone. */
export const NO_ENTRY = 0;

const Group = z.object({
  /** No two groups ever have the same, and only the instance that stored the group creates it. */
  branch: z.string(),
  sha: ObjectId,
  /** Where the base was when it was made. */
  base: ObjectId,
  /** The id of the last entry that it holds, or `NO_ENTRY`. */
  last: z.int(),
  /** The cell in which it runs. */
  cell: z.string(),
  createdAt: Instant,
  /** When its branch was found to exist, and its checks were asked for. */
  startedAt: Instant.optional(),
  passedAt: Instant.optional(),
  failure: Removal.optional(),
});
export type Group = z.infer<typeof Group>;

/** What a change of the queue leaves to do outside it. */
const Notice = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('enqueued'), entry: Entry }),
  z.object({ kind: z.literal('removed'), entry: Entry, removal: Removal, by: Pusher.optional() }),
  z.object({ kind: z.literal('merged'), entry: Entry, commit: ObjectId }),
  z.object({ kind: z.literal('checks-requested'), group: Group }),
  z.object({ kind: z.literal('runs-unwanted'), group: Group, why: z.string() }),
  z.object({
    kind: z.literal('destroyed'),
    group: Group,
    reason: z.enum(['merged', 'invalidated', 'dequeued']),
  }),
]);
export type Notice = z.infer<typeof Notice>;

const BaseHealth = z.discriminatedUnion('state', [
  z.object({ state: z.literal('doubted') }),
  z.object({ state: z.literal('broken'), since: Instant, failure: Removal }),
]);

export const Queue = z.object({
  branch: z.string(),
  /** The last number that was given to an entry or a notice. */
  serial: z.int(),
  /** The commit that the chain stands on. */
  base: ObjectId.optional(),
  /** Absent while the base is taken to pass its checks. */
  baseHealth: BaseHealth.optional(),
  /** The names that the rules required when the groups were last judged. */
  checks: z.array(z.string()),
  entries: z.array(Entry),
  /** In the order of their entries. */
  groups: z.array(Group),
  /** The branch of the group that the base is being moved to. Its entries stay as they are until that is settled. */
  landing: z.string().optional(),
  outbox: z.array(z.object({ serial: z.int(), notice: Notice })),
  /** The latest first, as are the durations of the groups that passed. */
  ended: z.array(EndedEntry),
  durations: z.array(z.number()),
  /** Absent while the queue is at rest. */
  dueAt: Instant.optional(),
});
export type Queue = z.infer<typeof Queue>;

export type QueueSettings = GitSettings['mergeQueue'];

export function emptyQueue(branch: string): Queue {
  return { branch, serial: 0, checks: [], entries: [], groups: [], outbox: [], ended: [], durations: [] };
}

export const refOf = ({ branch }: { branch: string }): string => `refs/heads/${branch}`;

export const hasCommit = ({ built }: Entry): boolean => built?.commit !== undefined;

/** It has failed on a base that is broken, and waits for the repair. */
export const isHeld = ({ built }: Entry): boolean => built?.obstacle?.reason === 'base-broken';

export const testsBaseAlone = ({ last }: Group): boolean => last === NO_ENTRY;

/** From the front of the queue to the group's last entry. */
export function entriesThrough({ entries }: Queue, group: Group | undefined): Entry[] {
  return entries.slice(0, entries.findIndex(({ id }) => id === group?.last) + 1);
}

/** The entries that a group adds to the one ahead of it. */
export function batchOf(queue: Queue, group: Group): Entry[] {
  const ahead = entriesThrough(queue, queue.groups[queue.groups.indexOf(group) - 1]);
  return entriesThrough(queue, group).slice(ahead.length).filter(hasCommit);
}

export function landingGroup({ groups, landing }: Queue): Group | undefined {
  return groups.find(({ branch }) => branch === landing);
}
