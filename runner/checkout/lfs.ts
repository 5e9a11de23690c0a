// Git LFS. Objects that the snapshot carries are put in place first, so that git-lfs asks the host only for the rest.
import { link, mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../protocol/core/errors.ts';
import { hasCode } from '../core/failure.ts';
import type { Git } from '../git/git.ts';
import type { Snapshot } from '../git/snapshot.ts';

export async function linkLfsObjects(snapshot: Snapshot | undefined, gitDir: string): Promise<void> {
  if (!snapshot?.lfsObjects) return;
  for (const oid of await readdir(snapshot.lfsObjects)) {
    const folder = join(gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4));
    await mkdir(folder, { recursive: true });
    await link(join(snapshot.lfsObjects, oid), join(folder, oid)).catch((error: unknown) => {
      if (!hasCode(error, 'EEXIST')) throw error;
    });
  }
}

/**
 * Turns LFS on in a repository, and says whether it did. GitHub's machines all have git-lfs, so on one that lacks
 * it, only a commit that needs it fails.
 */
export async function installLfs(git: Git, commit: string): Promise<boolean> {
  try {
    await git(['lfs', 'install', '--local']);
    return true;
  } catch (error) {
    if (!messageOf(error).includes("'lfs' is not a git command")) throw error;
    const search = ['grep', '-l', '-F', 'filter=lfs', commit, '--', ':(glob)**/.gitattributes'];
    if ((await git(search).catch(() => '')) === '') return false;
    throw new Error('the commit has Git LFS files, and git-lfs is not installed on this runner');
  }
}

export async function downloadLfsObjects(git: Git, command: string[], snapshot?: Snapshot): Promise<void> {
  await git(['lfs', ...command]).catch((cause: unknown) => {
    if (!snapshot) throw cause;
    const advice = 'Run "git lfs fetch" where the snapshot is made';
    throw new Error(`the snapshot lacks some Git LFS objects. ${advice}. ${messageOf(cause)}`, { cause });
  });
}
