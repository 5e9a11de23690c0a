/** Three-way merges without a working copy, by `git merge-tree`. */
import pMap from 'p-map';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { EMPTY_TREE } from '../../../protocol/git/refs.ts';
import { type Git, GitFailed, GitTimedOut } from '../disk/git.ts';

/** Why there is no merge. It need not be a conflict, and a conflict between folders need not name a file. */
export interface Unmergeable {
  /** A clause, such as "it conflicts in a.ts". */
  refusal: string;
  conflicts: string[];
  /** A merge or a squash would succeed. */
  isOfRebase?: true;
}

export type MergedTree = { tree: string } | Unmergeable;

export interface Sides {
  ours: string;
  theirs: string;
}

/** More would only fill a pull request's record. */
const MOST_CONFLICTS = 100;
const NAMED_CONFLICTS = 5;

/** Some versions of git take a bare repository's attributes from its `HEAD`, where they would choose how files merge. */
const MERGE = ['-c', `attr.tree=${EMPTY_TREE}`, 'merge-tree', '--stdin', '--name-only', '--no-messages'];

/** In the order of `pairs`, by one process. */
export async function mergeTrees(git: Git, pairs: Sides[], options: string[] = []): Promise<MergedTree[]> {
  if (pairs.length === 0) return [];
  try {
    const input = pairs.map(({ ours, theirs }) => `${ours} ${theirs}\n`).join('');
    const output = await git.git([...MERGE, ...options], {
      input,
      timeoutMs: LIMITS.mergeSeconds * SECOND_MS,
    });
    return output.toString().split('\0\0').slice(0, -1).map(resultIn);
  } catch (error) {
    const refusal = refusalFor(error);
    if (pairs.length === 1) return [{ refusal, conflicts: [] }];
    // Git gave up at one pair, and does not say at which. Halving would wait for a slow one at each step.
    return pMap(pairs, (pair) => mergeTree(git, pair, options), { concurrency: 1 });
  }
}

export async function mergeTree(git: Git, sides: Sides, options?: string[]): Promise<MergedTree> {
  const [merged] = await mergeTrees(git, [sides], options);
  if (!merged) throw new Error(`git gave no result for a merge of ${sides.theirs} into ${sides.ours}`);
  return merged;
}

/** Throws an error that is not the commits' fault. */
function refusalFor(error: unknown): string {
  if (error instanceof GitTimedOut) return `git takes more than ${LIMITS.mergeSeconds} seconds to merge it`;
  const said = error instanceof GitFailed ? error.stderr : '';
  if (said.includes('unrelated histories')) return 'it has no history in common with its base';
  if (/^BUG: |Assertion .* failed/m.test(said)) return 'git cannot merge it with its base';
  throw error;
}

function resultIn(record: string): MergedTree {
  const [isClean, tree = '', ...paths] = record.split('\0');
  if (isClean === '1') return { tree };
  // A file that a folder has displaced is listed with its side's commit after its name.
  const files = [...new Set(paths.map((path) => path.replace(/~[0-9a-f]{40}$/, '')))];
  const others = files.length - NAMED_CONFLICTS;
  const named = files.slice(0, NAMED_CONFLICTS).join(', ') + (others > 0 ? ` and ${others} more` : '');
  return {
    refusal: `it conflicts in ${named || 'a renamed folder'}`,
    conflicts: files.slice(0, MOST_CONFLICTS),
  };
}
