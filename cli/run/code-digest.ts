import { hash } from 'node:crypto';
import type { Selection } from './selection.ts';

/** Changes with any file of the tested commit but the workflows, whose edits are judged job by job. */
export async function codeDigest({ commit, event }: Selection): Promise<string> {
  const entries = (await commit.git(['ls-tree', '-r', '-z', event.sha])).split('\0');
  return hash('sha256', entries.filter((entry) => !entry.includes('\t.github/workflows/')).join('\0'));
}
