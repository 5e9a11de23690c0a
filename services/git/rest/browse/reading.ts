/** What the dashboard shows of files, history and refs. */
import * as routes from '../../../../protocol/git/browse.ts';
import { notFound, unprocessable } from '../core/errors.ts';
import { refuseEmpty } from '../core/lookups.ts';
import { Page } from '../core/paging.ts';
import { readCommit, readCommits } from '../plumbing/commits.ts';
import { blame, listCommits } from '../plumbing/history.ts';
import { describeObjects } from '../plumbing/objects.ts';
import type { GitReader } from '../plumbing/reader.ts';
import { aliasOf, BRANCHES, resolve, splitAddress, TAGS } from '../plumbing/revisions.ts';
import {
  type Entry,
  findEntry,
  findReadme,
  listFolder,
  MODES,
  readText,
  submoduleUrl,
  targetOf,
} from '../plumbing/trees.ts';
import { FOLDER_ENTRIES } from '../routes/contents.ts';
import { serve, summaryOf } from './serve.ts';

async function locate(git: GitReader, at: string): Promise<routes.Location> {
  refuseEmpty(git);
  const { name, path } = splitAddress(git, at);
  const { id: sha, ref } =
    (await resolve(git, name)) ?? notFound(`There is no branch, tag or commit ${name}`);
  const alias = ref && aliasOf(git, ref);
  if (ref?.startsWith(BRANCHES))
    return { ref: { kind: 'branch', name: ref.slice(BRANCHES.length), alias }, sha, path };
  if (ref?.startsWith(TAGS)) return { ref: { kind: 'tag', name: ref.slice(TAGS.length), alias }, sha, path };
  return { ref: { kind: 'commit', name: sha }, sha, path };
}

async function entryAt(
  git: GitReader,
  { ref, sha, path }: routes.Location,
): Promise<{ tree: string; entry: Entry }> {
  const { tree } = await readCommit(git, sha);
  return { tree, entry: (await findEntry(git, tree, path)) ?? notFound(`${ref.name} has no ${path}`) };
}

type RawUrlOf = (path: string) => string;

async function textOf(git: GitReader, file: Entry): Promise<string | undefined> {
  return file.size > routes.TEXT_BYTES ? undefined : readText(git, file);
}

async function fileOf(git: GitReader, entry: Entry, rawUrlOf: RawUrlOf): Promise<routes.File> {
  const { path, size, mode } = entry;
  const text = await textOf(git, entry);
  return { kind: 'file', path, size, executable: mode === MODES.executable, rawUrl: rawUrlOf(path), text };
}

async function contentOf(
  git: GitReader,
  tree: string,
  entry: Entry,
  rawUrlOf: RawUrlOf,
): Promise<routes.Content> {
  const { kind, path, id } = entry;
  switch (kind) {
    case 'file':
      return fileOf(git, entry, rawUrlOf);
    case 'symlink':
      return { kind, target: await targetOf(git, entry) };
    case 'submodule':
      return { kind, sha: id, url: await submoduleUrl(git, tree, path) };
    case 'folder': {
      const readme = await findReadme(git, tree, path);
      return {
        kind,
        ...(await listFolder(git, entry, FOLDER_ENTRIES)),
        readme: readme && (await fileOf(git, readme, rawUrlOf)),
      };
    }
  }
}

export const readingRoutes = [
  serve(routes.browse, async ({ at }, { open, links }) => {
    const git = await open();
    const location = await locate(git, at);
    const { tree, entry } = await entryAt(git, location);
    const [last] = await listCommits(git, location.sha, { path: location.path }, [0, 1]);
    return {
      ...location,
      content: await contentOf(git, tree, entry, (path) => links.download('raw', location.sha, path)),
      lastCommit: last && summaryOf(last),
    };
  }),

  serve(routes.listHistory, async ({ at }, { open, url }) => {
    const [git, [start, end]] = [await open(), new Page(url).range];
    const location = await locate(git, at);
    const found = await listCommits(git, location.sha, { path: location.path }, [start, end + 1]);
    return {
      ...location,
      commits: found.slice(0, end - start).map(summaryOf),
      more: found.length > end - start,
    };
  }),

  serve(routes.getBlame, async ({ at }, { open }) => {
    const git = await open();
    const location = await locate(git, at);
    const { entry } = await entryAt(git, location);
    const text = entry.kind === 'file' ? await textOf(git, entry) : undefined;
    if (text === undefined)
      return unprocessable(`Blame is for a text file of at most ${routes.TEXT_BYTES} bytes`);
    const ranges = await blame(git, location.sha, location.path);
    const commits = await readCommits(git, [...new Set(ranges.map(({ sha }) => sha))]);
    return { ...location, text, ranges, commits: commits.map(summaryOf) };
  }),

  serve(routes.listRefs, async ({ kind, search }, { open, url }) => {
    const [git, prefix] = [await open(), kind === 'branches' ? BRANCHES : TAGS];
    const isDefault = (ref: string) => Number(ref === BRANCHES + git.defaultBranch);
    // Only their order is taken from the disk, which may be ahead of this request.
    const newestFirst = await git.lines([
      'for-each-ref',
      '--sort=-creatordate',
      '--format=%(refname)',
      prefix,
    ]);
    const all = newestFirst
      .filter((ref) => ref.slice(prefix.length).toLowerCase().includes(search.toLowerCase()))
      .sort((a, b) => isDefault(b) - isDefault(a))
      .map((ref) => ({ name: ref.slice(prefix.length), id: git.refs.get(ref) ?? '' }))
      .filter(({ id }) => id !== '');
    const refs = new Page(url).of(all);
    const targets = await describeObjects(
      git,
      refs.map(({ id }) => id),
      'commit',
    );
    const commits = await readCommits(
      git,
      targets.flatMap((target) => target?.id ?? []),
    );
    const summaries = new Map<string | undefined, routes.CommitSummary>(
      commits.map((each) => [each.id, summaryOf(each)]),
    );
    return {
      refs: refs.map(({ name }, n) => ({
        name,
        alias: aliasOf(git, prefix + name),
        commit: summaries.get(targets[n]?.id),
      })),
      total: all.length,
    };
  }),
];
