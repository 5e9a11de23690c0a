import { readdir, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { removeTree } from '../core/remove-tree.ts';
import type { Folders } from './folders.ts';

/**
 * Removes all of a job's folder except the workspace, which stays at its path since tools record that. The rest is
 * where secrets land: scripts with their expressions filled in, credentials for git, and logins in HOME.
 * Returns the workspace.
 */
export async function removeAllButWorkspace({ root, workspace }: Folders): Promise<string> {
  // If a step has made a link of any folder on the way, what lies beside the workspace is not ours to remove.
  if (!workspace.startsWith(`${root}/`) || (await realpath(workspace)) !== workspace)
    throw new Error(`it is no longer in ${root}`);
  for (let kept = workspace; kept !== root; kept = dirname(kept)) {
    const others = (await readdir(dirname(kept))).filter((name) => name !== basename(kept));
    await Promise.all(others.map((name) => removeTree(join(dirname(kept), name))));
  }
  return workspace;
}
