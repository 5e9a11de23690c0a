/** The commit that lands one pull request, for a direct merge and for the merge queue alike. */
import { type Identity, noreplyIdentity } from '../../../protocol/git/commit-text.ts';
import { type Pusher, WAGGLE } from '../../../protocol/git/refs.ts';
import type { MergeMethod } from '../../../protocol/pulls/merging.ts';
import { type ReadCommit, readCommits } from '../../git/merge/commits.ts';
import { type Merged, mergeCommits } from '../../git/merge/merge.ts';
import type { LocalCopy } from '../../git/store.ts';
import { userWithId } from '../../identity/people/users.ts';
import type { Cell } from '../../platform/cell.ts';
import { gitAddressesOf } from '../../repositories/hosted/addresses.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changeOf, ownCommitsOf } from '../core/diff-base.ts';
import { isFork, type Pull } from '../core/pull.ts';
import type { MergeContext } from './context.ts';
import { mergeMessage, squashMessage } from './messages.ts';

/** A squash's message lists the latest so many. */
const LISTED_COMMITS = 250;

export function identityOf(cell: Cell, { tenant }: RepositoryRecord, { login }: Pusher): Identity {
  return noreplyIdentity(login, new URL(gitAddressesOf(cell, tenant).server).hostname, cell.clock.now());
}

/**
 * Of the record's head. `copy` is one of `GitStore.write`. As on GitHub, a merge commit is by whoever merges, a squash
 * is by the pull request's author, and a rebase has whoever merges as its committer.
 */
export async function commitOfPull(
  { cell }: MergeContext,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
  { onto, method, by }: { onto: string; method: MergeMethod; by: Pusher },
): Promise<Merged> {
  const committer = identityOf(cell, repository, method === 'rebase' ? by : WAGGLE);
  const request = { ...changeOf(pull, onto), method, committer };
  if (method !== 'squash') {
    const message = mergeMessage(pull, isFork(pull) ? pull.author.login : repository.tenant);
    return mergeCommits(copy, { ...request, message, author: identityOf(cell, repository, by) });
  }
  const own = await ownCommitsOf(copy, pull);
  const commits = await readCommits(copy, ['--no-merges', `--max-count=${LISTED_COMMITS}`, ...own]);
  const author = await authorOf(cell, repository, pull, commits);
  return mergeCommits(copy, { ...request, message: squashMessage(pull, commits, author), author });
}

/** A person's own address is used only if their commits show it anyway. */
async function authorOf(
  cell: Cell,
  repository: RepositoryRecord,
  { author }: Pull,
  commits: ReadCommit[],
): Promise<Identity> {
  const user = author.kind === 'user' ? await userWithId(cell, repository.tenant, author.id) : undefined;
  const own = commits.findLast((commit) => commit.author.email.toLowerCase() === user?.email?.toLowerCase());
  const noreply = identityOf(cell, repository, author);
  return own ? { ...noreply, name: own.author.name, email: own.author.email } : noreply;
}
