/** Keeps the files of `--secret-file` out of the snapshot. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../git.ts';

/**
 * Removes from the index every path that opens one of `files`, and returns those paths. Files are compared by
 * device and inode, which no spelling of a path changes, and which a link shares with its target.
 */
export async function unstageSecretFiles(git: Git, top: string, files: string[]): Promise<string[]> {
  const secret = new Set(files.flatMap((file) => identityOf(file) ?? []));
  if (secret.size === 0) return [];
  const staged = (await git(['ls-files', '-z'])).split('\0');
  const found = staged.filter((path) => secret.has(identityOf(join(top, path)) ?? ''));
  if (found.length > 0) await git(['update-index', '--force-remove', '--', ...found]);
  return found;
}

function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    // A link that leads nowhere, or a file that a sparse checkout omits.
    return undefined;
  }
}
