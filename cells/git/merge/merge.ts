/** Makes the commits that land a change. `git` must be a copy of `GitStore.write`, since they are new objects. */
import { zip } from 'es-toolkit';
import pMap from 'p-map';
import type { Identity } from '../../../protocol/git/commit-text.ts';
import type { MergeMethod } from '../../../protocol/pulls/merging.ts';
import type { Git } from '../disk/git.ts';
import { writeCommits } from './commits.ts';
import { type Change, sidesOf } from './landed.ts';
import { rebase } from './rebase.ts';
import { type MergedTree, mergeTree, mergeTrees, type Unmergeable } from './trees.ts';

export type Merged = { commit: string } | Unmergeable;

/** A rebase keeps each commit's own message and author. */
export interface MergeRequest extends Change {
  method: MergeMethod;
  message: string;
  author: Identity;
  committer: Identity;
}

/** The commit is always a new one that descends from `onto`. Every method gives the same tree, or is refused. */
export async function mergeCommits(git: Git, request: MergeRequest): Promise<Merged> {
  const { method, onto, head, message, author, committer } = request;
  const merged = await mergedTreeOf(git, request);
  if ('refusal' in merged) return merged;
  const { tree } = merged;
  if (method === 'rebase') {
    const rebased = await rebase(git, request, tree);
    return 'commit' in rebased ? rebased : { ...rebased, isOfRebase: true };
  }
  const parents = method === 'merge' ? [onto, head] : [onto];
  return { commit: await writeCommits(git, (add) => add({ tree, parents, message, author, committer })) };
}

/** The other way round: a commit on the head that takes in `onto`. */
export async function mergeIntoHead(git: Git, request: Omit<MergeRequest, 'method'>): Promise<Merged> {
  const merged = await mergedTreeOf(git, request);
  if ('refusal' in merged) return merged;
  const parents = [request.head, request.onto];
  return { commit: await writeCommits(git, (add) => add({ ...request, ...merged, parents })) };
}

async function mergedTreeOf(git: Git, change: Change): Promise<MergedTree> {
  return mergeTree(git, await sidesOf(git, change));
}

/** A merge commit of each change, in their order. A hundred take as many processes as one. */
export async function testMerges(git: Git, changes: Change[], committer: Identity): Promise<Merged[]> {
  if (changes.length === 0) return [];
  const trees = await mergeTrees(
    git,
    await pMap(changes, (change) => sidesOf(git, change), { concurrency: 1 }),
  );
  return writeCommits(git, (add) =>
    zip(changes, trees).map(([{ onto, head }, merged]) => {
      if ('refusal' in merged) return merged;
      const message = `Merge ${head} into ${onto}\n`;
      return { commit: add({ ...merged, parents: [onto, head], message, author: committer, committer }) };
    }),
  );
}
