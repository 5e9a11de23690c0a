/** History, a commit with its files, and the comparison of two. */
import * as z from 'zod';
import { mergeBaseOf } from '../../../../cells/git/merge/ancestry.ts';
import { sum } from '../../../../protocol/core/numbers.ts';
import { notFound } from '../core/errors.ts';
import { LoosePath, omissible, Time } from '../core/input.ts';
import { commitIdOf, commitOf, refuseEmpty } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { asMedia, json, type Reply } from '../core/replies.ts';
import { BESIDE_PAGES, type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { readCommits } from '../plumbing/commits.ts';
import { readChanges, readDiff, readPatch, readPatches, type Sides, sidesOf } from '../plumbing/diffs.ts';
import { countCommits, listCommits } from '../plumbing/history.ts';
import { commitObject, diffEntry } from '../shapes/commits.ts';

/** GitHub's limits. */
const FILES_AT_ONCE = 300;
export const COMMIT_FILES = 3000;
export const COMPARED_COMMITS = 250;

const Who = omissible(
  z
    .string()
    .max(300)
    .regex(/^\P{Cc}*$/u, 'it cannot hold a control character'),
);

const History = z.object({
  sha: omissible(z.string()),
  path: omissible(LoosePath),
  author: Who,
  committer: Who,
  since: omissible(Time),
  until: omissible(Time),
});

const OneCommit = z.object({ ref: z.string() });
const TwoCommits = z.object({ basehead: z.string() });

function statusOf(ahead: number, behind: number): string {
  if (ahead > 0) return behind > 0 ? 'diverged' : 'ahead';
  return behind > 0 ? 'behind' : 'identical';
}

async function showCommit(
  { ref }: { ref: string },
  { open, links, url, media }: RepositoryCall,
): Promise<Reply> {
  const git = await open();
  refuseEmpty(git);
  const commit = await commitOf(git, ref, 422);
  const sides = sidesOf(commit);
  if (media === 'sha') return asMedia(media, commit.id, { etag: `"${commit.id}"` });
  if (media === 'diff') return asMedia(media, await readDiff(git, sides));
  if (media === 'patch') return asMedia(media, await readPatch(git, commit.id));

  const page = new Page(url, { usual: FILES_AT_ONCE, most: FILES_AT_ONCE });
  const { files } = await readChanges(git, sides, COMMIT_FILES, page.range);
  const [additions, deletions] = [sum(files, (file) => file.additions), sum(files, (file) => file.deletions)];
  const details = {
    stats: { additions, deletions, total: additions + deletions },
    files: page.of(files).map((file) => diffEntry(links, sides, file)),
  };
  return page.reply({ ...commitObject(links, commit), ...details }, files.length);
}

async function compare(
  { basehead }: { basehead: string },
  { open, links, url, media, repository }: RepositoryCall,
): Promise<Reply> {
  const git = await open();
  // Either side may begin with `OWNER:` or `OWNER:NAME:`. There are no forks, so only this repository's will do.
  const own = [`${repository.tenant}:${repository.name}:`, `${repository.tenant}:`];
  const names = basehead
    .split('...')
    .map((name) => name.slice(own.find((each) => name.startsWith(each))?.length));
  if (names.length > 2) notFound();
  const [baseName = '', headName = ''] = names.length === 1 ? ['HEAD', ...names] : names;
  const [base, head] = [await commitIdOf(git, baseName, 404), await commitIdOf(git, headName, 404)];
  const fork =
    (await mergeBaseOf(git, base, [head])) ??
    notFound(`No common ancestor between ${baseName} and ${headName}.`);
  const sides: Sides = [fork, head];
  if (media === 'diff') return asMedia(media, await readDiff(git, sides));
  if (media === 'patch') return asMedia(media, await readPatches(git, [head, `^${base}`]));

  const [ahead, behind] = [await countCommits(git, head, base), await countCommits(git, base, head)];
  const page = new Page(url, { usual: COMPARED_COMMITS, most: COMPARED_COMMITS });
  // Pages begin with the oldest commit. An answer without pages has the newest ones.
  const [start, end] = page.isAskedFor ? page.range : [ahead - COMPARED_COMMITS, ahead];
  const commits = await listCommits(git, head, { after: base }, [Math.max(0, ahead - end), ahead - start]);
  const changes = page.range[0] === 0 ? await readChanges(git, sides, FILES_AT_ONCE) : undefined;
  const [base_commit, merge_base_commit] = (await readCommits(git, [base, fork])).map((each) =>
    commitObject(links, each),
  );
  const html_url = links.web('compare', basehead);
  const comparison = {
    url: links.api('compare', basehead),
    html_url,
    permalink_url: links.web('compare', `${base}...${head}`),
    diff_url: `${html_url}.diff`,
    patch_url: `${html_url}.patch`,
    base_commit,
    merge_base_commit,
    status: statusOf(ahead, behind),
    ahead_by: ahead,
    behind_by: behind,
    total_commits: ahead,
    commits: commits.reverse().map((commit) => commitObject(links, commit)),
    files: changes?.files.map((file) => diffEntry(links, sides, file)),
  };
  return page.isAskedFor ? page.reply(comparison, ahead) : json(comparison);
}

export const commitRoutes = [
  repositoryRoute(
    'GET /commits',
    { ...reads('contents'), input: History },
    async ({ sha = 'HEAD', ...filter }, { open, links, url }) => {
      const [git, page] = [await open(), new Page(url)];
      refuseEmpty(git);
      const [head, [start, end]] = [await commitIdOf(git, sha, 404), page.range];
      const found = await listCommits(git, head, filter, [start, end + 1]);
      const more = found.length > end - start;
      // To count what passes a filter, git would have to look into every commit.
      const isCounted = more && Object.values(filter).every((value) => value === undefined);
      const commits = found.slice(0, end - start).map((commit) => commitObject(links, commit));
      return page.reply(commits, isCounted ? await countCommits(git, head) : { more });
    },
  ),

  repositoryRoute('GET /commits/:ref+', { ...reads('contents'), input: OneCommit }, showCommit),
  repositoryRoute('GET /compare/:basehead+', { ...reads('contents'), input: TwoCommits }, compare),

  ...(['diff', 'patch'] as const).flatMap((media) => [
    repositoryRoute(`GET /commit/:ref.${media}`, { ...BESIDE_PAGES, input: OneCommit }, (input, call) =>
      showCommit(input, { ...call, media }),
    ),
    repositoryRoute(
      `GET /compare/:basehead(.*).${media}`,
      { ...BESIDE_PAGES, input: TwoCommits },
      (input, call) => compare(input, { ...call, media }),
    ),
  ]),
];
