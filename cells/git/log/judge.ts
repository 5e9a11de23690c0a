/** Which of a push's updates may commit, and what several pushes come to in one entry. Pure. */
import { once } from 'es-toolkit';
import { NO_OBJECT, type Pusher, type RefUpdate } from '../../../protocol/git/refs.ts';
import { uploadTime } from '../core/bucket.ts';
import type { LoggedPush, Pack, PushDetail } from './entry.ts';
import type { RefMap } from './ref-map.ts';
import { BRANCHES, PULLS } from './ref-names.ts';
import type { LogState } from './state.ts';

/** The reason for each ref that is refused. */
export type Refusals = ReadonlyMap<string, string>;

/** Git's words for a ref that is refused only because another is. */
export const ATOMIC_FAILURE = 'atomic push failed';

export interface Updates {
  updates: RefUpdate[];
  atomic: boolean;
  /** For their names or their objects. */
  refusals: Refusals;
}

/** A push whose objects have been checked and uploaded. */
export interface Proposal extends Updates, PushDetail {
  id: string;
  pusher: Pusher;
  defaultBranch: string;
  pack?: Pack;
  /** The last collection before its objects were checked. */
  collection: number;
}

export type Verdict =
  | { kind: 'committed'; sequence: number; refusals: Refusals; defaultBranch: LoggedPush['defaultBranch'] }
  /** An earlier request with its id committed in that entry. */
  | { kind: 'repeated'; sequence: number }
  | { kind: 'unchanged'; refusals: Refusals }
  /** An object that it relies on, or its own upload, may have been deleted. It must be checked and uploaded again. */
  | { kind: 'outdated' };

export type AcceptedPush = LoggedPush & { detail: PushDetail };

/** Each push is judged against the refs as those before it leave them. */
export function judgeAll(
  state: LogState,
  proposals: Proposal[],
  maxRefs: number,
): { verdicts: Verdict[]; accepted: AcceptedPush[] } {
  const sequence = state.sequence + 1;
  const accepted: AcceptedPush[] = [];
  let { refs } = state;
  const verdicts = proposals.map((proposal): Verdict => {
    const { id, pusher, pack, options, keep } = proposal;
    const earlier = state.recentPushes.find((push) => push.id === id);
    if (earlier) return { kind: 'repeated', sequence: earlier.sequence };
    if (accepted.some((push) => push.id === id)) return { kind: 'repeated', sequence };
    if (proposal.collection !== state.collection.sequence) return { kind: 'outdated' };
    if (pack && isBeyondHorizon(state, pack.id)) return { kind: 'outdated' };

    const { updates, refusals } = judge(refs, proposal, maxRefs);
    if (updates.length === 0 && !keep) return { kind: 'unchanged', refusals };
    const defaultBranch = newDefaultBranch(refs, updates, proposal.defaultBranch);
    const silent = updates.every(({ ref }) => ref.startsWith(PULLS)) || undefined;
    accepted.push({ id, pusher, pack, detail: { updates, options, keep }, silent, defaultBranch });
    refs = refs.with(updates);
    return { kind: 'committed', sequence, refusals, defaultBranch };
  });
  return { verdicts, accepted };
}

export function refusalsOf(updates: RefUpdate[], why: (update: RefUpdate) => string | undefined): Refusals {
  const refusals = new Map<string, string>();
  for (const update of updates) {
    const refusal = why(update);
    if (refusal) refusals.set(update.ref, refusal);
  }
  return refusals;
}

export function isBeyondHorizon({ horizon }: LogState, upload: string): boolean {
  return uploadTime(upload) < horizon.before;
}

/** Returns the updates that change something and may commit, and the reasons against the others. */
export function judge(
  refs: RefMap,
  push: Updates,
  maxRefs: number,
): { updates: RefUpdate[]; refusals: Refusals } {
  const refusals = new Map(push.refusals);
  const standing = () => push.updates.filter(({ ref }) => !refusals.has(ref));
  const refuseEach = (updates: RefUpdate[], why: (update: RefUpdate) => string | undefined) => {
    for (const [ref, refusal] of refusalsOf(updates, why)) refusals.set(ref, refusal);
  };

  const byName = Map.groupBy(push.updates, ({ ref }) => ref);
  refuseEach(standing(), ({ ref, before }) => {
    if (byName.get(ref)?.length !== 1) return 'the push names this ref more than once';
    const current = refs.get(ref) ?? NO_OBJECT;
    if (current === before) return undefined;
    const now = current === NO_OBJECT ? 'it has been deleted' : `it is now at ${current}`;
    return `another push has changed this ref, and ${now}: fetch first`;
  });

  // Deletions go first, so that one push can replace `a` with `a/b`.
  const remaining = refs.with(standing().filter(({ after }) => after === NO_OBJECT));
  const created = standing().filter(({ before, after }) => before === NO_OBJECT && after !== NO_OBJECT);
  refuseEach(created, admitterTo(remaining, maxRefs));

  if (push.atomic && refusals.size > 0) refuseEach(standing(), () => ATOMIC_FAILURE);
  return { updates: standing().filter(({ before, after }) => before !== after), refusals };
}

/** Takes new refs one at a time, and says why one has no place among those before it. */
function admitterTo(refs: RefMap, maxRefs: number): (update: RefUpdate) => string | undefined {
  const added = new Set<string>();
  const addedBelow = new Map<string, string>();
  // Those of pull requests do not count, since nobody can delete them. They are counted only near the limit.
  const ofPulls = once(() => refs.keys(PULLS).reduce((count) => count + 1, 0));
  let size = refs.size;
  return ({ ref }) => {
    const folders = foldersOf(ref);
    const rival =
      folders.find((folder) => added.has(folder) || refs.has(folder)) ??
      addedBelow.get(ref) ??
      refs.keys(`${ref}/`).next().value;
    if (rival) return `${rival} exists, and one name cannot be both a ref and a folder of refs`;
    if (!ref.startsWith(PULLS)) {
      if (size >= maxRefs && size - ofPulls() >= maxRefs)
        return `a repository may have ${maxRefs} refs: delete some, or ask an admin to raise "git.refs"`;
      size++;
    }
    added.add(ref);
    for (const folder of folders) addedBelow.set(folder, ref);
    return undefined;
  };
}

function foldersOf(ref: string): string[] {
  return Array.from(ref.matchAll(/\//g), ({ index }) => ref.slice(0, index));
}

/** Or a clone would check nothing out. */
function newDefaultBranch(refs: RefMap, updates: RefUpdate[], from: string): LoggedPush['defaultBranch'] {
  if (refs.keys(BRANCHES).next().value) return undefined;
  const branches = updates.flatMap(({ ref }) => (ref.startsWith(BRANCHES) ? ref.slice(BRANCHES.length) : []));
  const to = [from, 'main', 'master'].find((usual) => branches.includes(usual)) ?? branches[0];
  return to === undefined || to === from ? undefined : { from, to };
}
