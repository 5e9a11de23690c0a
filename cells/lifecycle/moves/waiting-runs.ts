/**
 * A run that only waits for a person does not hold up a move. The old cell suspends it, which is the last write to
 * it there, and it follows with the history and goes on waiting in the new cell.
 */
import pMap from 'p-map';
import { holderOf, isSame, waitingIn } from '../../ci/groups/group.ts';
import { membersOf } from '../../ci/groups/store.ts';
import { isAtRest, isSuspended, type Run, withSuspended } from '../../ci/runs/run.ts';
import { changeRun, readRuns } from '../../ci/runs/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Attributes, keyOf } from '../../platform/store/item.ts';

/** A run is in the due index until it has ended and its outbox is empty. */
export function openRunsAmong(cell: Cell, items: Attributes[]): Promise<Run[]> {
  return readRuns(cell, items.filter(({ dueAt }) => dueAt).map(keyOf));
}

/** A run that waits for a group of the other cell counts as busy, since it may well start in a moment. */
export async function firstBusy(cell: Cell, runs: Run[]): Promise<Run | undefined> {
  const isBusy = async (run: Run) => !isAtRest(run) || !(await waitsOnlyHere(cell, run));
  return runs[(await pMap(runs, isBusy, FAN_OUT)).indexOf(true)];
}

/**
 * Returns the first that has woken since it was seen at rest. No group is waited for any more: its holder may be
 * suspended by now, and would never make way. The new cell tells the members where they stand.
 */
export async function suspend(cell: Cell, runs: Run[]): Promise<Run | undefined> {
  const suspendOne = ({ tenant, id }: Run) =>
    changeRun(cell, tenant, id, (run) =>
      !isSuspended(run) && run.endedAt === undefined && isAtRest(run) ? withSuspended(run, true) : run,
    );
  return (await pMap(runs, suspendOne, FAN_OUT)).find((run) => run && !isSuspended(run));
}

/** Each group that it waits for is held in this cell, where the move waits for the holder to end or to be at rest too. */
async function waitsOnlyHere(cell: Cell, run: Run): Promise<boolean> {
  for (const { number: node, legs } of run.nodes) {
    for (const [leg, { state, groups = [], holds = 0 }] of legs.entries()) {
      if (state !== 'group') continue;
      const members = await membersOf(cell, run.tenant, groups[holds]?.id ?? '');
      const waits = waitingIn(members).some((member) => isSame(member, { run: run.id, node, leg }));
      if (!waits || holderOf(members)?.standing !== 'holding') return false;
    }
  }
  return true;
}
