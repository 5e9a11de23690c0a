/** The next attempt of a run that has ended. Pure. The earlier attempt stays as it was. */

import { ApiError } from '../../../protocol/core/errors.ts';
import { runId, splitRunId } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import { emptyOutbox, type Leg, type LegAddress, type Node, ROOT, type Run, rootNode } from '../runs/run.ts';
import { addressesOf, Tree } from '../runs/tree.ts';
import { inheritingReview } from './approval.ts';

/** Both as on GitHub. */
const MAX_ATTEMPTS = 50;
const RERUN_DAYS = 30;

export function nextAttempt(run: Run, failedOnly: boolean, now: number): Run {
  const tree = new Tree(run);
  const { firstAttempt, attempt } = splitRunId(run.id);
  const conflict = (why: string) => new ApiError('conflict', `run ${run.id} cannot be re-run: ${why}`);
  if (tree.root.state !== 'done') throw conflict('it has not ended');
  if (attempt >= MAX_ATTEMPTS) throw conflict(`it has had ${MAX_ATTEMPTS} attempts`);
  if (now - run.firstCreatedAt > RERUN_DAYS * DAY_MS) throw conflict(`it is over ${RERUN_DAYS} days old`);
  if (failedOnly && !isBad(tree.root) && !run.nodes.some(({ legs }) => legs.some(isBad))) {
    throw conflict('none of its jobs failed');
  }

  const root = rootNode(tree.root.groups ?? []);
  return {
    ...run,
    id: runId(firstAttempt, attempt + 1),
    createdAt: now,
    endedAt: undefined,
    lookBy: undefined,
    used: undefined,
    nodes: [inheritingReview(root, tree.root, now), ...(failedOnly ? carriedOver(tree, ROOT, attempt) : [])],
    ...emptyOutbox(run),
  };
}

/** The nodes under one call: what succeeded is kept, and what failed starts again with all that needs it. */
function carriedOver(tree: Tree, call: LegAddress, attempt: number): Node[] {
  const runsAgain = (node: Node) => node.legs.some(isBad);
  return tree.children(call).flatMap((node) => {
    if (tree.ancestors(node).some(runsAgain) || (runsAgain(node) && !node.plan)) {
      const { number, key, name, parent, needs, call } = node;
      return { number, key, name, parent, needs, call, legs: [] };
    }
    const below = addressesOf(node).flatMap((address) =>
      isBad(tree.leg(address)) ? carriedOver(tree, address, attempt) : kept(tree, address, attempt),
    );
    return [
      { ...node, legs: node.legs.map((leg) => (isBad(leg) ? afresh(leg) : keep(leg, attempt))) },
      ...below,
    ];
  });
}

function kept(tree: Tree, call: LegAddress, attempt: number): Node[] {
  return tree
    .children(call)
    .flatMap((node) => [
      { ...node, legs: node.legs.map((leg) => keep(leg, attempt)) },
      ...addressesOf(node).flatMap((address) => kept(tree, address, attempt)),
    ]);
}

function keep(leg: Leg, attempt: number): Leg {
  return { ...leg, attempt: leg.attempt ?? attempt };
}

function afresh({ tolerant, environment, groups }: Leg): Leg {
  return { state: 'held', tolerant, environment, groups };
}

function isBad({ conclusion }: Leg): boolean {
  return conclusion === 'failure' || conclusion === 'cancelled';
}
