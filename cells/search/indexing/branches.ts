/** Which branches of a repository the index should have, and at which commits. Pure. */
import type { HostedRepository } from '../../../protocol/git/repositories.ts';
import type { RefMap } from '../../git/log/ref-map.ts';
import type { Head } from '../places/places.ts';

export interface BranchState {
  branch: string;
  /** Absent if Git has no such branch, or if the repository no longer names it. */
  commit?: string;
  head?: Head;
}

export function searchedBranches({ defaultBranch, searchBranches = [] }: HostedRepository): string[] {
  return [...new Set([defaultBranch, ...searchBranches])];
}

/** Those that are to be searched, and then any others among the repository's `heads`. */
export function compareBranches(repository: HostedRepository, refs: RefMap, heads: Head[]): BranchState[] {
  const searched = searchedBranches(repository);
  return [...new Set([...searched, ...heads.map(({ branch }) => branch)])].map((branch) => ({
    branch,
    commit: searched.includes(branch) ? refs.get(`refs/heads/${branch}`) : undefined,
    head: heads.find((head) => head.branch === branch),
  }));
}

export function isBehind({ commit, head }: BranchState): boolean {
  return commit !== head?.sha;
}
