/** Whether a pull request that is queued may still merge. */
import { rulesFor } from '../../../../protocol/git/protection.ts';
import { whyReadOnly } from '../../../../protocol/git/repositories.ts';
import type { RemovalReason } from '../../../../protocol/pulls/merge-queue.ts';
import type { Blocker } from '../../../../protocol/pulls/requirements.ts';
import type { LocalCopy } from '../../../git/store.ts';
import type { Cell } from '../../../platform/cell.ts';
import { derivedId } from '../../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../../repositories/hosted/catalog.ts';
import type { Pull } from '../../core/pull.ts';
import { mergedRef } from '../../core/refs.ts';
import { requirementsOf } from '../../requirements/requirements.ts';
import type { Verdict } from '../decisions/facts.ts';
import { type Entry, hasCommit, type Removal, refOf } from '../decisions/queue.ts';
import { NEW_PUSH } from '../decisions/requests.ts';

/** The checks of its own head let it in. From then on, those of its merge group count. */
const REASONS: Record<Blocker['kind'], RemovalReason | undefined> = {
  closed: 'closed',
  draft: 'requirements-unmet',
  'head-moved': 'new-push',
  conflict: 'conflict',
  'changes-requested': 'requirements-unmet',
  approvals: 'requirements-unmet',
  'code-owners': 'requirements-unmet',
  'check-failed': undefined,
  'check-pending': undefined,
};

const MESSAGE_CHARACTERS = 300;

/** `why` is a clause. */
export function removalFor(reason: RemovalReason, why: string): Removal {
  return { reason, message: `It cannot be merged, since ${why.slice(0, MESSAGE_CHARACTERS)}.` };
}

export async function judgeEntry(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  branch: string,
  entry: Entry,
  pull: Pull | undefined,
): Promise<Verdict> {
  const removed = (reason: RemovalReason, message: string) => ({ removal: { reason, message } });
  const rules = rulesFor(repository, refOf({ branch }));
  if (pull?.state === 'merged' || copy.refs.has(mergedRef(entry.number)))
    return removed('closed', 'It was merged outside the queue.');
  if (pull?.state !== 'open') return removed('closed', 'It was closed.');
  if (pull.base.branch !== branch) return removed('retargeted', `Its base became ${pull.base.branch}.`);
  const readOnly = whyReadOnly(repository);
  if (readOnly) return { removal: removalFor('queue-removed', readOnly) };
  if (!rules?.queue || !copy.refs.has(refOf({ branch })))
    return removed('queue-removed', `${branch} no longer has a merge queue.`);
  if (!copy.refs.has(entry.head.ref)) return removed('closed', 'Its branch was deleted.');
  if (pull.head.sha !== entry.head.sha) return { removal: NEW_PUSH };

  const version = derivedId(8, pull.updatedAt, JSON.stringify(rules));
  if (entry.judged === version) return { version };
  for (const { kind, message } of (await requirementsOf(cell, copy, repository, pull)).blockers) {
    // What it has to merge with is the entries ahead of it, and not the base alone.
    const reason = kind === 'conflict' && hasCommit(entry) ? undefined : REASONS[kind];
    if (reason) return { removal: removalFor(reason, message) };
  }
  return { version };
}
