/** Which commit a run tests: the working tree, its merge with a pull request's base, or a tag. */
import { BadInput } from '../core/bad-input.ts';
import { type Git, GitFailed, orNothing } from '../repository/git.ts';
import { shortRef } from '../repository/repository.ts';
import { type Commit, readCommit, writeCommit } from './commits.ts';
import type { WorkingCommit } from './working-tree.ts';

export interface EventCommits {
  /** `github.sha`, which a checkout gives by default. */
  tested: Commit;
  /** What was pushed, tagged or proposed. */
  head: Commit;
  /** The tip of a pull request's base branch. */
  base?: Commit;
  /** Of `head` into `base`. */
  merge?: Commit;
  /** For the user, if `tested` is not their working tree. */
  note?: string;
}

interface Occasion {
  event: string;
  actor: string;
  /** The ref that the user's payload names, if it names one. */
  ref: string | undefined;
  /** What a pull request is to be merged into. */
  base: Branch;
  defaultBranch: Branch;
}

interface Branch {
  name: string;
  /** Where its tip may be, in order of preference. */
  revisions: string[];
}

/** GitHub knows a branch as it is on `origin`, so that copy comes before the user's own. */
export function branchNamed(name: string, sha?: string): Branch {
  return { name, revisions: [...(sha ? [sha] : []), `refs/remotes/origin/${name}`, `refs/heads/${name}`] };
}

export function isProposal(event: string): boolean {
  return event.startsWith('pull_request') || event === 'merge_group';
}

export async function eventCommits(working: WorkingCommit, occasion: Occasion): Promise<EventCommits> {
  const { git, sha, message } = working;
  const head = { sha, message };
  if (isProposal(occasion.event)) return proposalCommits(git, head, occasion);

  // A tag that does not exist yet is one that the user is about to make, of the working tree.
  const { ref } = occasion;
  const tagged = ref?.startsWith('refs/tags/') ? await readCommit(git, ref) : undefined;
  if (!ref || !tagged || tagged.sha === sha) return { tested: head, head };
  const note = `Testing the tag ${shortRef(ref)} (${abbreviated(tagged)}), with the working tree's workflows.`;
  return { tested: tagged, head: tagged, note };
}

async function proposalCommits(git: Git, head: Commit, occasion: Occasion): Promise<EventCommits> {
  const { event, actor } = occasion;
  const found = await findBase(git, head, occasion.base);
  if (!found) return { tested: head, head };

  const { base, name, diverged } = found;
  const { tree, conflicts } = diverged
    ? await mergeTrees(git, base, head)
    : { tree: `${head.sha}^{tree}`, conflicts: undefined };
  const message = `Merge ${head.sha} into ${base.sha}`;
  const merge = conflicts
    ? undefined
    : await writeCommit(git, { tree, parents: [base.sha, head.sha], message, actor });
  const shown = `${name} (${abbreviated(base)})`;
  // This event runs the default branch's code, so it is the only one that GitHub raises in spite of a conflict.
  if (event === 'pull_request_target') {
    const trusted = (await findBase(git, head, occasion.defaultBranch)) ?? found;
    const note = `Testing ${trusted.name} (${abbreviated(trusted.base)}), with the working tree's workflows.`;
    return { tested: trusted.base, head, base, merge, note };
  }
  if (merge) return { tested: merge, head, base, merge, note: `Testing the merge into ${shown}.` };
  throw new BadInput(
    [
      `the working tree conflicts with ${shown}, so GitHub would start no ${event} run. Merge or rebase, and resolve:`,
      ...(conflicts ?? []).map((file) => `  ${file}`),
    ].join('\n'),
  );
}

/** A base that has the head already leaves nothing to propose. The last commit then stands for the change. */
async function findBase(
  git: Git,
  head: Commit,
  { name, revisions }: Branch,
): Promise<{ base: Commit; name: string; diverged: boolean } | undefined> {
  for (const revision of revisions) {
    const base = await readCommit(git, revision);
    if (!base) continue;
    const common = await orNothing(git(['merge-base', base.sha, head.sha]));
    if (!common) {
      throw new BadInput(
        `the working tree has no history in common with ${name}, so they cannot be merged. In a shallow clone, run "git fetch --unshallow"`,
      );
    }
    if (common !== head.sha)
      return { base, name: revision.replace(/^refs\/(heads|remotes)\//, ''), diverged: common !== base.sha };
  }
  const parent = await readCommit(git, `${head.sha}^`);
  return parent && { base: parent, name: 'the commit before', diverged: false };
}

async function mergeTrees(
  git: Git,
  base: Commit,
  head: Commit,
): Promise<{ tree: string; conflicts?: string[] }> {
  try {
    const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', base.sha, head.sha];
    return { tree: (await git(args)).replace(/\0.*/s, '') };
  } catch (error) {
    if (!(error instanceof GitFailed)) throw error;
    if (error.message.includes('usage: git merge-tree'))
      throw new BadInput(
        'merging with a base that has moved on takes git 2.38 or later. Upgrade git, or rebase',
      );
    const [tree, ...conflicts] = error.stdout.split('\0').filter(Boolean);
    if (!tree) throw error;
    return { tree, conflicts };
  }
}

function abbreviated({ sha }: Commit): string {
  return sha.slice(0, 7);
}
