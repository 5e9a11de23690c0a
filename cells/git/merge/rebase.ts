/** `git rebase` without a working copy. As on GitHub, every commit is made anew, and empty ones are dropped. */
import { LIMITS } from '../../../protocol/core/limits.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import type { Identity } from '../../../protocol/git/commit-text.ts';
import type { Git } from '../disk/git.ts';
import { type ReadCommit, readCommits, writeCommits, writeStandIn } from './commits.ts';
import { type Change, foundationsOf } from './landed.ts';
import { mergeTree, type Unmergeable } from './trees.ts';

const refused = (refusal: string): Unmergeable => ({ refusal, conflicts: [] });

/** `mergedTree` is what a merge gives, which is what was reviewed and tested. A rebase that gives another is refused. */
export async function rebase(
  git: Git,
  change: Change & { committer: Identity },
  mergedTree: string,
): Promise<{ commit: string } | Unmergeable> {
  const { onto, committer } = change;
  const commits = await commitsToPick(git, change);
  if (commits.length > LIMITS.rebasedCommits)
    return refused(`it has more than ${LIMITS.rebasedCommits} commits to rebase: merge or squash it`);

  const timeLimit = AbortSignal.timeout(LIMITS.rebaseSeconds * SECOND_MS);
  const picked: (ReadCommit & { tree: string })[] = [];
  let tree = (await git.git(['rev-parse', `${onto}^{tree}`])).toString().trim();
  for (const commit of commits) {
    if (timeLimit.aborted)
      return refused(`it takes more than ${LIMITS.rebaseSeconds} seconds to rebase: merge or squash it`);
    const ours = await writeStandIn(git, tree, commit.parents);
    // A root commit has no base.
    const merged = await mergeTree(git, { ours, theirs: commit.id }, ['--allow-unrelated-histories']);
    if ('refusal' in merged)
      return { ...merged, refusal: `${merged.refusal} when ${commit.id.slice(0, 7)} is rebased` };
    if (merged.tree !== tree) picked.push({ ...commit, tree: merged.tree });
    tree = merged.tree;
  }
  if (tree !== mergedTree)
    return refused(
      'a rebase would give other files than a merge, as when a merge commit has changes of its own: merge or squash it',
    );
  if (picked.length === 0)
    return refused('its base has all its changes already, so there is nothing to rebase');

  const commit = await writeCommits(git, (add) =>
    picked.reduce((parent, commit) => add({ ...commit, parents: [parent], committer }), onto),
  );
  return { commit };
}

/** As git does, it leaves out merges, and commits whose patch the base has. */
async function commitsToPick(git: Git, change: Change): Promise<ReadCommit[]> {
  const [, ...landed] = await foundationsOf(git, change);
  return readCommits(git, [
    '--no-merges',
    '--cherry-pick',
    '--right-only',
    `--max-count=${LIMITS.rebasedCommits + 1}`,
    `${change.onto}...${change.head}`,
    ...landed.map((head) => `^${head}`),
  ]);
}
