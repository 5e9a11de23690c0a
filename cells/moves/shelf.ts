/**
 * A run that only waits for a person does not hold up a move. The old cell shelves it, which is the last write to
 * it there, and it follows with the history and goes on waiting in the new cell.
 */
import pMap from 'p-map';
import type { Cell } from '../cell.ts';
import { holderOf, isSame, waitingIn } from '../groups/group.ts';
import { membersOf } from '../groups/store.ts';
import type { Run } from '../runs/run.ts';
import { changeRun, readRuns } from '../runs/store.ts';
import { FAN_OUT } from '../store/batches.ts';
import { type Attributes, keyOf } from '../store/item.ts';

/** A run is in the due index until it has ended and owes nothing. */
export function openRunsAmong(cell: Cell, items: Attributes[]): Promise<Run[]> {
  return readRuns(cell, items.filter(({ dueAt }) => dueAt).map(keyOf));
}

export async function firstBusy(cell: Cell, runs: Run[]): Promise<Run | undefined> {
  return runs[(await pMap(runs, (run) => isAtRest(cell, run), FAN_OUT)).indexOf(false)];
}

/** Returns the first that has woken since it was seen at rest. */
export async function shelve(cell: Cell, runs: Run[]): Promise<Run | undefined> {
  const shelveOne = ({ tenant, id }: Run) =>
    changeRun(cell, tenant, id, async (run) =>
      !run.shelved && run.endedAt === undefined && (await isAtRest(cell, run))
        ? { ...run, shelved: true }
        : run,
    );
  return (await pMap(runs, shelveOne, FAN_OUT)).find((run) => run && !run.shelved);
}

/**
 * Nothing is owed and no job is out, so it waits for approvals, or for groups. Such a group must be held in this
 * cell, where the move waits for its holder to end or to be at rest too.
 */
async function isAtRest(cell: Cell, run: Run): Promise<boolean> {
  if (run.shelved) return true;
  if (run.debts.length > 0 || run.lookBy !== undefined) return false;
  const legs = run.nodes.flatMap(({ number: node, call, legs }) =>
    legs.map((each, leg) => ({ ...each, call, name: { run: run.id, node, leg } })),
  );
  if (legs.some(({ call, state }) => !call && state === 'active')) return false;

  for (const { name, groups = [], holds = 0 } of legs.filter(({ state }) => state === 'group')) {
    const members = await membersOf(cell, run.tenant, groups[holds]?.id ?? '');
    const waits = waitingIn(members).some((member) => isSame(member, name));
    if (!waits || holderOf(members)?.standing !== 'holding') return false;
  }
  return true;
}
