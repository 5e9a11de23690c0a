import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SnapshotPack } from '../execution.ts';
import { type GitOptions, initRepository } from './git.ts';

/** Makes a bare repository of a snapshot, with `ref` at `commit`. */
export async function unpackSnapshot(
  directory: string,
  { shallow, refs, bytes }: SnapshotPack,
  { ref, commit }: { ref: string; commit: string },
  options: GitOptions,
): Promise<void> {
  await rm(directory, { recursive: true, force: true });
  const git = await initRepository(directory, { commit, bare: true }, options);
  if (shallow.length > 0) await writeFile(join(directory, 'shallow'), `${shallow.join('\n')}\n`);
  await git(['index-pack', '--stdin'], { input: bytes });
  const updates = Object.entries({ ...refs, [ref]: commit }).map(([name, id]) => `update ${name}\0${id}\0\0`);
  await git(['update-ref', '--stdin', '-z'], { input: updates });
}
