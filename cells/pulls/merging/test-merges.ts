/** Keeps `refs/pull/` current. It looks only at how things stand, so it does not matter which push brought it here. */
import { isDeepStrictEqual } from 'node:util';
import { zip } from 'es-toolkit';
import { type RefUpdate, WAGGLE } from '../../../protocol/git/refs.ts';
import type { RefMap } from '../../git/log/ref-map.ts';
import { refsWithin } from '../../git/merge/ancestry.ts';
import { type Merged, testMerges } from '../../git/merge/merge.ts';
import type { LocalCopy } from '../../git/store.ts';
import { batches } from '../../platform/runtime/batches.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changeOf } from '../core/diff-base.ts';
import { currentTestMerges } from '../core/mergeability.ts';
import type { Pull } from '../core/pull.ts';
import {
  baseRefOf,
  headIn,
  headRefOf,
  pullHeadRef,
  testMergeRef,
  updateTo,
  wereOvertaken,
  withTips,
} from '../core/refs.ts';
import type { MergeContext } from './context.ts';
import { identityOf } from './pull-commit.ts';

/** So many share one git process, one pack and one entry of the ref log. */
const PULLS_PER_PUSH = 250;

export interface Tested {
  /** As it was read, before the refs were. */
  recorded: Pull;
  /** With the head and the base that the refs gave. */
  current: Pull;
  /** The entry of the ref log that they were as of. */
  sequence: number;
  /** Absent if there is nothing to merge: a branch is gone, or the base has the head. */
  merged?: Merged;
  /** Another instance changed its refs first, so this may be out of date. */
  isOvertaken?: boolean;
}

/** `pulls` are open. */
export async function refreshTestMerges(
  context: MergeContext,
  repository: RepositoryRecord,
  pulls: Pull[],
): Promise<Tested[]> {
  const tested: Tested[] = [];
  for (const batch of batches(pulls, PULLS_PER_PUSH))
    tested.push(...(await refresh(context, repository, batch)));
  return tested;
}

async function refresh(
  context: MergeContext,
  repository: RepositoryRecord,
  pulls: Pull[],
): Promise<Tested[]> {
  const { cell, store, signal } = context;
  const request = {
    id: randomId(cell.random, 26),
    pusher: WAGGLE,
    allowance: 'reserved',
    atomic: false,
    signal,
  } as const;
  let planned: { tested: Tested; updates: RefUpdate[] }[] = [];
  const { unpackError, results } = await store.write(repository, request, async (copy) => {
    const all = await test(context, copy, repository, pulls);
    planned = all.map((tested) => ({ tested, updates: updatesFor(copy.refs, tested) }));
    return planned.flatMap(({ updates }) => updates);
  });
  // One merge that no push may bring, such as a file that has grown too large, has the whole pack refused.
  if (unpackError && pulls.length > 1) {
    const half = pulls.length >> 1;
    const first = await refresh(context, repository, pulls.slice(0, half));
    return first.concat(await refresh(context, repository, pulls.slice(half)));
  }

  const refusals = new Map(results.flatMap(({ ref, refusal }) => (refusal ? [[ref, refusal]] : [])));
  if (refusals.size === 0) return planned.map(({ tested }) => tested);
  const { refs } = await store.readRefs(repository);
  return planned.map(({ tested, updates }) => {
    const refused = updates.filter(({ ref }) => refusals.has(ref));
    if (!refused[0]) return tested;
    if (wereOvertaken(refs, refused)) return { ...tested, isOvertaken: true };
    const refusal = `its test merge could not be stored: ${unpackError ?? refusals.get(refused[0].ref)}`;
    return { ...tested, merged: tested.merged && { refusal, conflicts: [] } };
  });
}

async function test(
  { cell }: MergeContext,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pulls: Pull[],
): Promise<Tested[]> {
  const whole = pulls.filter((pull) => headIn(copy.refs, pull) && copy.refs.has(baseRefOf(pull)));
  const known = await currentTestMerges(copy, whole);
  const outdated = whole.filter(({ number }) => !known.has(number)).map((pull) => withTips(copy.refs, pull));

  const unmerged: Pull[] = [];
  for (const [base, based] of Map.groupBy(outdated, (pull) => pull.base.sha)) {
    const landed = await refsWithin(copy, base, based.map(headRefOf));
    unmerged.push(...based.filter((pull) => !landed.has(headRefOf(pull))));
  }
  const changes = unmerged.map((pull) => changeOf(pull));
  const made = await testMerges(copy, changes, identityOf(cell, repository, WAGGLE));
  for (const [{ number }, merged] of zip(unmerged, made)) known.set(number, merged);
  return pulls.map((recorded) => ({
    recorded,
    current: withTips(copy.refs, recorded),
    sequence: copy.sequence,
    merged: known.get(recorded.number),
  }));
}

/** Whether the refs are still those that it was made of, and show its result. */
export function isSettled(refs: RefMap, tested: Tested): boolean {
  const { current } = tested;
  return isDeepStrictEqual(withTips(refs, current), current) && updatesFor(refs, tested).length === 0;
}

function updatesFor(refs: RefMap, { current: { number, head }, merged }: Tested): RefUpdate[] {
  return [
    ...updateTo(refs, pullHeadRef(number), head.sha),
    ...updateTo(refs, testMergeRef(number), merged && 'commit' in merged ? merged.commit : undefined),
  ];
}
