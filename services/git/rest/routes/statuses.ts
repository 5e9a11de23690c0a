import * as z from 'zod';
import {
  combinedState,
  latestStatuses,
  listStatuses,
} from '../../../../cells/repositories/hosted/statuses.ts';
import { postStatus } from '../../../../cells/sources/hosted/statuses.ts';
import type { JsonObject } from '../../../../protocol/core/names.ts';
import { CommitStatus } from '../../../../protocol/git/checks.ts';
import { repositoryObject } from '../../../../protocol/git/github-objects.ts';
import { fullNameOf } from '../../../../protocol/git/repositories.ts';
import { omissible, Sha, WebAddress } from '../core/input.ts';
import { commitIdOf, commitOf } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { created, type Reply } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute, signedIn, writes } from '../core/route.ts';
import type { Commit } from '../plumbing/commits.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { BRANCHES, refsBelow } from '../plumbing/revisions.ts';
import { simpleStatusObject, statusObject } from '../shapes/checks.ts';
import { branchObject, commitObject } from '../shapes/commits.ts';

/** GitHub's limit. */
const EVENT_BRANCHES = 10;

const READING = { ...reads('statuses'), input: z.object({ ref: z.string() }) };

/** The lengths are GitHub's. */
const NewStatus = z.object({
  sha: Sha,
  state: CommitStatus.shape.state,
  context: omissible(z.string().max(255)),
  description: omissible(
    z.string().refine((text) => [...text].length <= 140, 'at most 140 characters are allowed'),
  ),
  target_url: omissible(WebAddress),
});

async function list(
  { ref }: { ref: string },
  { context, repository, open, links, url }: RepositoryCall,
): Promise<Reply> {
  const sha = await commitIdOf(await open(), ref, 404);
  return new Page(url).list(await listStatuses(context.cell, repository, sha), (status) =>
    statusObject(links, sha, status),
  );
}

/** Its branches are those whose last commit this is. */
function statusEvent(
  { links, repository }: RepositoryCall,
  git: GitReader,
  commit: Commit,
  status: CommitStatus,
): JsonObject {
  const { url: _url, node_id: _node, ...fields } = simpleStatusObject(links, commit.id, status);
  const branches = refsBelow(git, BRANCHES).filter(({ id }) => id === commit.id);
  return {
    ...fields,
    sha: commit.id,
    name: fullNameOf(repository),
    commit: commitObject(links, commit),
    branches: branches.slice(0, EVENT_BRANCHES).map((branch) => branchObject({ links, repository }, branch)),
  };
}

export const statusRoutes = [
  repositoryRoute('POST /statuses/:sha', { ...writes('statuses'), input: NewStatus }, async (input, call) => {
    const { state, context = 'default', description, target_url: url } = input;
    const git = await call.open();
    const commit = await commitOf(git, input.sha, 422);
    const fields = { state, context, description, url, creator: signedIn(call).pusher };
    const status = await postStatus(call.context.cell, call.repository, commit.id, fields, (status) =>
      statusEvent(call, git, commit, status),
    );
    return created(statusObject(call.links, commit.id, status));
  }),

  repositoryRoute('GET /commits/:ref+/statuses', READING, list),
  repositoryRoute('GET /statuses/:ref+', READING, list),

  repositoryRoute(
    'GET /commits/:ref+/status',
    READING,
    async ({ ref }, { context, repository, open, links, url }) => {
      const [sha, page] = [await commitIdOf(await open(), ref, 404), new Page(url)];
      const latest = latestStatuses(await listStatuses(context.cell, repository, sha)).reverse();
      const combined = {
        state: combinedState(latest),
        sha,
        total_count: latest.length,
        statuses: page.of(latest).map((status) => simpleStatusObject(links, sha, status)),
        repository: repositoryObject(links.addresses, repository),
        commit_url: links.api('commits', sha),
        url: links.api('commits', sha, 'status'),
      };
      return page.reply(combined, latest.length);
    },
  ),
];
