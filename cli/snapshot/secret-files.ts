/** Keeps the files of `--secret-file` out of the snapshot. */
import { type BigIntStats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BadInput } from '../core/bad-input.ts';
import type { Git } from '../repository/git.ts';

/**
 * Removes from the index every path that opens one of `files`, and returns those paths. Files are compared by
 * device and inode, which no spelling of a path changes, and which a link shares with its target.
 */
export async function unstageSecretFiles(git: Git, top: string, files: string[]): Promise<string[]> {
  const secrets = files.flatMap((file) => statOf(file) ?? []);
  if (secrets.length === 0) return [];
  const found = (await git(['ls-files', '-z'])).split('\0').filter((path) => {
    const stats = statOf(join(top, path));
    return secrets.some(({ dev, ino }) => stats?.dev === dev && stats.ino === ino);
  });
  if (found.length > 0) await git(['update-index', '--force-remove', '--', ...found]);
  return found;
}

/**
 * A commit cannot be made to leave out a file, and a copy is not known by its inode. So a pack that holds
 * a secret file's content all the same does not leave this machine, unless git has pushed that content already.
 */
export async function refuseSecretContent(
  git: Git,
  files: string[],
  pack: { index: string; tips: string[] },
): Promise<void> {
  for (const file of files) {
    const stats = statOf(file);
    if (!stats?.isFile() || stats.size === 0n) continue;
    const blob = await git(['hash-object', '--no-filters', '--stdin'], {
      input: await readFile(file, 'utf8'),
    });
    if (!(await readFile(pack.index)).includes(blob, 0, 'hex')) continue;
    const input = `${pack.tips.join('\n')}\n`;
    const unpushed = await git(['rev-list', '--objects', '--stdin', '--not', '--remotes'], { input });
    const path = new RegExp(`^${blob} (.*)`, 'm').exec(unpushed)?.[1];
    if (path !== undefined) {
      throw new BadInput(
        `the snapshot would give the server the content of ${file}, which is in the working tree or an unpushed commit as ${path}. Remove it from there, or add --local`,
      );
    }
  }
}

function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    // A link that leads nowhere, or a file that a sparse checkout omits.
    return undefined;
  }
}
