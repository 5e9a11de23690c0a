/** All that follows once a pull request's commit is on its base. Every step is safe to repeat. */
import { rulesFor } from '../../../protocol/git/protection.ts';
import { NO_OBJECT, type Pusher } from '../../../protocol/git/refs.ts';
import { BRANCHES } from '../../git/log/ref-names.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changePull } from '../core/change.ts';
import { changeOf } from '../core/diff-base.ts';
import { listOpenPulls, PullExists } from '../core/open-pulls.ts';
import type { Pull } from '../core/pull.ts';
import { readPull } from '../core/record.ts';
import { headRefOf, mergedRef, pullHeadRef, reviewedRef, testMergeRef, updateTo } from '../core/refs.ts';
import type { MergeContext } from './context.ts';

export interface Landing {
  head: string;
  commit: string;
  by: Pusher;
  /** The branch that it landed on, and where that was before. By default as the record has them. */
  base?: Pull['base'];
}

export async function recordMerged(
  context: MergeContext,
  repository: RepositoryRecord,
  number: number,
  landing: Landing,
): Promise<void> {
  const { cell } = context;
  const found = await readPull(cell, repository, number);
  if (!found) return;
  const { head, commit, by, base = found.base } = landing;
  const branch = shortLivedBranchOf(repository, found);
  const others = branch
    ? (await listOpenPulls(cell, repository)).filter((pull) => pull.number !== number)
    : [];

  // The stack goes first. Whoever sees the merge may delete its branch, which closes what is still based on that.
  const remaining: Pull[] = [];
  for (const other of others) {
    const isChild = other.base.branch === branch && other.head.branch !== base.branch;
    remaining.push(isChild ? await retarget(cell, repository, other, { ...landing, base }) : other);
  }
  const pull = await changePull(cell, repository, number, (pull) => {
    if (pull.state === 'merged') return undefined;
    const merged: Partial<Pull> = { state: 'merged', merged: { by, commit }, closedAt: cell.clock.now() };
    return { by, pull: { ...pull, ...merged, head: { ...pull.head, sha: head }, base } };
  });

  const isNeeded = remaining.some((other) => other.base.branch === branch || other.head.branch === branch);
  const deletesBranch = Boolean(branch && pull.mergeOptions?.deleteBranch) && !isNeeded;
  await settleRefs(context, repository, pull, deletesBranch);
}

/** The default branch and protected ones go on after they have been merged somewhere, and nothing is stacked on them. */
function shortLivedBranchOf(repository: RepositoryRecord, { head: { branch } }: Pull): string | undefined {
  const lasts = branch === repository.defaultBranch || rulesFor(repository, BRANCHES + branch) !== undefined;
  return lasts ? undefined : branch;
}

/** A child whose head has a pull request against the new base already stays as it is. */
async function retarget(
  cell: Cell,
  repository: RepositoryRecord,
  child: Pull,
  { head, commit, base: { branch } }: Required<Landing>,
): Promise<Pull> {
  try {
    return await changePull(cell, repository, child.number, (pull) => {
      if (pull.state !== 'open' || pull.base.branch !== child.base.branch) return undefined;
      const landedParents = { branch, heads: [...(changeOf(pull).landed?.heads ?? []), head], as: commit };
      return { pull: { ...pull, base: { branch, sha: commit }, landedParents } };
    });
  } catch (error) {
    if (error instanceof PullExists) return child;
    throw error;
  }
}

/** A ref that is refused has been moved by somebody else: a branch with new commits, or the same work in another instance. */
async function settleRefs(
  { cell, store, signal }: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  deletesBranch: boolean,
): Promise<void> {
  const { number, head, merged, author } = pull;
  const { refs } = await store.readRefs(repository);
  const updates = [
    ...updateTo(refs, pullHeadRef(number), head.sha),
    ...updateTo(refs, testMergeRef(number)),
    ...updateTo(refs, reviewedRef(number)),
    ...updateTo(refs, mergedRef(number)),
    ...(deletesBranch ? [{ ref: headRefOf(pull), before: head.sha, after: NO_OBJECT }] : []),
  ];
  if (updates.length === 0) return;
  await store.push(repository, {
    id: randomId(cell.random, 26),
    pusher: merged?.by ?? author,
    allowance: 'reserved',
    updates,
    atomic: false,
    options: [],
    signal,
  });
}
