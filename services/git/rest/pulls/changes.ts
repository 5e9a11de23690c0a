/** A pull request's own files and commits. */
import { diffBaseOf, ownCommitsOf } from '../../../../cells/pulls/core/diff-base.ts';
import { Page } from '../core/paging.ts';
import { reads, repositoryRoute } from '../core/route.ts';
import { readCommits } from '../plumbing/commits.ts';
import { readChanges, type Sides } from '../plumbing/diffs.ts';
import { COMMIT_FILES } from '../routes/commits.ts';
import { commitObject, diffEntry } from '../shapes/commits.ts';
import { OnPull, openPullOf } from './calls.ts';

const READING = { ...reads('pull-requests'), input: OnPull };

export const changeRoutes = [
  repositoryRoute('GET /pulls/:number/files', READING, async ({ number }, call) => {
    const [{ copy, git, pull }, page] = [await openPullOf(call, number), new Page(call.url)];
    const sides: Sides = [await diffBaseOf(copy, pull), pull.head.sha];
    const { files } = await readChanges(git, sides, COMMIT_FILES, page.range);
    return page.list(files, (file) => diffEntry(call.links, sides, file));
  }),

  repositoryRoute('GET /pulls/:number/commits', READING, async ({ number }, call) => {
    const [{ copy, git, pull }, page] = [await openPullOf(call, number), new Page(call.url)];
    const ids = await git.lines([
      'rev-list',
      '--reverse',
      '--topo-order',
      ...(await ownCommitsOf(copy, pull)),
    ]);
    const commits = await readCommits(git, page.of(ids));
    return page.reply(
      commits.map((commit) => commitObject(call.links, commit)),
      ids.length,
    );
  }),
];
