/** Ends the pull requests that pushes have ended: by landing the head, by emptying it, or by deleting a branch. */
import { NO_OBJECT, type Pusher, type RefUpdate, WAGGLE } from '../../../protocol/git/refs.ts';
import type { Push } from '../../git/history.ts';
import { arrivalOf, contains } from '../../git/merge/ancestry.ts';
import type { LocalCopy } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changePull } from '../core/change.ts';
import { isFork, type Pull } from '../core/pull.ts';
import { readPulls } from '../core/record.ts';
import {
  baseRefOf,
  headIn,
  headRefOf,
  mergedRef,
  pullHeadRef,
  reviewedRef,
  testMergeRef,
  updateTo,
} from '../core/refs.ts';
import type { MergeContext } from './context.ts';
import { recordPendingMerges } from './pending-merges.ts';
import { lastUpdateOf, pushesDuring } from './pushes.ts';
import { type Landing, recordMerged } from './record-merged.ts';

interface Closing {
  head: string;
  by?: Pusher;
  /** For the timeline. */
  event?: 'head_ref_deleted' | 'base_ref_deleted';
}

/** Merges go first, since they retarget the pull requests that would be closed for a deleted base. */
export async function endPulls(
  context: MergeContext,
  repository: RepositoryRecord,
  numbers: number[],
): Promise<void> {
  if (numbers.length === 0) return;
  const { cell, store } = context;
  const pulls = await readPulls(cell, repository, numbers);
  await using copy = await store.open(repository, context.signal);
  await recordPendingMerges(context, repository, copy, pulls);

  const closings = new Map<Pull, Closing>();
  for (const pull of pulls) {
    if (pull.state !== 'open' || copy.refs.has(mergedRef(pull.number))) continue;
    const ending = await endingOf(cell, copy, repository, pull);
    if (ending && 'commit' in ending) await recordMerged(context, repository, pull.number, ending);
    else if (ending) closings.set(pull, ending);
  }
  for (const [pull, closing] of closings) await close(cell, repository, pull, closing);
}

async function endingOf(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<Landing | Closing | undefined> {
  const pushes = () => pushesDuring(cell, repository, pull, copy.sequence);
  const pusherTo = async (ref: string) => (await lastUpdateOf(pushes(), ref))?.pusher;
  const [tip, base] = [headIn(copy.refs, pull), copy.refs.get(baseRefOf(pull))];
  const deletion = tip === undefined ? await lastUpdateOf(pushes(), headRefOf(pull)) : undefined;
  const head = tip ?? deletion?.update.before ?? pull.head.sha;
  const isInBase = base !== undefined && (await contains(copy, base, head));
  const landing = isInBase && (await landingIn(pushes(), copy, pull, head));
  if (landing) return landing;
  if (tip === undefined) return { head, by: deletion?.pusher, event: 'head_ref_deleted' };
  if (base === undefined) return { head, by: await pusherTo(baseRefOf(pull)), event: 'base_ref_deleted' };
  return isInBase
    ? { head, by: head === pull.head.sha ? undefined : await pusherTo(headRefOf(pull)) }
    : undefined;
}

/** A head that was reset to a commit of its base has not landed. The base must have taken it in while it was the head. */
async function landingIn(
  pushes: AsyncIterable<Push>,
  copy: LocalCopy,
  pull: Pull,
  head: string,
): Promise<Landing | undefined> {
  for await (const { pusher, updates } of pushes) {
    const update = updates.find(({ ref }) => ref === baseRefOf(pull));
    if (update && (await brings(copy, update, head))) {
      const commit = await arrivalOf(copy, head, update.after);
      return { head, commit, by: pusher, base: { ...pull.base, sha: update.before } };
    }
    const becameHead = updates.some(({ ref, after }) => ref === headRefOf(pull) && after === head);
    if (becameHead || update?.after === pull.base.sha) break;
  }
  return undefined;
}

async function brings(copy: LocalCopy, { before, after }: RefUpdate, head: string): Promise<boolean> {
  if (before === NO_OBJECT || after === NO_OBJECT) return false;
  return !(await contains(copy, before, head)) && (await contains(copy, after, head));
}

async function close(
  cell: Cell,
  repository: RepositoryRecord,
  seen: Pull,
  { head, by, event }: Closing,
): Promise<void> {
  await changePull(cell, repository, seen.number, (pull) => {
    // It may have been retargeted since, or closed and opened again.
    if (pull.state !== 'open' || pull.base.branch !== seen.base.branch || pull.head.sha !== seen.head.sha)
      return undefined;
    return {
      by,
      timeline: event && [{ event }],
      pull: { ...pull, state: 'closed', head: { ...pull.head, sha: head } },
    };
  });
}

/** One that is no longer open keeps `refs/pull/N/head` alone. `pulls` were read before the call. */
export async function tidyEndedPulls(
  { cell, store, signal }: MergeContext,
  repository: RepositoryRecord,
  pulls: Pull[],
): Promise<void> {
  if (pulls.length === 0) return;
  const { refs } = await store.readRefs(repository);
  const updates = pulls.flatMap((pull) => [
    // A proposal's own ref may be ahead of its record.
    ...(refs.has(headRefOf(pull)) && isFork(pull)
      ? []
      : updateTo(refs, pullHeadRef(pull.number), pull.head.sha)),
    ...updateTo(refs, testMergeRef(pull.number)),
    ...updateTo(refs, reviewedRef(pull.number)),
  ]);
  if (updates.length === 0) return;
  const id = randomId(cell.random, 26);
  await store.push(repository, {
    id,
    pusher: WAGGLE,
    allowance: 'reserved',
    updates,
    atomic: false,
    options: [],
    signal,
  });
}
