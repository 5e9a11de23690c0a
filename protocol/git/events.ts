/** What happens on a hosted repository, as workflows and webhooks hear of it. */
import * as z from 'zod';
import { JsonObject } from '../core/names.ts';
import { NO_OBJECT, ObjectId, Pusher, RefUpdate } from './refs.ts';

/** `sequence` and `push` say where it is in the ref log. */
const RefEvent = z.object({
  event: z.enum(['push', 'create', 'delete']),
  sender: Pusher,
  sequence: z.int(),
  push: z.string(),
  update: RefUpdate,
});
export type RefEvent = z.infer<typeof RefEvent>;

/** Any event that is not read from the ref log. `payload` has all but `repository` and `sender`. */
const ApiEvent = z.object({
  event: z.enum([
    'release',
    'repository_dispatch',
    'status',
    'pull_request',
    'pull_request_review',
    'pull_request_review_comment',
    'issue_comment',
    'merge_group',
  ]),
  sender: Pusher,
  payload: JsonObject,
});
export type ApiEvent = z.infer<typeof ApiEvent>;

export const HostedEvent = z.union([RefEvent, ApiEvent]);
export type HostedEvent = z.infer<typeof HostedEvent>;

/** As on GitHub. */
export const MOST_TAGS = 3;
/** GitHub allows 5,000, and so lets an import start that many runs. */
export const MOST_BRANCHES = 50;

/** The push option that starts no run. */
export const SKIP_CI = 'ci.skip';

export const isBranch = (ref: string): boolean => ref.startsWith('refs/heads/');
export const isTag = (ref: string): boolean => ref.startsWith('refs/tags/');

/** Where the merge queue keeps the commits that it tests. */
export const QUEUE_BRANCHES = 'refs/heads/gh-readonly-queue/';
export const isQueueBranch = (ref: string): boolean => ref.startsWith(QUEUE_BRANCHES);

/** The updates of one push that make events, and what to tell the pusher of the branches and tags that make none. */
export function reportedUpdates(
  updates: RefUpdate[],
  defaultBranch: string,
): { reported: RefUpdate[]; notes: string[] } {
  const changed = updates.filter(({ before, after }) => before !== after);
  const [branches, tags] = [
    changed.filter(({ ref }) => isBranch(ref)),
    changed.filter(({ ref }) => isTag(ref)),
  ];
  const [manyBranches, manyTags] = [branches.length > MOST_BRANCHES, tags.length > MOST_TAGS];
  return {
    reported: [
      ...branches.filter(({ ref }) => !manyBranches || ref === `refs/heads/${defaultBranch}`),
      ...(manyTags ? [] : tags),
    ],
    notes: [
      ...(manyBranches
        ? [
            `Of more than ${MOST_BRANCHES} branches in one push, only ${defaultBranch} starts runs and webhooks.`,
          ]
        : []),
      ...(manyTags ? [`More than ${MOST_TAGS} tags in one push start no runs or webhooks.`] : []),
    ],
  };
}

export function eventNamesOf({ before, after }: RefUpdate): RefEvent['event'][] {
  return before === NO_OBJECT ? ['push', 'create'] : after === NO_OBJECT ? ['push', 'delete'] : ['push'];
}

const Person = z.object({ name: z.string(), email: z.string().nullable() });
const Paths = z.array(z.string()).optional();

/** As in GitHub's payload of a push. */
export const PushedCommit = z.object({
  id: ObjectId,
  tree_id: ObjectId,
  /** No other branch had it. */
  distinct: z.boolean(),
  message: z.string(),
  timestamp: z.string(),
  author: Person,
  committer: Person,
  added: Paths,
  removed: Paths,
  modified: Paths,
});
export type PushedCommit = z.infer<typeof PushedCommit>;

/** For `GET …/waggle/pushed`, which says what a push did to one ref. With `files`, each commit lists its paths. */
export const PushedQuery = RefUpdate.extend({
  sequence: z.coerce.number<number>().int(),
  push: z.string(),
  files: z.stringbool().default(false),
});

export const PushedCommits = z.object({
  forced: z.boolean(),
  /** A branch that was at the same commit, if the push brought no new one. */
  baseRef: z.string().nullable(),
  /** Oldest first. */
  commits: z.array(PushedCommit),
  /** A tag need not lead to a commit. */
  head: PushedCommit.nullable(),
});
export type PushedCommits = z.infer<typeof PushedCommits>;
