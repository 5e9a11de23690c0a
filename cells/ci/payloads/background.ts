/** What the event that started a run says of its repository, its people and its commit. Pure. */
import * as z from 'zod';
import { JsonObject } from '../../../protocol/core/names.ts';
import { timestamp } from '../../../protocol/core/time.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';
import { sha256 } from '../../platform/runtime/ids.ts';
import type { Definition } from '../runs/definition.ts';

/** Far more than a repository takes. It keeps a whole payload inside one item. */
const MEMBER_BYTES = 25_000;

/** A submitted event may hold anything. What has not GitHub's shape or size counts as missing. */
const ifSound = <T>(schema: z.ZodType<T>, bytes = MEMBER_BYTES) =>
  schema
    .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= bytes)
    .optional()
    .catch(undefined);

const Repository = z.looseObject({
  id: z.number(),
  full_name: z.string(),
  name: z.string(),
  url: z.string().optional(),
});
const Side = z.object({ ref: z.string(), sha: z.string(), repo: Repository.nullable() });
const Person = z.object({ name: z.string(), email: z.string().nullable() });
const Commit = z.object({
  id: z.string(),
  tree_id: z.string(),
  message: z.string().transform((text) => text.slice(0, 7000)),
  timestamp: z.string(),
  author: Person,
  committer: Person,
});

const Event = z.object({
  repository: ifSound(Repository),
  sender: ifSound(z.looseObject({ id: z.number(), login: z.string() })),
  organization: ifSound(JsonObject),
  enterprise: ifSound(JsonObject),
  installation: ifSound(JsonObject),
  head_commit: ifSound(Commit),
  merge_group: ifSound(z.object({ head_commit: Commit })),
  pull_request: ifSound(
    z.object({ id: z.number(), number: z.number(), url: z.string(), head: Side, base: Side }),
    3 * MEMBER_BYTES,
  ),
});

export interface Background {
  /** The members that every one of GitHub's payloads has beside its subject. */
  envelope: JsonObject & { repository: JsonObject; sender: JsonObject };
  /** For a pull request, these are its own, and not the merge commit's or the base's. */
  head: { head_branch: string; head_sha: string };
  headRepository: JsonObject;
  headCommit: JsonObject;
  pullRequests: JsonObject[];
}

/** GitHub's ids are numbers, and ours are not. It is below 2^48, so that JSON keeps it exact. */
export function numberFor(...names: string[]): number {
  return sha256(JSON.stringify(names)).readUIntBE(0, 6);
}

export function backgroundOf(definition: Definition, createdAt: string): Background {
  const event = Event.catch({}).parse(definition.github.event);
  const { pull_request: pull, organization, enterprise, installation } = event;
  const actor = payloadText(definition.github, 'actor') ?? '';
  const repository = event.repository ? withDates(event.repository) : repositoryNamed(definition.repository);
  const sha = pull?.head.sha ?? definition.sha;
  const author = { name: actor, email: null };
  const unknownCommit = {
    id: sha,
    tree_id: '',
    message: '',
    timestamp: createdAt,
    author,
    committer: author,
  };
  // A workflow tells a fork's run by its head repository, so one that is gone must not pass for the base.
  const fork = definition.fork === undefined ? undefined : repositoryNamed(definition.fork);
  return {
    envelope: {
      repository,
      sender: event.sender ?? userNamed(actor),
      organization,
      enterprise,
      installation,
    },
    head: { head_branch: pull?.head.ref ?? definition.ref.replace(/^refs\/[^/]+\//, ''), head_sha: sha },
    headRepository: pull?.head.repo ?? fork ?? repository,
    headCommit: event.head_commit ?? event.merge_group?.head_commit ?? unknownCommit,
    pullRequests:
      pull && pull.head.repo?.id === pull.base.repo?.id
        ? [{ ...pull, head: briefly(pull.head), base: briefly(pull.base) }]
        : [],
  };
}

function briefly({ ref, sha, repo }: z.infer<typeof Side>): JsonObject {
  return { ref, sha, repo: { id: repo?.id, name: repo?.name, url: repo?.url } };
}

/** A push alone gives these in seconds, and its `organization` as a name. */
function withDates({ organization: _, ...repository }: JsonObject): JsonObject {
  const dated = (at: unknown) =>
    typeof at === 'number' && at > 0 && at < 2 ** 33 ? timestamp(at * 1000) : at;
  return { ...repository, created_at: dated(repository.created_at), pushed_at: dated(repository.pushed_at) };
}

/** These two are for where only a name is known, as in an event that did not come from GitHub. */
function repositoryNamed(fullName: string): JsonObject {
  const [owner = '', name = ''] = fullName.split('/');
  return { id: numberFor(fullName), name, full_name: fullName, owner: userNamed(owner) };
}

export function userNamed(login: string): JsonObject {
  return { id: numberFor(login), login };
}
