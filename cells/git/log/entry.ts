/** An entry of a repository's ref log. Entries are numbered from 1 with no gap, and stay as long as the repository. */
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import { ObjectId, Pusher, RefUpdate } from '../../../protocol/git/refs.ts';
import type { Kind } from '../../platform/store/kind.ts';

/** Each is told of every push, on a queue of its own. */
export const Consumer = z.enum(['triggers', 'hooks', 'pulls', 'search']);
export type Consumer = z.infer<typeof Consumer>;

/** `name` is its path in git's `objects` folder. */
export const StoredFile = z.object({
  name: z.string().regex(/^(pack|info)\/\w[\w.-]*$/),
  bytes: z.int(),
  sha256: z.string(),
});
export type StoredFile = z.infer<typeof StoredFile>;

/** One object in the bucket: these files, one after another. */
export const Upload = z.object({ id: z.string(), files: z.array(StoredFile) });
export type Upload = z.infer<typeof Upload>;

/** A pack and its index. Whatever its objects refer to is in it, or in another of the repository's packs. */
export const Pack = Upload.extend({ objects: z.int() });
export type Pack = z.infer<typeof Pack>;

/** A multi-pack index of `packs`, with its bitmap and a commit graph. */
export const PackIndex = Upload.extend({ packs: z.array(z.string()) });
export type PackIndex = z.infer<typeof PackIndex>;

export const PushDetail = z.object({
  updates: z.array(RefUpdate),
  options: z.array(z.string()),
  /** Objects that were stored for a later push to use. */
  keep: z.array(ObjectId).optional(),
});
export type PushDetail = z.infer<typeof PushDetail>;

export const LoggedPush = z.object({
  id: z.string(),
  pusher: Pusher,
  pack: Pack.optional(),
  /** One that is too long for an item lies in the bucket, under its hash. */
  detail: z.union([PushDetail, z.object({ sha256: z.string() })]),
  /** It moved no ref but those of pull requests, so no consumer is told. */
  silent: z.literal(true).optional(),
  /** It brought the repository's first branches, and the default was not among them. */
  defaultBranch: z.object({ from: z.string(), to: z.string() }).optional(),
});
export type LoggedPush = z.infer<typeof LoggedPush>;

/** What a collection of unreachable objects has done, and has left for the next. */
export const Collection = z.object({
  /** It kept what any ref has pointed at since this time. */
  keptSince: Instant,
  /** The time of the first push since then. */
  nextPushAt: Instant.optional(),
});
export type Collection = z.infer<typeof Collection>;

export const Change = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('pushes'),
    pushes: z.array(LoggedPush),
    /** When the sweeper tells the consumers, unless the entry has left the due index by then. */
    announceAt: Instant.optional(),
  }),
  z.object({
    kind: z.literal('compaction'),
    removed: z.array(z.string()),
    added: z.array(Pack),
    index: PackIndex.optional(),
    /** The upload that holds the state at an earlier entry. */
    checkpoint: z.string(),
    collection: Collection.optional(),
  }),
  /** No later entry brings an upload from `before` that time, so those that are not needed now can be deleted. */
  z.object({ kind: z.literal('horizon'), before: Instant }),
  /** The repository may have moved to another cell. */
  z.object({ kind: z.literal('fence') }),
]);
export type Change = z.infer<typeof Change>;

export const Entry = z.object({
  sequence: z.int(),
  /** Random, so that its writer can tell it from a rival's. */
  id: z.string(),
  /** Never before the previous entry's. */
  at: Instant,
  /** Of all refs, after this entry. */
  checksum: z.string(),
  /** The latest, so that the last entry is all that a new reader has to find. */
  checkpoint: z.string().optional(),
  change: Change,
});
export type Entry = z.infer<typeof Entry>;

export const GIT_LOG = {
  name: 'git-log',
  owner: 'tenant',
  move: { pass: 'git-logs', as: 'custom' },
  sealed: 'nothing',
  dueAt: ({ change }) => (change.kind === 'pushes' ? change.announceAt : undefined),
  schema: Entry,
} satisfies Kind<Entry>;

export function pushesIn({ change }: Entry): LoggedPush[] {
  return change.kind === 'pushes' ? change.pushes : [];
}

export function bytesOf(uploads: readonly Upload[]): number {
  return sum(uploads, ({ files }) => sum(files, ({ bytes }) => bytes));
}
