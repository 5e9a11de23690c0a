/**
 * Tells whether the working tree has changed, by asking git for its files and comparing their times. Git alone
 * knows what is ignored, and the system's own watchers would have to be set on every folder of `node_modules`.
 */
import { existsSync, fstatSync, lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gitIn } from '../repository/git.ts';

/** For each file that a snapshot would hold, by its path from the top, a text that any write changes. */
export type TreeState = Map<string, string>;

const POLL_MS = 250;
/** In a large tree the pause grows, so that looking takes no more than a tenth of a core. */
const PAUSE_OVER_COST = 9;

export async function readTreeState(top: string): Promise<TreeState> {
  const listed = await gitIn(top)(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  // With `waggle run --watch > log`, each run would start the next.
  const ownOutput = [fstatSync(1), fstatSync(2)];
  const state: TreeState = new Map();
  for (const path of listed.split('\0').filter(Boolean)) {
    const stats = statOf(join(top, path));
    if (!stats || ownOutput.some(({ dev, ino }) => dev === stats.dev && ino === stats.ino)) continue;
    if (!stats.isDirectory()) state.set(path, `${stats.ino} ${stats.size} ${stats.mode} ${stats.mtimeMs}`);
    else if (existsSync(join(top, path, '.git')))
      for (const [inner, stamp] of await readTreeState(join(top, path))) state.set(join(path, inner), stamp);
  }
  return state;
}

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    // It is tracked and has been deleted, or a file has taken its folder's place.
    return undefined;
  }
}

export function changedFiles(before: TreeState, after: TreeState): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => before.get(path) !== after.get(path));
}

/** Waits until the tree differs from `since`, and then for one more look, since a save or a checkout is several writes. */
export async function nextChange(top: string, since: TreeState, signal: AbortSignal): Promise<TreeState> {
  for (;;) {
    const startedAt = performance.now();
    const changed = changedFiles(since, await readTreeState(top)).length > 0;
    const pauseMs = changed ? 0 : PAUSE_OVER_COST * (performance.now() - startedAt);
    await sleep(Math.max(POLL_MS, pauseMs), undefined, { signal });
    const state = changed ? await readTreeState(top) : since;
    // An editor's temporary file may have come and gone.
    if (changed && changedFiles(since, state).length > 0) return state;
  }
}
