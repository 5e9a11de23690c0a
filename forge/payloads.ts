/** What an event's payload means. Any host sends GitHub's shapes, since workflows read them. Pure. */
import * as z from 'zod';
import { JsonObject } from '../protocol/core/names.ts';

export const maybe = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const Short = z.string().transform((text) => text.slice(0, 512));
export const Sha = z.string().regex(/^[0-9a-f]{40,64}$/);
const FullRef = z.string().startsWith('refs/');

/** Which commit an event's workflows are read from and run at. */
export type Subject =
  | { kind: 'commit'; ref: string; sha: string; pull?: Pull }
  /** `name` may be short for a branch or a tag. Without `sha`, its last commit. */
  | { kind: 'ref'; name: string; sha?: string }
  | { kind: 'merge'; pull: Pull; action?: string; before?: string }
  | { kind: 'default-branch'; pull?: Pull }
  | { kind: 'none'; reason: string };

const Pull = z.object({
  number: z.int(),
  head: z.object({ sha: Sha }),
  base: z.object({ ref: z.string() }),
  updated_at: maybe(z.string()),
  state: maybe(z.string()),
  mergeable: maybe(z.boolean()),
  merged: maybe(z.boolean()),
  merge_commit_sha: maybe(Sha),
  user: maybe(z.object({ login: z.string() })),
  author_association: maybe(z.string()),
});
export type Pull = z.infer<typeof Pull>;

export const Push = z.object({
  ref: FullRef,
  before: Sha,
  after: Sha,
  created: z.boolean(),
  deleted: z.boolean(),
  commits: z.array(z.looseObject({ id: Sha })),
  head_commit: z.looseObject({ id: Sha }).nullable(),
});

const none = (reason: string): Subject => ({ kind: 'none', reason });

const pushed = Push.transform(({ ref, after, deleted, head_commit }): Subject => {
  // For an annotated tag, `after` is the tag's own id.
  return deleted ? none(`${ref} was deleted`) : { kind: 'commit', ref, sha: head_commit?.id ?? after };
});

const merged = z
  .object({ pull_request: Pull, action: maybe(Short), before: maybe(Sha) })
  .transform(({ pull_request: pull, action, before }): Subject => {
    const { merged, merge_commit_sha: sha, base } = pull;
    return merged && sha
      ? { kind: 'commit', ref: `refs/heads/${base.ref}`, sha, pull }
      : { kind: 'merge', pull, action, before };
  });

const deployed = z
  .object({
    deployment: z.object({ ref: z.string(), sha: Sha }),
    deployment_status: maybe(z.object({ state: z.string() })),
  })
  .transform(({ deployment: { ref, sha }, deployment_status: status }): Subject => {
    return status?.state === 'inactive'
      ? none('the deployment is inactive')
      : { kind: 'ref', name: ref, sha };
  });

const SUBJECTS = new Map<string, z.ZodType<Subject>>(
  Object.entries({
    push: pushed,
    pull_request: merged,
    pull_request_review: merged,
    pull_request_review_comment: merged,
    // Not the pull request's base, which may be an old branch whose workflows still have a hole.
    pull_request_target: z
      .object({ pull_request: Pull })
      .transform(({ pull_request: pull }): Subject => ({ kind: 'default-branch', pull })),
    merge_group: z
      .object({ action: z.string(), merge_group: z.object({ head_ref: FullRef, head_sha: Sha }) })
      .transform(({ action, merge_group: { head_ref: ref, head_sha: sha } }): Subject => {
        return action === 'checks_requested' ? { kind: 'commit', ref, sha } : none(`the group was ${action}`);
      }),
    create: z.object({ ref: z.string(), ref_type: z.string() }).transform(({ ref, ref_type }): Subject => {
      return { kind: 'ref', name: `refs/${ref_type === 'tag' ? 'tags' : 'heads'}/${ref}` };
    }),
    release: z
      .object({ action: z.string(), release: z.object({ tag_name: z.string(), draft: z.boolean() }) })
      .transform(({ action, release }): Subject => {
        return release.draft && ['created', 'edited', 'deleted'].includes(action)
          ? none('the release is a draft')
          : { kind: 'ref', name: `refs/tags/${release.tag_name}` };
      }),
    deployment: deployed,
    deployment_status: deployed,
    workflow_dispatch: z
      .object({ ref: z.string() })
      .transform(({ ref }): Subject => ({ kind: 'ref', name: ref })),
  }),
);

export function subjectOf(event: string, payload: JsonObject): Subject {
  const parsed = SUBJECTS.get(event)?.safeParse(payload);
  if (!parsed) return { kind: 'default-branch' };
  return (
    parsed.data ?? none(`the payload is not that of ${event}: ${z.prettifyError(parsed.error).slice(0, 300)}`)
  );
}

/** A runner gets the payload in one reply of a function. Past this, it gets the last commits only. */
const COMMITS_CHARACTERS = 1 << 20;

/** As on GitHub, workflows do not see which files each commit of a push changed. Those lists are what makes one huge. */
export function workflowPayload(event: string, payload: JsonObject): JsonObject {
  const push = event === 'push' ? Push.safeParse(payload).data : undefined;
  if (!push) return payload;
  const bare = ({ added: _a, removed: _r, modified: _m, ...commit }: JsonObject) => commit;
  const commits = push.commits.map(bare);
  return {
    ...payload,
    commits: JSON.stringify(commits).length > COMMITS_CHARACTERS ? commits.slice(-20) : commits,
    head_commit: push.head_commit && bare(push.head_commit),
  };
}

/** A pull request's payload, as if it had been sent when `sha` was its head. */
export function withHead(payload: JsonObject, sha: string): JsonObject {
  const pull = z.looseObject({ head: JsonObject }).parse(payload.pull_request);
  return { ...payload, pull_request: { ...pull, head: { ...pull.head, sha } } };
}

const KNOWN_AUTHORS = ['OWNER', 'MEMBER', 'COLLABORATOR', 'CONTRIBUTOR'];

export function isKnownAuthor({ author_association = '' }: Pull): boolean {
  return KNOWN_AUTHORS.includes(author_association);
}

/** Those behind a fork's run whom the payload does not show to be trusted. Each needs write access, or the run an approval. */
export function untrustedUsers(pull: Pull, sender: string): string[] {
  const author = pull.user?.login ?? 'ghost';
  const people = new Set([author, sender]);
  if (isKnownAuthor(pull)) people.delete(author);
  return [...people];
}
