/** What a snapshot's pack holds besides the repository itself, by the refs that lead to it. */

/** A tree of Git LFS objects, each a blob that is named by its SHA-256. */
export const LFS_REF = 'refs/lfs/objects';

/** A submodule's commit is the HEAD of a git namespace of the same name, so that it can be cloned alone. */
export function submoduleRef(commit: string, ref = 'HEAD'): string {
  return `refs/namespaces/${commit}/${ref}`;
}
