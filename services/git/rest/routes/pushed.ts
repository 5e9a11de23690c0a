/** What a push did to one ref, for the payloads that the cell's functions make. */
import { refsBefore } from '../../../../cells/git/history.ts';
import { contains } from '../../../../cells/git/merge/ancestry.ts';
import { timestamp } from '../../../../protocol/core/time.ts';
import type { Identity } from '../../../../protocol/git/commit-text.ts';
import {
  isBranch,
  type PushedCommit,
  type PushedCommits,
  PushedQuery,
} from '../../../../protocol/git/events.ts';
import { NO_OBJECT, type RefUpdate } from '../../../../protocol/git/refs.ts';
import { notFound } from '../core/errors.ts';
import { json } from '../core/replies.ts';
import { reads, repositoryRoute } from '../core/route.ts';
import { type Commit, readCommit, readCommits } from '../plumbing/commits.ts';
import { describeObject } from '../plumbing/objects.ts';
import type { GitReader } from '../plumbing/reader.ts';

/** As on GitHub. The newest are kept. */
const MOST_COMMITS = 2048;
/** For the paths of all commits together. Past this, the older commits list none. */
const PATHS_BYTES = 8 << 20;

type Paths = Record<'added' | 'removed' | 'modified', string[]>;
/** Each branch but the one that was pushed, with its commit before the push. */
type Branches = [ref: string, id: string][];

interface Pushed {
  forced: boolean;
  /** Newest first. */
  commits: Commit[];
  head: Commit | undefined;
  distinct: Set<string>;
}

export const pushedRoute = repositoryRoute(
  'GET /waggle/pushed',
  { ...reads('contents'), input: PushedQuery },
  async ({ sequence, push, files, ...update }, { context, caller, repository, open }) => {
    // It trusts its query, and reads the ref log back as far as that says.
    if (!caller?.automation || caller.pusher.kind === 'job') notFound();
    const git = await open();
    const earlier = await refsBefore(context.cell, repository, { sequence, push }, git);
    const others = [...earlier].filter(([ref]) => isBranch(ref) && ref !== update.ref);
    const { forced, commits, head, distinct } = await (isBranch(update.ref)
      ? toBranch(git, update, others)
      : toTag(git, update));
    const paths = files && head ? await pathsOf(git, commits.length > 0 ? commits : [head]) : undefined;
    const shaped = (commit: Commit): PushedCommit => ({
      id: commit.id,
      tree_id: commit.tree,
      distinct: distinct.has(commit.id),
      message: commit.message,
      timestamp: timestamp(commit.committer.at),
      author: personOf(commit.author),
      committer: personOf(commit.committer),
      ...paths?.get(commit.id),
    });
    const sameCommit = others.filter(([, id]) => id === head?.id).map(([ref]) => ref);
    return json({
      forced,
      baseRef:
        sameCommit.find((ref) => ref === `refs/heads/${repository.defaultBranch}`) ?? sameCommit[0] ?? null,
      commits: commits.map(shaped).reverse(),
      head: head ? shaped(head) : null,
    } satisfies PushedCommits);
  },
);

function personOf({ name, email }: Identity): PushedCommit['author'] {
  return { name, email: email || null };
}

/** A new branch brings the commits that no other had. An existing one brings all that it lacked. */
async function toBranch(git: GitReader, { before, after }: RefUpdate, others: Branches): Promise<Pushed> {
  const listWithout = (ids: string[]) =>
    git.lines(
      ['rev-list', '--stdin', '--date-order', `--max-count=${MOST_COMMITS}`],
      `${[after, ...ids.map((id) => `^${id}`)].join('\n')}\n`,
    );
  const [isNew, elsewhere] = [before === NO_OBJECT, others.map(([, id]) => id)];
  const [brought, unseen] = await Promise.all([
    listWithout(isNew ? elsewhere : [before]),
    isNew || elsewhere.length === 0 ? undefined : listWithout([before, ...elsewhere]),
  ]);
  const commits = await readCommits(git, brought);
  const isAhead =
    isNew || commits.some(({ parents }) => parents.includes(before)) || (await contains(git, after, before));
  return {
    forced: !isAhead,
    commits,
    head: commits[0] ?? (await readCommit(git, after)),
    distinct: new Set(unseen ?? brought),
  };
}

async function toTag(git: GitReader, { before, after }: RefUpdate): Promise<Pushed> {
  const tagged = await describeObject(git, after, 'commit');
  const head = tagged && (await readCommit(git, tagged.id));
  return { forced: before !== NO_OBJECT, commits: [], head, distinct: new Set(tagged && [tagged.id]) };
}

/** A merge is compared with its first parent, and a rename counts as a removal and an addition. */
async function pathsOf(git: GitReader, commits: Commit[]): Promise<Map<string, Paths>> {
  const pairs = commits.map(({ id, parents }) => `${[id, ...parents.slice(0, 1)].join(' ')}\n`).join('');
  const command = ['diff-tree', '--stdin', '--root', '-r', '-z', '--no-renames', '--name-status'];
  const { bytes } = await git.readStart(command, PATHS_BYTES, pairs);
  const found = new Map(
    commits.map(({ id }): [string, Paths] => [id, { added: [], removed: [], modified: [] }]),
  );
  let paths: Paths | undefined;
  for (const [, commit, status, path = ''] of bytes
    .toString()
    .matchAll(/([0-9a-f]{40})\0|([A-Z])\0([^\0]+)\0/gy)) {
    if (commit) paths = found.get(commit);
    else paths?.[status === 'A' ? 'added' : status === 'D' ? 'removed' : 'modified'].push(path);
  }
  return found;
}
