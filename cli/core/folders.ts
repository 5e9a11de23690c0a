import { createHash } from 'node:crypto';
import { readdir, rm, stat, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { DAY_MS } from '../../protocol/core/time.ts';

export const KEPT_MS = 7 * DAY_MS;

/** Actions and tools that runners have fetched, and local runs' cache, artifacts and logs. Safe to delete. */
export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'waggle');
}

/** One repository's part of a throwaway cell's cache. `source` is its `Repository.source`. */
export async function dependenciesFolder(source: string): Promise<string> {
  const parent = join(cacheFolder(), 'dependencies');
  const folder = join(parent, createHash('sha256').update(source).digest('hex').slice(0, 16));
  // Jobs evict only their own repository's entries. Those of one that is no longer run go here.
  await utimes(folder, new Date(), new Date()).catch(() => {});
  await pruneFolder(parent);
  return folder;
}

/** Removes what has not changed for a week, as far as it can. */
export async function pruneFolder(parent: string): Promise<void> {
  for (const name of await readdir(parent).catch(() => [])) {
    const path = join(parent, name);
    const stats = await stat(path).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > KEPT_MS) await rm(path, { recursive: true }).catch(() => {});
  }
}

export function configFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'waggle');
}

/** Outside any repository, so that a cell's keys never end up in a snapshot or a commit. */
export function stateFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'waggle');
}
