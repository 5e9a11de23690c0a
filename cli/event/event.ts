/** The event that GitHub would send about the working tree. */

import { LIMITS } from '../../protocol/core/limits.ts';
import type { JsonObject } from '../../protocol/core/names.ts';
import { timestamp } from '../../protocol/core/time.ts';
import { didYouMean } from '../../workflow/core/problem.ts';
import { isObject } from '../../workflow/core/template.ts';
import { eventNames } from '../../workflow/parse/events.ts';
import { payloadText } from '../../workflow/plan/github-context.ts';
import { BadInput } from '../core/bad-input.ts';
import { orNothing } from '../repository/git.ts';
import type { Repository } from '../repository/repository.ts';
import { branchNamed, eventCommits, isProposal } from '../snapshot/event-commits.ts';
import type { WorkingCommit } from '../snapshot/working-tree.ts';
import { changeSince, findBase, logCommit, pushedCopies, readBase, sizeOf } from './change.ts';
import type { Facts } from './objects.ts';
import { payloadOf } from './payload.ts';

export interface LocalEvent {
  repository: string;
  event: string;
  payload: JsonObject;
  ref: string;
  sha: string;
  actor: string;
  changedFiles: string[] | undefined;
}

export interface EventRequest {
  event: string;
  /** The user's payload. */
  given: JsonObject;
  /** `--base`. */
  base?: string;
}

interface Described extends LocalEvent {
  /** For the user, if the tested commit is not their working tree. */
  note: string | undefined;
  /** The branches, tags and commits that the payload leads to, and whatever else the user wrote in it. */
  mentions: unknown[];
}

export function checkEvent({ event, base }: Omit<EventRequest, 'given'>): void {
  const names = eventNames();
  if (!names.includes(event))
    throw new BadInput(`GitHub has no event "${event}".${didYouMean(event, names)}`);
  if (base !== undefined && event !== 'push' && !isProposal(event))
    throw new BadInput(`--base is for a push or a pull request: a ${event} event compares with nothing`);
}

export async function describeEvent(
  { event, given: typed, base: baseOption }: EventRequest,
  repository: Repository,
  working: WorkingCommit,
): Promise<Described> {
  const { git } = working;
  const given = await withFullRef(event, typed, repository);
  const { actor, email, ref: currentRef } = repository;
  const text = (...path: string[]): string | undefined => payloadText(given, ...path);
  const defaultBranch = branchNamed(text('repository', 'default_branch') ?? repository.defaultBranch);
  const named = baseOption === undefined ? undefined : await readBase(git, baseOption);
  const targetName = text('pull_request', 'base', 'ref') ?? named?.branch ?? defaultBranch.name;
  const target = named
    ? { name: targetName, revisions: [named.sha] }
    : branchNamed(targetName, text('pull_request', 'base', 'sha'));
  const givenRef = refOf(event, given);
  const commits = await eventCommits(working, { event, actor, ref: givenRef, base: target, defaultBranch });

  const { sha } = commits.head;
  const ref = (isProposal(event) ? undefined : givenRef) ?? currentRef;
  const copies = isProposal(event) ? [] : pushedCopies(repository, ref);
  const base = await findBase(git, sha, repository, named ?? [...copies, ...target.revisions]);
  const change = await changeSince(git, base, sha);
  const facts: Facts = {
    ...{
      repository: repository.name,
      defaultBranch: defaultBranch.name,
      actor,
      email,
      ref,
      currentRef,
      change,
    },
    isNew: !named && copies.length === 0 && ref !== `refs/heads/${defaultBranch.name}`,
    number: Number(text('pull_request', 'number') ?? text('issue', 'number') ?? text('number')) || 1,
    now: timestamp(Date.now()),
  };
  if (isProposal(event)) {
    const [size, merge] = await Promise.all([
      sizeOf(git, change),
      commits.merge && logCommit(git, commits.merge.sha),
    ]);
    facts.proposal = { ...size, merge, baseBranch: target.name, baseSha: commits.base?.sha ?? sha };
  }

  const payload = payloadOf(event, facts, given);
  const changed = (named ? undefined : filesOfCommits(given)) ?? change.files;
  return {
    repository: repository.name,
    event,
    payload,
    ref: refOf(event, payload) ?? currentRef,
    sha: commits.tested.sha,
    actor,
    // Without the list, path filters pass. With a part of it, they could pass over a workflow that is to run.
    changedFiles: changed.length <= LIMITS.changedFiles ? changed : undefined,
    note: commits.note,
    mentions: [given, defaultBranch.name, target.name, ref, base, sha, commits.base?.sha, commits.merge?.sha],
  };
}

/** These events name their ref in full. A short name is a branch's, unless only a tag has it. */
async function withFullRef(
  event: string,
  given: JsonObject,
  { git, branches }: Repository,
): Promise<JsonObject> {
  const name = payloadText(given, 'ref');
  if (!name || name.startsWith('refs/') || (event !== 'push' && event !== 'workflow_dispatch')) return given;
  const isBranch = branchNamed(name).revisions.some((ref) => branches.has(ref));
  const isTag = !isBranch && (await orNothing(git(['show-ref', '--verify', `refs/tags/${name}`])));
  return { ...given, ref: `refs/${isTag ? 'tags' : 'heads'}/${name}` };
}

/** `github.ref`, for the events whose payload decides it. */
function refOf(event: string, payload: JsonObject): string | undefined {
  const text = (...path: string[]): string | undefined => payloadText(payload, ...path);
  const qualified = (name: string | undefined, kind = 'heads'): string | undefined =>
    name && (name.startsWith('refs/') ? name : `refs/${kind}/${name}`);
  switch (event) {
    case 'push':
    case 'workflow_dispatch':
      return qualified(text('ref'));
    case 'create':
      return qualified(text('ref'), text('ref_type') === 'tag' ? 'tags' : 'heads');
    case 'pull_request':
    case 'pull_request_review':
    case 'pull_request_review_comment':
      return isObject(payload.pull_request) && payload.pull_request.merged === true
        ? qualified(text('pull_request', 'base', 'ref'))
        : `refs/pull/${text('pull_request', 'number')}/merge`;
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
