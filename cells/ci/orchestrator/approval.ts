/**
 * A run that waits for a maintainer before anything of it is evaluated. Pure. An approval is of one run, whose
 * definition fixes its commit: the next push makes another run, which waits in its turn.
 */
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Draft } from '../runs/draft.ts';
import { approvalExpiry } from '../runs/progress.ts';
import { type Leg, type LegAddress, type Node, ROOT } from '../runs/run.ts';
import { addressesOf, labelOf, type Tree } from '../runs/tree.ts';

export function withheld(root: Node, now: number): Node {
  const legs = root.legs.map(
    (leg): Leg => ({ ...leg, state: 'approval', approvalExpiresAt: approvalExpiry(now) }),
  );
  return { ...root, legs };
}

/** A leg keeps its expiry until it is approved. So re-running a run that never was asks again, and an approval stands. */
export function inheritingReview(root: Node, earlier: Leg, now: number): Node {
  if (earlier.approvalExpiresAt !== undefined) return withheld(root, now);
  return { ...root, legs: root.legs.map((leg) => ({ ...leg, review: earlier.review })) };
}

/** A matrix may have hundreds. */
const JOBS_NAMED = 20;

function jobsWait(tree: Tree, waiting: LegAddress[]): string {
  const named = waiting
    .slice(0, JOBS_NAMED)
    .map(
      (address) =>
        `${tree.jobId(address)} (${labelOf(tree.node(address.node))}, to "${tree.leg(address).environment}")`,
    );
  const more = waiting.length > JOBS_NAMED ? `, and ${waiting.length - JOBS_NAMED} more` : '';
  return `it is the jobs of run ${tree.run.id} that wait, each for a review of its own: ${named.join(', ')}${more}`;
}

export function review(draft: Draft, approve: boolean): void {
  const { root, run, author } = draft;
  const verdict = approve ? 'approved' : 'rejected';
  if (root.review === verdict) return;
  const waiting = run.nodes
    .filter(({ parent }) => parent)
    .flatMap(addressesOf)
    .filter((address) => draft.leg(address).state === 'approval');
  if (waiting.length > 0) throw new ApiError('conflict', jobsWait(draft, waiting));
  // The sweeper may be late to end it.
  if (root.state !== 'approval' || author.now >= (root.approvalExpiresAt ?? 0))
    throw new ApiError('conflict', `run ${run.id} is not waiting for an approval`);
  root.review = verdict;
  if (approve) Object.assign(root, { state: 'held', approvalExpiresAt: undefined });
  else draft.end(ROOT, 'failure', 'a maintainer rejected it');
}
