/**
 * A push to `refs/for/BASE` opens a pull request with no branch, or updates one. It is how somebody who may only read
 * proposes a change. Its commits are kept under `refs/pull/N/head` alone.
 */
import { ApiError } from '../../protocol/core/errors.ts';
import { isRefName } from '../../protocol/git/ref-names.ts';
import { NO_OBJECT, type Pusher } from '../../protocol/git/refs.ts';
import type { RepositoryRole } from '../../protocol/git/repositories.ts';
import { asTitle, TEXT_LENGTH, TITLE_LENGTH } from '../../protocol/pulls/objects.ts';
import type { RefMap } from '../git/log/ref-map.ts';
import { BRANCHES, PROPOSALS } from '../git/log/ref-names.ts';
import { mergeBaseOf } from '../git/merge/ancestry.ts';
import { type ReadCommit, readCommits } from '../git/merge/commits.ts';
import type { LocalCopy, PushRequest } from '../git/store.ts';
import { randomId } from '../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { changePull, openPull } from './core/change.ts';
import { listOpenPulls } from './core/open-pulls.ts';
import { isFork, isSame, type Pull } from './core/pull.ts';
import { pullHeadRef, updateTo, withTips } from './core/refs.ts';
import { associationOf } from './listing.ts';
import type { MergeContext } from './merging/context.ts';

/** The newest of a proposal, by which a later push is recognized. */
const COMPARED_COMMITS = 100;
/** So that one reader cannot use up the repository's open pull requests. */
const OPEN_PER_AUTHOR = 100;
const TOPIC_LENGTH = 100;
const TRIES = 5;

interface Target {
  base: string;
  topic?: string;
}

export interface Proposed {
  pull: Pull;
  isNew: boolean;
}

function refuse(reason: string): never {
  throw new ApiError('invalid', reason);
}

/** Throws an `ApiError` with the reason for a refusal. */
export async function propose(
  context: MergeContext,
  { repository, role }: { repository: RepositoryRecord; role: RepositoryRole },
  request: PushRequest,
): Promise<Proposed> {
  const { cell, store } = context;
  const { updates, pusher: author, options } = request;
  const [update, another] = updates;
  if (!update || another) refuse(`push to ${PROPOSALS}BASE by itself, with no other ref`);
  if (update.after === NO_OBJECT) refuse('to withdraw a proposal, close its pull request');
  if (author.kind === 'job') refuse('a job pushes a branch, and opens its pull request through the API');
  const target = targetOf((await store.readRefs(repository)).refs, update.ref, optionIn(options, 'topic'));
  const open = await listOpenPulls(cell, repository);
  const own = open.filter((pull) => isFork(pull) && isSame(pull.author, author));

  const { unpackError } = await store.push(repository, { ...request, updates: [] });
  if (unpackError) refuse(unpackError);
  await using copy = await store.open(repository);
  const [head, base] = [update.after, copy.refs.get(BRANCHES + target.base) ?? noBranch(target.base)];
  const commits = await commitsOf(copy, head, base);
  const earlier = await continuedBy(copy, own, target, commits);
  const details = { title: optionIn(options, 'title'), body: optionIn(options, 'description') };

  if (earlier) {
    const pushed = { by: author, at: cell.clock.now() };
    await setHead(context, repository, earlier, author, head);
    const pull = await changePull(cell, repository, earlier.number, (pull) => {
      if (pull.state !== 'open')
        refuse(`#${pull.number} has just been ${pull.state}: push again to open another`);
      const [title, body] = [titleOf(details.title ?? pull.title), details.body ?? pull.body];
      const lastPush = pull.head.sha === head ? pull.lastPush : pushed;
      return { pull: { ...pull, title, body, lastPush, head: { ...pull.head, sha: head } }, by: author };
    });
    return { pull, isNew: false };
  }

  if (own.length >= OPEN_PER_AUTHOR)
    refuse(`one person may have ${OPEN_PER_AUTHOR} open proposals: close some first`);
  const [subject = '', ...rest] = (commits[0]?.message ?? '').split('\n');
  const pull = await openPull(cell, repository, {
    title: titleOf(details.title ?? subject),
    body: (details.body ?? rest.join('\n').trim()).slice(0, TEXT_LENGTH).toWellFormed(),
    draft: options.includes('draft'),
    author,
    association: await associationOf(cell, repository, author, role),
    head: { topic: target.topic ?? `change-${head.slice(0, 8)}`, sha: head },
    base: { branch: target.base, sha: base },
  });
  await setHead(context, repository, pull, author, head);
  return { pull, isNew: true };
}

function optionIn(options: string[], name: string): string | undefined {
  return options.findLast((option) => option.startsWith(`${name}=`))?.slice(name.length + 1);
}

function titleOf(text: string): string {
  return asTitle(text).slice(0, TITLE_LENGTH).toWellFormed() || 'Untitled';
}

function noBranch(name: string): never {
  refuse(`there is no branch "${name}" to propose a change to`);
}

/** `BASE` or `BASE/TOPIC`. No branch has another below it, so only one part of the name can be a branch. */
function targetOf(refs: RefMap, ref: string, topicOption: string | undefined): Target {
  const parts = ref.slice(PROPOSALS.length).split('/');
  const length = parts.findIndex((_, n) => refs.has(BRANCHES + parts.slice(0, n + 1).join('/'))) + 1;
  if (length === 0) noBranch(parts.join('/'));
  const topic = topicOption ?? (parts.slice(length).join('/') || undefined);
  if (
    topic !== undefined &&
    (topic.length > TOPIC_LENGTH || topic.startsWith('-') || !isRefName(BRANCHES + topic))
  )
    refuse(`a topic is named like a branch, with at most ${TOPIC_LENGTH} characters`);
  return { base: parts.slice(0, length).join('/'), topic };
}

function newestCommits(copy: LocalCopy, head: string, base: string): Promise<ReadCommit[]> {
  return readCommits(copy, [`--max-count=${COMPARED_COMMITS}`, head, `^${base}`]);
}

/** Those that it would bring to the base, the oldest first. */
async function commitsOf(copy: LocalCopy, head: string, base: string): Promise<ReadCommit[]> {
  const type = await copy.git(['cat-file', '--batch-check=%(objecttype)'], { input: `${head}\n` });
  if (type.toString().trim() !== 'commit') refuse(`${head} is not a commit that the repository has`);
  if (!(await mergeBaseOf(copy, head, [base]))) refuse('it has no history in common with that branch');
  const commits = await newestCommits(copy, head, base);
  return commits.length > 0 ? commits : refuse('that branch has all of its commits already');
}

/**
 * The open proposal that a push continues. Without a topic, that is one which has a commit in common with it. An amend
 * and a rebase keep a commit's author date and, mostly, its subject. So unrelated work never overwrites a proposal.
 */
async function continuedBy(
  copy: LocalCopy,
  own: Pull[],
  { base, topic }: Target,
  commits: ReadCommit[],
): Promise<Pull | undefined> {
  const candidates = own.filter((pull) => pull.base.branch === base);
  if (topic !== undefined) return candidates.find(({ head }) => head.topic === topic);
  const markOf = ({ author, message }: ReadCommit) => `${author.at} ${message.split('\n', 1)}`;
  const marks = new Set(commits.map(markOf));
  for (const pull of candidates.toReversed()) {
    const { head, base } = withTips(copy.refs, pull);
    const theirs = await newestCommits(copy, head.sha, base.sha);
    if (theirs.some((commit) => marks.has(markOf(commit)))) return pull;
  }
  return undefined;
}

/** The worker that keeps pull requests current may write the same ref meanwhile. */
async function setHead(
  { cell, store, signal }: MergeContext,
  repository: RepositoryRecord,
  { number }: Pull,
  pusher: Pusher,
  head: string,
): Promise<void> {
  let refusal: string | undefined;
  for (let tries = 0; tries < TRIES; tries++) {
    const request = { id: randomId(cell.random, 20), pusher, allowance: 'reserved', signal } as const;
    const { results } = await store.write(repository, request, async ({ refs }) =>
      updateTo(refs, pullHeadRef(number), head),
    );
    refusal = results[0]?.refusal;
    if (refusal === undefined) return;
  }
  refuse(`${pullHeadRef(number)} was not changed: ${refusal}`);
}
