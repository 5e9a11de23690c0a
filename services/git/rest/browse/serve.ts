/** What the dashboard's routes have in common. `protocol/git/browse.ts` declares them. */
import type * as z from 'zod';
import type { GitNeed } from '../../../../cells/access/git-access.ts';
import type { BrowserRoute, CommitSummary } from '../../../../protocol/git/browse.ts';
import { json } from '../core/replies.ts';
import { type RepositoryCall, type RestRoute, reads, repositoryRoute } from '../core/route.ts';
import { type Commit, subjectOf } from '../plumbing/commits.ts';

const SUBJECT_CHARACTERS = 500;

export function serve<Input, Reply extends z.ZodType>(
  { path, input, reply }: BrowserRoute<z.ZodType<Input>, Reply>,
  handle: (input: Input, call: RepositoryCall) => Promise<z.input<Reply>>,
  scope: GitNeed['scope'] = 'contents',
): RestRoute {
  // Parsing leaves out what is not declared.
  return repositoryRoute(`GET ${path}`, { ...reads(scope), input }, async (given, call) =>
    json(reply.parse(await handle(given, call))),
  );
}

export function summaryOf(commit: Commit): CommitSummary {
  const { id: sha, author, committer } = commit;
  return { sha, subject: subjectOf(commit).slice(0, SUBJECT_CHARACTERS), author, committedAt: committer.at };
}
