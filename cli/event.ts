/** The event that GitHub would send about the working tree. */
import { messageOf } from '../protocol/errors.ts';
import { LIMITS } from '../protocol/limits.ts';
import type { JsonObject } from '../protocol/names.ts';
import { eventNames } from '../workflow/events.ts';
import { payloadText } from '../workflow/github-context.ts';
import { didYouMean } from '../workflow/problem.ts';
import { BadInput } from './bad-input.ts';
import { oneLine } from './display/text.ts';
import { readText } from './read-text.ts';
import { type Repository, shortRef } from './repository.ts';
import { changeSince } from './snapshot/commits.ts';
import { branchNamed, type EventCommits, eventCommits, isProposal } from './snapshot/event-commits.ts';
import type { WorkingCommit } from './snapshot/working-tree.ts';

export interface LocalEvent {
  repository: string;
  event: string;
  payload: JsonObject;
  ref: string;
  sha: string;
  actor: string;
  changedFiles: string[] | undefined;
}

export function checkEventName(event: string): void {
  const names = eventNames();
  if (!names.includes(event))
    throw new BadInput(`GitHub has no event "${event}".${didYouMean(event, names)}`);
}

export async function readPayload(file: string): Promise<JsonObject> {
  const text = await readText(file, LIMITS.requestBytes);
  let payload: unknown;
  try {
    payload = JSON.parse(text);
  } catch (error) {
    throw new BadInput(`${file} is not JSON: ${oneLine(messageOf(error))}`);
  }
  if (!isObject(payload)) throw new BadInput(`${file} must hold a JSON object, as a webhook's body does`);
  return payload;
}

/** `given` is laid over the defaults, key by key. */
export async function describeEvent(
  event: string,
  given: JsonObject,
  repository: Repository,
  commit: WorkingCommit,
): Promise<LocalEvent & Pick<EventCommits, 'note'>> {
  const target = payloadText(given, 'pull_request', 'base', 'ref') ?? repository.defaultBranch;
  const base = branchNamed(target, payloadText(given, 'pull_request', 'base', 'sha'));
  const commits = await eventCommits(commit, {
    event,
    actor: repository.actor,
    ref: refOf(event, given),
    base,
    defaultBranch: branchNamed(
      payloadText(given, 'repository', 'default_branch') ?? repository.defaultBranch,
    ),
  });
  const change = await changeSince(
    commit.git,
    commits.head.sha,
    isProposal(event) ? base.revisions : ['@{upstream}'],
  );
  const payload = overlay(defaultPayload(event, repository, commits, change.base), given);
  const changed = filesOfCommits(given) ?? change.files;
  return {
    repository: repository.name,
    event,
    payload,
    ref: refOf(event, payload) ?? repository.ref,
    sha: commits.tested.sha,
    note: commits.note,
    actor: repository.actor,
    // Without the list, path filters pass. With a part of it, they could pass over a workflow that is to run.
    changedFiles: changed.length <= LIMITS.changedFiles ? changed : undefined,
  };
}

function defaultPayload(event: string, source: Repository, commits: EventCommits, base?: string): JsonObject {
  const { ref, defaultBranch, actor } = source;
  const { sha, message } = commits.head;
  const [owner, name] = source.name.split('/');
  const repository = {
    name,
    full_name: source.name,
    owner: { login: owner },
    default_branch: defaultBranch,
    fork: false,
  };
  const user = { login: actor, type: 'User' };
  const headCommit = { id: sha, message, author: { name: actor }, committer: { name: actor } };
  const before = base ?? '0'.repeat(sha.length);
  const title = message.split('\n')[0];
  const issue = { number: 1, state: 'open', title, body: '', user, labels: [] };
  const pullRequest = {
    ...issue,
    draft: false,
    merged: false,
    head: { ref: shortRef(ref), sha, repo: repository },
    base: { ref: defaultBranch, sha: commits.base?.sha ?? sha, repo: repository },
    merge_commit_sha: commits.merge?.sha ?? null,
  };
  const opened = { action: 'opened', number: 1, pull_request: pullRequest };

  const particulars: Record<string, JsonObject> = {
    push: {
      ref,
      before,
      after: sha,
      created: !base,
      deleted: false,
      forced: false,
      commits: [headCommit],
      head_commit: headCommit,
      pusher: { name: actor },
    },
    pull_request: opened,
    pull_request_target: opened,
    pull_request_review: {
      action: 'submitted',
      pull_request: pullRequest,
      review: { state: 'approved', user },
    },
    pull_request_review_comment: {
      action: 'created',
      pull_request: pullRequest,
      comment: { body: '', user },
    },
    merge_group: {
      action: 'checks_requested',
      merge_group: {
        head_ref: `refs/heads/gh-readonly-queue/${defaultBranch}/pr-1-${before}`,
        head_sha: commits.tested.sha,
        base_ref: `refs/heads/${defaultBranch}`,
        base_sha: commits.base?.sha ?? sha,
        head_commit: { ...headCommit, id: commits.tested.sha },
      },
    },
    workflow_dispatch: { ref },
    workflow_run: {
      action: 'completed',
      workflow_run: {
        event: 'push',
        conclusion: 'success',
        head_branch: shortRef(ref),
        head_sha: sha,
        head_repository: repository,
      },
    },
    release: {
      action: 'published',
      release: {
        tag_name: ref.startsWith('refs/tags/') ? shortRef(ref) : 'v0.0.0',
        draft: false,
        prerelease: false,
      },
    },
    issues: { action: 'opened', issue },
    issue_comment: { action: 'created', issue, comment: { body: '', user } },
  };
  return { repository, sender: user, ...particulars[event] };
}

/** `github.ref`, for the events whose payload decides it. */
function refOf(event: string, payload: JsonObject): string | undefined {
  const text = (...path: string[]) => payloadText(payload, ...path);
  const qualified = (name: string | undefined, kind = 'heads') =>
    name && (name.startsWith('refs/') ? name : `refs/${kind}/${name}`);
  switch (event) {
    case 'push':
    case 'workflow_dispatch':
      return qualified(text('ref'));
    case 'pull_request':
    case 'pull_request_review':
    case 'pull_request_review_comment':
      return `refs/pull/${text('pull_request', 'number')}/merge`;
    case 'pull_request_target':
      return qualified(text('repository', 'default_branch'));
    case 'merge_group':
      return qualified(text('merge_group', 'head_ref'));
    case 'release':
      return qualified(text('release', 'tag_name'), 'tags');
    default:
      return undefined;
  }
}

/** A push webhook lists each commit's files. */
function filesOfCommits({ commits }: JsonObject): string[] | undefined {
  const lists = (Array.isArray(commits) ? commits : [])
    .filter(isObject)
    .flatMap(({ added, modified, removed }) => [added, modified, removed]);
  const files = new Set(lists.flat().filter((file) => typeof file === 'string'));
  return files.size > 0 ? [...files] : undefined;
}

function overlay(defaults: JsonObject, given: JsonObject): JsonObject {
  const merged = Object.entries(given).map(([key, value]) => {
    const under = Object.hasOwn(defaults, key) ? defaults[key] : undefined;
    return [key, isObject(under) && isObject(value) ? overlay(under, value) : value];
  });
  return { ...defaults, ...Object.fromEntries(merged) };
}

function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
