/** The two ways onto a base: through its merge queue if it has one, and else directly. */
import { rulesFor } from '../../protocol/git/protection.ts';
import type { MergeOutcome } from '../../protocol/pulls/merging.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import type { Pull } from './core/pull.ts';
import { baseRefOf, headIn, withTips } from './core/refs.ts';
import type { MergeContext } from './merging/context.ts';
import { type MergeOrder, mergePull, storeOptions, waiting } from './merging/merge-pull.ts';
import { requireReady } from './merging/refusals.ts';
import { enqueue, requireReportable } from './queue/queues.ts';
import { requirementsOf } from './requirements/requirements.ts';

export interface LandOrder extends MergeOrder {
  urgent?: boolean;
}

/** With `onlyChecks`, it would enter its base's queue but for checks that have yet to end. */
export async function land(
  context: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  order: LandOrder,
): Promise<MergeOutcome & { onlyChecks?: boolean }> {
  if (order.bypass || !rulesFor(repository, baseRefOf(pull))?.queue)
    return mergePull(context, repository, pull.number, order);

  const { cell, store } = context;
  const { by, method, options, urgent = false } = order;
  await using copy = await store.open(repository, context.signal);
  requireReady(pull, headIn(copy.refs, pull), order);
  const { blockers } = await requirementsOf(cell, copy, repository, withTips(copy.refs, pull));
  if (blockers.length > 0) {
    const pending = blockers.filter(({ kind }) => kind === 'check-pending');
    // Nobody should be told to wait for a check that will never come.
    if (pending.length > 0) await requireReportable(context, repository, pull);
    const onlyChecks = pending.length === blockers.length;
    return { ...waiting(...blockers.map(({ message }) => message)), onlyChecks };
  }
  await storeOptions(cell, repository, pull, options);
  return { outcome: 'queued', place: await enqueue(context, repository, pull, { by, method, urgent }) };
}
