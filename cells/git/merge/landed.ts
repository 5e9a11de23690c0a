/**
 * A squash or a rebase lands a branch's changes without its commits. Git does not know that, and would take those
 * commits for changes of any branch that was built on them. This tells it.
 */
import type { Git } from '../disk/git.ts';
import { contains, mergeBaseOf } from './ancestry.ts';
import { writeStandIn } from './commits.ts';
import type { Sides } from './trees.ts';

/** Whatever contains the commit `as` has the changes of `heads`. */
interface Landed {
  heads: string[];
  as: string;
}

/** A head, and the commit that it is to be merged into. */
export interface Change {
  onto: string;
  head: string;
  landed?: Landed;
}

/** The commits whose history is not the change's own. */
export async function foundationsOf(git: Git, { onto, landed }: Change): Promise<string[]> {
  // A base that has been rewound no longer has those changes.
  return landed && (await contains(git, onto, landed.as)) ? [onto, ...landed.heads] : [onto];
}

/** A head that has taken in the landed commit has a later base than any of those heads. */
async function candidatesOf(git: Git, change: Change): Promise<string[]> {
  const { onto, head, landed } = change;
  return landed && (await contains(git, head, landed.as)) ? [onto] : foundationsOf(git, change);
}

/** Where the change's own work begins. Nothing if it has no history in common with `onto`. */
export async function forkPointOf(git: Git, change: Change): Promise<string | undefined> {
  return mergeBaseOf(git, change.head, await candidatesOf(git, change));
}

/** Ours is `onto`, as it would be had the landed heads been merged into it. */
export async function sidesOf(git: Git, change: Change): Promise<Sides> {
  const parents = await candidatesOf(git, change);
  const ours = parents.length === 1 ? change.onto : await writeStandIn(git, change.onto, parents);
  return { ours, theirs: change.head };
}
