/** What a caller who may merge asks for. */
import { rulesFor } from '../../protocol/git/protection.ts';
import type { Pusher } from '../../protocol/git/refs.ts';
import type { MergeOutcome } from '../../protocol/pulls/merging.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { disableAutoMerge, enableAutoMerge, replaceAutoMerge } from './auto-merge.ts';
import type { Pull } from './core/pull.ts';
import { noPull, readPull } from './core/record.ts';
import { baseRefOf, withTips } from './core/refs.ts';
import { type LandOrder, land } from './land.ts';
import type { MergeContext } from './merging/context.ts';
import { followHeads } from './merging/follow-head.ts';
import { MergeRefused } from './merging/refusals.ts';
import { dequeue } from './queue/queues.ts';

/** A worker that is doing the same makes a try come to nothing. */
const TRIES = 4;

/** A merge may come straight after a push, before the worker has had that push's message. */
export async function readCurrentPull(
  context: MergeContext,
  repository: RepositoryRecord,
  number: number,
): Promise<Pull> {
  for (let tries = 0; ; tries++) {
    const pull = (await readPull(context.cell, repository, number)) ?? noPull(number);
    const { refs } = await context.store.readRefs(repository);
    const isBehind = withTips(refs, pull).head.sha !== pull.head.sha || lacksTestMerge(repository, pull);
    if (!isBehind || tries === TRIES) return pull;
    await followHeads(context, repository, [pull]);
  }
}

/** Only the rule about code owners reads it. */
function lacksTestMerge(repository: RepositoryRecord, pull: Pull): boolean {
  const isRead = pull.state === 'open' && rulesFor(repository, baseRefOf(pull))?.codeOwners === true;
  return isRead && pull.testMerge?.head !== pull.head.sha;
}

export async function askToMerge(
  context: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  order: LandOrder & { auto?: boolean },
): Promise<MergeOutcome> {
  const { cell } = context;
  const { onlyChecks, ...result } = await land(context, repository, pull, order);
  if (result.outcome === 'queued' && pull.autoMerge)
    await replaceAutoMerge(cell, repository, pull, undefined);
  if (result.outcome !== 'waiting') return result;
  // As with `gh pr merge`, nobody has to come back to a queue once their checks have ended.
  if (!order.auto && !onlyChecks) throw new MergeRefused(pull.number, ...result.waitsFor);
  await enableAutoMerge(cell, repository, pull, order);
  return result;
}

export async function stopMerge(
  context: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  by: Pusher,
): Promise<'queue' | 'auto-merge' | 'nothing'> {
  // In this order, since auto-merge may be putting it in the queue just now.
  await disableAutoMerge(context.cell, repository, pull, `${by.login} turned it off`, by);
  if (await dequeue(context, repository, pull, by)) return 'queue';
  return pull.autoMerge ? 'auto-merge' : 'nothing';
}
