/** What a push or a pull request of the working tree would bring: its files and its commits. */
import { BadInput } from '../core/bad-input.ts';
import { type Git, orNothing } from '../repository/git.ts';
import type { Repository } from '../repository/repository.ts';

export interface Person {
  name: string;
  email: string;
}

export interface LoggedCommit {
  sha: string;
  tree: string;
  parents: string[];
  message: string;
  /** The committer's, in ISO 8601. */
  time: string;
  author: Person;
  committer: Person;
}

export interface Change {
  /** The commit that it moves on from. Nothing for a first commit. */
  base: string | undefined;
  files: string[];
  head: LoggedCommit;
  /** The oldest first. Of a long list, the newest. */
  commits: LoggedCommit[];
}

export interface Size {
  commits: number;
  additions: number;
  deletions: number;
}

/** Both keep a payload well inside a request. */
const LISTED_COMMITS = 250;
const MESSAGE_CHARACTERS = 8000;

/** What `--base` names. */
export interface NamedBase {
  revision: string;
  sha: string;
  /** Its name, if it is a branch. */
  branch: string | undefined;
}

export async function readBase(git: Git, revision: string): Promise<NamedBase> {
  const verify = (...args: string[]): Promise<string | undefined> =>
    orNothing(git(['rev-parse', '--verify', ...args]));
  const [sha, ref] = await Promise.all([
    verify('--end-of-options', `${revision}^{commit}`),
    revision === 'HEAD' ? undefined : verify('--symbolic-full-name', '--end-of-options', revision),
  ]);
  if (!sha) throw new BadInput(`--base: the repository has no branch, tag or commit "${revision}"`);
  return { revision, sha, branch: ref?.match(/^refs\/(?:heads|remotes\/[^/]+)\/(.+)/)?.[1] };
}

/** A remote's copies of the branch. There is none before its first push, although it may track another branch. */
export function pushedCopies({ upstream, branches }: Repository, ref: string): string[] {
  const name = ref.replace(/^refs\/heads\//, '');
  const copies = [upstream ?? '', `refs/remotes/origin/${name}`];
  return copies.filter((copy) => branches.has(copy) && copy.replace(/^refs\/remotes\/[^/]+\//, '') === name);
}

/**
 * The merge base with what the user named, or else with the first of the revisions that lacks `sha`.
 * If they all have it, its last commit stands for the change.
 */
export async function findBase(
  git: Git,
  sha: string,
  { branches }: Repository,
  among: NamedBase | string[],
): Promise<string | undefined> {
  if (!Array.isArray(among)) {
    const common = await mergeBase(git, among.sha, sha);
    if (common) return common;
    throw new BadInput(
      `--base: the working tree has no history in common with "${among.revision}". In a shallow clone, run "git fetch --unshallow"`,
    );
  }
  const tips = among.flatMap((revision) =>
    revision.startsWith('refs/') ? (branches.get(revision) ?? []) : revision,
  );
  for (const tip of new Set(tips)) {
    const common = tip === sha ? sha : await mergeBase(git, tip, sha);
    if (common !== undefined && common !== sha) return common;
  }
  return orNothing(git(['rev-parse', '--verify', `${sha}^`]));
}

export async function changeSince(git: Git, base: string | undefined, sha: string): Promise<Change> {
  const listing = ['-r', '-z', '--name-only'];
  const [listed, commits] = await Promise.all([
    git(base ? ['diff-tree', ...listing, base, sha] : ['ls-tree', ...listing, sha]),
    log(git, [`--max-count=${LISTED_COMMITS}`, base ? `${base}..${sha}` : sha]),
  ]);
  const head = commits[0] ?? (await logCommit(git, sha));
  return { base, files: listed.split('\0').filter(Boolean), head, commits: commits.toReversed() };
}

export async function logCommit(git: Git, sha: string): Promise<LoggedCommit> {
  const [commit] = await log(git, ['--max-count=1', sha]);
  if (!commit) throw new BadInput(`git cannot read the commit ${sha}`);
  return commit;
}

/** Apart from the rest, since it reads every changed file and only a pull request has these numbers. */
export async function sizeOf(git: Git, { base, head }: Change): Promise<Size> {
  const [commits, lines] = await Promise.all([
    git(['rev-list', '--count', base ? `${base}..${head.sha}` : head.sha]),
    git(['diff-tree', '-r', '--root', '--find-renames', '--shortstat', ...(base ? [base] : []), head.sha]),
  ]);
  const counted = (what: RegExp): number => Number(what.exec(lines)?.[1] ?? 0);
  return { commits: Number(commits), additions: counted(/(\d+) insert/), deletions: counted(/(\d+) delet/) };
}

function mergeBase(git: Git, revision: string, sha: string): Promise<string | undefined> {
  return orNothing(git(['merge-base', '--end-of-options', revision, sha]));
}

/** The newest first. */
async function log(git: Git, range: string[]): Promise<LoggedCommit[]> {
  const format = [
    '-z',
    '--no-show-signature',
    '--encoding=UTF-8',
    '--format=%H%n%T%n%P%n%cI%n%an%n%ae%n%cn%n%ce%n%B',
  ];
  const records = (await git(['log', '--topo-order', ...format, ...range, '--'])).split('\0').filter(Boolean);
  return records.map((record) => {
    const [sha = '', tree = '', parents = '', time = '', ...rest] = record.split('\n');
    const person = (at: number): Person => ({ name: rest[at] ?? '', email: rest[at + 1] ?? '' });
    const message = rest.slice(4).join('\n').trim().slice(0, MESSAGE_CHARACTERS).toWellFormed();
    return {
      sha,
      tree,
      parents: parents.match(/\w+/g) ?? [],
      time,
      message,
      author: person(0),
      committer: person(2),
    };
  });
}
