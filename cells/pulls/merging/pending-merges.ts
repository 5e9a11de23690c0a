/**
 * A merge is one atomic push, which moves the base and creates `refs/pull/N/merged` at the head. That can be done only once,
 * and the ref stays until the record agrees. So after a crash the ref log says all that is left to do.
 */

import { isBranch } from '../../../protocol/git/events.ts';
import type { PushMessage } from '../../../protocol/git/pushes.ts';
import type { Refs } from '../../git/disk/cached-copy.ts';
import { BRANCHES } from '../../git/log/ref-names.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { Pull } from '../core/pull.ts';
import { mergedRef } from '../core/refs.ts';
import type { MergeContext } from './context.ts';
import { lastUpdateOf, pushesDuring } from './pushes.ts';
import { recordMerged } from './record-merged.ts';

/** The push's id names the pull request, so that its message leads to one that was closed at the same moment. */
export const mergePushId = (cell: Cell, number: number): string =>
  `merge-${number}-${randomId(cell.random, 20)}`;

export function pullMergedBy({ push }: PushMessage): number | undefined {
  const number = /^merge-(\d+)-/.exec(push)?.[1];
  return number === undefined ? undefined : Number(number);
}

/** Returns whether any of `pulls` had such a merge. */
export async function recordPendingMerges(
  context: MergeContext,
  repository: RepositoryRecord,
  { refs, sequence }: Refs,
  pulls: Pull[],
): Promise<boolean> {
  const merged = pulls.filter(({ number }) => refs.has(mergedRef(number)));
  for (const pull of merged) {
    const push = await lastUpdateOf(
      pushesDuring(context.cell, repository, pull, sequence),
      mergedRef(pull.number),
    );
    const base = push?.updates.find(({ ref }) => isBranch(ref));
    if (!push || !base) throw new Corrupt(`the merge of #${pull.number}`, 'the ref log does not have it');
    await recordMerged(context, repository, pull.number, {
      head: push.update.after,
      commit: base.after,
      by: push.pusher,
      base: { branch: base.ref.slice(BRANCHES.length), sha: base.before },
    });
  }
  return merged.length > 0;
}
