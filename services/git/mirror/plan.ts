/** What makes a mirror like its source. Pure. */

import type { RefMap } from '../../../cells/git/log/ref-map.ts';
import { BRANCHES, whyForbidden } from '../../../cells/git/log/ref-names.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import type { Advertisement } from './fetch-protocol.ts';

/** Beyond these, a few objects may come again. Branches sort first. */
const MOST_HAVES = 5000;

/** A host's own refs stay behind, such as those of its pull requests and its merge queue. So do names that no push could bring. */
export function isMirrored(ref: string): boolean {
  return /^refs\/(heads|tags|notes)\//.test(ref) && !whyForbidden({ ref, before: NO_OBJECT, after: '' }, '');
}

export interface SyncPlan {
  updates: RefUpdate[];
  wants: string[];
  haves: string[];
  /** Absent if the source has no branch. */
  defaultBranch?: string;
}

export function planSync(own: RefMap, ownDefault: string, { refs, head }: Advertisement): SyncPlan {
  const updates = [...new Set([...own.keys(), ...refs.keys()])]
    .map((ref) => ({ ref, before: own.get(ref) ?? NO_OBJECT, after: refs.get(ref) ?? NO_OBJECT }))
    .filter(({ before, after }) => before !== after);
  const tips = new Set(Array.from(own, ([, id]) => id));
  const usual = [ownDefault, 'main', 'master'].map((branch) => BRANCHES + branch);
  const chosen = [head ?? '', ...usual, ...refs.keys()].find(
    (ref) => ref.startsWith(BRANCHES) && refs.has(ref),
  );
  return {
    updates,
    wants: [...new Set(refs.values()).difference(tips)],
    haves: [...tips].slice(0, MOST_HAVES),
    defaultBranch: chosen?.slice(BRANCHES.length),
  };
}
