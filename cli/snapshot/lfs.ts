/** The Git LFS objects that a snapshot can carry, because the user has them. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { orNothing } from '../repository/git.ts';
import type { Clone, WorkingCommit } from './working-tree.ts';

/** Writes the objects that the commits point at as one tree, and returns its id. Nothing if there are none. */
export async function writeLfsTree(
  { git, scratch }: WorkingCommit,
  commits: { clone: Clone; commit: string }[],
): Promise<string | undefined> {
  const files = new Map<string, string>();
  for (const { clone, commit } of commits) {
    const storage = await orNothing(clone.git(['config', '--type=path', 'lfs.storage']));
    const stores = [join(scratch, 'lfs'), resolve(clone.commonDir, storage ?? 'lfs')];
    const search = [
      'grep',
      '--no-color',
      '--no-recurse-submodules',
      '--text',
      '-E',
      '^oid sha256:[0-9a-f]{64}$',
    ];
    const pointers = await orNothing(clone.git([...search, commit]));
    for (const oid of pointers?.match(/(?<=oid sha256:)[0-9a-f]{64}$/gm) ?? []) {
      const places = stores.map((store) => join(store, 'objects', oid.slice(0, 2), oid.slice(2, 4), oid));
      const file = places.find(existsSync);
      if (file) files.set(oid, file);
    }
  }
  if (files.size === 0) return undefined;

  // Above the threshold git streams a file, and packs it without searching for deltas.
  const hash = ['-c', 'core.bigFileThreshold=1m', 'hash-object', '-w', '--no-filters', '--stdin-paths'];
  const blobs = (await git(hash, { input: `${[...files.values()].join('\n')}\n` })).split('\n');
  const entries = [...files.keys()].map((oid, index) => `100644 blob ${blobs[index]}\t${oid}\n`);
  return git(['mktree'], { input: entries.join('') });
}
