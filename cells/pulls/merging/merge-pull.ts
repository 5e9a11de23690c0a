/** A direct merge, which is one that does not go through a queue. */
import { isDeepStrictEqual } from 'node:util';
import { NO_OBJECT, type Pusher, WAGGLE } from '../../../protocol/git/refs.ts';
import type { MergeMethod, MergeOutcome } from '../../../protocol/pulls/merging.ts';
import { contains } from '../../git/merge/ancestry.ts';
import type { LocalCopy } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changePull } from '../core/change.ts';
import type { Pull } from '../core/pull.ts';
import { noPull, readPull } from '../core/record.ts';
import { baseRefOf, headIn, headRefOf, mergedRef, withTips } from '../core/refs.ts';
import { requirementsOf } from '../requirements/requirements.ts';
import type { MergeContext } from './context.ts';
import { mergePushId } from './pending-merges.ts';
import { commitOfPull } from './pull-commit.ts';
import { pushAnew } from './push-anew.ts';
import { type Landing, recordMerged } from './record-merged.ts';
import { AlreadyEnded, MergeRefused, requireReady } from './refusals.ts';

export interface MergeOrder {
  /** The head that is to land, and the branch that it is to land on. */
  sha: string;
  base: string;
  method: MergeMethod;
  by: Pusher;
  options: Pull['mergeOptions'];
  /** The caller has checked and audited that an admin asks. */
  bypass?: boolean;
  /** It is auto-merge's, and so stands only while that is on. */
  isAutomatic?: boolean;
}

type Merged = Extract<MergeOutcome, { outcome: 'merged' }>;
type Waiting = Extract<MergeOutcome, { outcome: 'waiting' }>;
type Made = Landing & { base: Pull['base']; pull: Pull };

export const waiting = (...waitsFor: string[]): Waiting => ({ outcome: 'waiting', waitsFor });

/**
 * The rules are judged on the very head and base that are merged, and the push is refused unless both refs still have
 * those values. It is `waiting` for what time can cure, and throws for the rest.
 */
export async function mergePull(
  context: MergeContext,
  repository: RepositoryRecord,
  number: number,
  order: MergeOrder,
): Promise<Merged | Waiting> {
  const { cell } = context;
  let result: Made | Waiting = waiting();
  // A job's push starts no workflows. One that waited for the rules is Waggle's, as the queue's is, and must start them.
  const pusher = order.isAutomatic && order.by.kind === 'job' ? WAGGLE : order.by;
  const push = { id: mergePushId(cell, number), pusher, allowance: 'merge' } as const;
  const refusal = await pushAnew(context, repository, push, async (copy) => {
    result = await make(context, copy, repository, number, order);
    if ('outcome' in result) return [];
    const { pull, head, base, commit } = result;
    await storeOptions(cell, repository, pull, order.options);
    return [
      { ref: baseRefOf(pull), before: base.sha, after: commit },
      { ref: headRefOf(pull), before: head, after: head },
      { ref: mergedRef(number), before: NO_OBJECT, after: head },
    ];
  });
  if (refusal !== undefined) throw new MergeRefused(number, refusal);
  return conclude(context, repository, number, result);
}

async function make(
  context: MergeContext,
  copy: LocalCopy,
  repository: RepositoryRecord,
  number: number,
  order: MergeOrder,
): Promise<Made | Waiting> {
  const { sha, method, by, options, bypass, isAutomatic } = order;
  // After the refs, so that an earlier merge shows in one or the other.
  const recorded = (await readPull(context.cell, repository, number)) ?? noPull(number);
  if (copy.refs.has(mergedRef(number))) throw new AlreadyEnded(number, 'it is merged already');
  requireReady(recorded, headIn(copy.refs, recorded), order);
  if (!copy.refs.has(baseRefOf(recorded))) throw new AlreadyEnded(number, 'its base has been deleted');
  if (isAutomatic && !recorded.autoMerge) return waiting();

  const pull = withTips(copy.refs, recorded);
  const { base } = pull;
  if (await contains(copy, base.sha, sha))
    throw new AlreadyEnded(number, `${base.branch} has all its commits`);
  if (!bypass) {
    const { blockers, queue } = await requirementsOf(context.cell, copy, repository, pull);
    if (queue)
      throw new MergeRefused(number, `changes to ${base.branch} must be made through the merge queue`);
    if (blockers.length > 0) return waiting(...blockers.map(({ message }) => message));
  }
  const how = { onto: base.sha, method, by };
  const merged = await commitOfPull(context, copy, repository, { ...pull, mergeOptions: options }, how);
  if ('commit' in merged) return { pull, head: sha, base, commit: merged.commit, by };
  if (merged.isOfRebase) throw new MergeRefused(number, merged.refusal);
  return waiting(merged.refusal);
}

async function conclude(
  context: MergeContext,
  repository: RepositoryRecord,
  number: number,
  result: Made | Waiting,
): Promise<Merged | Waiting> {
  if ('outcome' in result) return result;
  // It has merged, whatever fails from here on. The push's message has the rest done.
  await recordMerged(context, repository, number, result).catch((error: unknown) =>
    context.cell.log.warn('a merge was left to be recorded later', {
      repository: repository.id,
      number,
      error,
    }),
  );
  return { outcome: 'merged', sha: result.commit };
}

/** On the record, the queue finds them, and so does whoever finishes a merge after a crash. */
export async function storeOptions(
  cell: Cell,
  repository: RepositoryRecord,
  { number, mergeOptions: stored }: Pull,
  mergeOptions: Pull['mergeOptions'],
): Promise<void> {
  if (isDeepStrictEqual(stored, mergeOptions)) return;
  await changePull(cell, repository, number, (pull) =>
    pull.state === 'open' ? { pull: { ...pull, mergeOptions } } : undefined,
  );
}
