/** What the dashboard shows of a commit, and of a comparison. */

import { mergeBaseOf } from '../../../../cells/git/merge/ancestry.ts';
import { sum } from '../../../../protocol/core/numbers.ts';
import * as routes from '../../../../protocol/git/browse.ts';
import { EMPTY_TREE } from '../../../../protocol/git/refs.ts';
import { commitIdOf, commitOf } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { readChanges, type Sides, sidesOf } from '../plumbing/diffs.ts';
import { countCommits, listCommits } from '../plumbing/history.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { COMMIT_FILES, COMPARED_COMMITS } from '../routes/commits.ts';
import { serve, summaryOf } from './serve.ts';

/** By default, with all of the files. */
export async function changesOf(
  git: GitReader,
  sides: Sides,
  { range = [0, COMMIT_FILES], only }: { range?: [number, number]; only?: string[] } = {},
): Promise<routes.Changes> {
  const { files, truncated } = await readChanges(git, sides, COMMIT_FILES, range, only);
  const [additions, deletions] = [sum(files, (file) => file.additions), sum(files, (file) => file.deletions)];
  const totals = { files: files.length, additions, deletions, truncated };
  return { base: sides[0], files: files.slice(...range), totals };
}

function pageIn(url: URL): Page {
  return new Page(url, { usual: 100 });
}

/** Nothing for the empty tree, or for the parent of a first commit. */
async function baseOf(git: GitReader, name: string): Promise<string | undefined> {
  if (name === EMPTY_TREE) return undefined;
  if (!name.endsWith('^')) return commitIdOf(git, name, 404);
  return (await commitOf(git, name.slice(0, -1), 404)).parents[0];
}

export const changeRoutes = [
  serve(routes.getCommit, async ({ ref }, { open, url }) => {
    const git = await open();
    const commit = await commitOf(git, ref, 404);
    return {
      ...commit,
      ...summaryOf(commit),
      signed: commit.signed !== undefined,
      ...(await changesOf(git, sidesOf(commit), pageIn(url))),
    };
  }),

  serve(routes.compare, async (given, { open, url }) => {
    const git = await open();
    const [base, head] = [await baseOf(git, given.base), await commitIdOf(git, given.head, 404)];
    const fork = base && !given.direct ? await mergeBaseOf(git, base, [head]) : undefined;
    const commits = await listCommits(git, head, { after: base }, [0, COMPARED_COMMITS]);
    return {
      head,
      ahead: await countCommits(git, head, base),
      behind: base ? await countCommits(git, base, head) : 0,
      commits: commits.map(summaryOf),
      ...(await changesOf(git, [fork ?? base ?? EMPTY_TREE, head], pageIn(url))),
    };
  }),
];
