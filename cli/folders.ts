import { homedir } from 'node:os';
import { join } from 'node:path';

/** Actions and tools that runners have fetched, and a throwaway cell's cache and artifacts. Safe to delete. */
export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'waggle');
}

export function configFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'waggle');
}

/** Outside any repository, so that a cell's keys never end up in a snapshot or a commit. */
export function stateFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'waggle');
}
