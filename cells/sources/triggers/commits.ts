/** Asks the host which commit an event is about, and what that changed. */
import { NotYetVisible } from '../../../forge/errors.ts';
import type { Commit, PullRequest, RepositoryReader } from '../../../forge/forge.ts';
import { type Pull, Push, type Subject } from '../../../forge/payloads.ts';
import type { JsonObject } from '../../../protocol/core/names.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';

export interface Target {
  ref: string;
  sha: string;
  pull?: Pull;
  /** `pull` has a later head than the event names. */
  laterHead?: boolean;
}

/** With `polls`, the reason may pass, and the host is worth asking that many times more. */
export interface NotStarted {
  reason: string;
  polls?: number;
}

export type Located = Target | NotStarted;

/** Past this, matching costs too much, and path filters pass. */
const MOST_CHANGED_FILES = 30_000;

/** About 7 seconds: the wait where a lag of GitHub's cannot be told from something that does not exist. */
export const GRACE_POLLS = 3;
/** About a day, as for any other outage of GitHub's. */
const MERGE_POLLS = 295;

/** `polls` is how often the host has been asked before. */
export async function locate(
  repository: RepositoryReader,
  subject: Exclude<Subject, { kind: 'default-branch' }>,
  polls = 0,
): Promise<Located> {
  switch (subject.kind) {
    case 'none':
    case 'commit':
      return subject;
    case 'merge':
      return mergeOf(repository, subject, polls);
    case 'ref': {
      const { name, sha } = subject;
      // Not the default branch's name, under which any commit would pass that branch's rules.
      if (name === sha) return { ref: `refs/commits/${sha}`, sha };
      const found = await resolveRef(repository, name);
      if ('sha' in found) return { ...found, sha: sha ?? found.sha };
      if (!sha) throw new NotYetVisible(`the branch or tag ${JSON.stringify(name)}`);
      // The name is short for the commit's id, or else its branch is very new or has been deleted.
      return sha.startsWith(name.toLowerCase()) || polls >= GRACE_POLLS
        ? { ref: `refs/commits/${sha}`, sha }
        : { ...found, polls: GRACE_POLLS };
    }
  }
}

export async function resolveRef(
  repository: RepositoryReader,
  name: string,
  kinds = ['heads', 'tags'],
): Promise<Located> {
  const refs = /^refs\/(heads|tags)\//.test(name) ? [name] : kinds.map((kind) => `refs/${kind}/${name}`);
  for (const ref of refs) {
    const sha = await repository.headOf(ref);
    if (sha) return { ref, sha };
  }
  return { reason: `there is no branch or tag ${JSON.stringify(name)}` };
}

async function mergeOf(
  repository: RepositoryReader,
  { pull, action, before }: Extract<Subject, { kind: 'merge' }>,
  polls: number,
): Promise<Located> {
  const now = await caughtUp(repository, pull, before);
  if (now.head === pull.head.sha) return currentMerge(repository, pull, now);

  // GitHub merges only a pull request's latest head.
  const [ref, sha] = [mergeRef(pull), await deliveredMerge(repository, pull)];
  if (sha) return { ref, sha, pull };
  if (action === 'opened') {
    const merge = await currentMerge(repository, { ...pull, head: { sha: now.head } }, now);
    return 'reason' in merge ? merge : { ...merge, laterHead: true };
  }
  // Times are in whole seconds, so the API may still be behind. If not, the later push has a `synchronize` of its own.
  if (polls < GRACE_POLLS || action === 'synchronize')
    return { reason: `${nameOf(pull)} is at another commit, ${now.head.slice(0, 7)}`, polls: GRACE_POLLS };
  // A label or a review may express trust in the head that it was given to, so no later one runs in its name.
  return { ref, sha: pull.head.sha, pull };
}

/** The pull request as it is now, which is no older than the event. `before` is the head that the event replaced. */
async function caughtUp(repository: RepositoryReader, pull: Pull, before?: string): Promise<PullRequest> {
  const now = await repository.pullRequest(pull.number);
  const lead = now.updatedAt - Date.parse(pull.updated_at ?? '');
  const isBehind = now.head !== pull.head.sha && (lead < 0 || (now.head === before && !(lead > 0)));
  if (isBehind) throw new NotYetVisible(`${nameOf(pull)} at commit ${pull.head.sha}`);
  return now;
}

export async function namedCommit(repository: RepositoryReader, sha: string): Promise<Commit> {
  const commit = await repository.commitOf(sha);
  if (!commit) throw new NotYetVisible(`commit ${sha}`);
  return commit;
}

const nameOf = ({ number }: Pull) => `pull request #${number}`;
export const mergeRef = ({ number }: Pull) => `refs/pull/${number}/merge`;

async function currentMerge(repository: RepositoryReader, pull: Pull, now: PullRequest): Promise<Located> {
  const [name, ref] = [nameOf(pull), mergeRef(pull)];
  switch (now.merge.state) {
    case 'ready':
      return { ref, sha: now.merge.sha, pull };
    case 'conflict':
      return { reason: `${name} has a merge conflict` };
    case 'pending':
      // GitHub merges no closed pull request, but still has the last merge that it made.
      if (!now.open) return { ref, sha: (await deliveredMerge(repository, pull)) ?? pull.head.sha, pull };
      return { reason: `GitHub has not made the merge commit of ${name}`, polls: MERGE_POLLS };
  }
}

/** The merge commit that the delivery names, unless it is an earlier head's, as it is just after a push. */
async function deliveredMerge(repository: RepositoryReader, pull: Pull): Promise<string | undefined> {
  const merge = pull.merge_commit_sha ? await repository.commitOf(pull.merge_commit_sha) : undefined;
  return merge?.parents.includes(pull.head.sha) ? merge.sha : undefined;
}

/** Nothing where that cannot be told. */
export async function changedFiles(
  repository: RepositoryReader,
  { ref, sha, pull }: Target,
  payload: JsonObject,
): Promise<string[] | undefined> {
  // Nothing has asked about the pull request of `pull_request_target` yet, and its files may be an earlier head's.
  if (pull && payload.action === 'synchronize' && ref !== mergeRef(pull))
    await caughtUp(repository, pull, payloadText(payload, 'before'));
  const files = pull
    ? ((await repository.pullRequestFiles(pull.number)) ??
      (await repository.changedFiles(pull.base.ref, '...', pull.head.sha)))
    : ref.startsWith('refs/heads/')
      ? await pushedFiles(repository, sha, payload)
      : undefined;
  return files && files.length <= MOST_CHANGED_FILES ? files : undefined;
}

/** A new branch is compared with what came before the first commit that was pushed. */
async function pushedFiles(repository: RepositoryReader, sha: string, payload: JsonObject) {
  const push = Push.safeParse(payload).data;
  const base = push?.created
    ? (await namedCommit(repository, push.commits[0]?.id ?? sha)).parents[0]
    : push?.before;
  return base === undefined ? undefined : repository.changedFiles(base, '..', sha);
}
