/** Folds a batch of news into one run with one write, and then does what that write promised. */
import pMap from 'p-map';
import type { RunMessage } from '../../../protocol/ci/messages.ts';
import { totalled } from '../../../protocol/ci/records.ts';
import { splitJobId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { Member } from '../groups/group.ts';
import { leaveGroup, membersOf } from '../groups/store.ts';
import { settleJob } from '../jobs/store.ts';
import { Draft } from '../runs/draft.ts';
import { progress } from '../runs/progress.ts';
import { ANYONE, isSuspended, outboxOf, type Run, withoutEntries } from '../runs/run.ts';
import { changeRun, wake, withWakeUpDue } from '../runs/store.ts';
import { legCount, Tree } from '../runs/tree.ts';
import { uncountIfEnded } from '../runs/unfinished.ts';
import { recordUsage } from '../usage/store.ts';
import { carryOut } from './outbox.ts';
import { answer } from './planner.ts';
import { Sources } from './sources.ts';

/**
 * Other tenants' runs share the invocation and its thread. So a run is planned in turns: once one has lasted this long,
 * or planned this many legs, the run is stored as it is and queued again. A turn ends between two questions.
 */
export const TURN = { ms: 1000, legs: 500 };
/** No turn goes on past this time into the invocation, which leaves the rest of it for a last question and the outbox. */
const PLANNING_MS = 10_000;

/** All of `messages` are about one run. */
export async function orchestrate(
  cell: Cell,
  tenant: string,
  id: string,
  messages: RunMessage[],
): Promise<void> {
  const deadline = cell.clock.now() + PLANNING_MS;
  const ended = messages.filter((message) => message.kind === 'job-ended');
  const standings = await standingsOf(cell, tenant, id, messages);
  const sources = new Sources(cell, tenant, id);
  const by = randomId(cell.random, 8);

  const run = await changeRun(cell, tenant, id, async (stored) => {
    // Its deadlines and its groups will wake it again in the new cell.
    if (isSuspended(stored)) return stored;
    const draft = new Draft(stored, { by, now: cell.clock.now(), followUpMs: cell.settings.followUpMs });
    draft.run.lookBy = undefined;
    for (const { job, conclusion, used } of ended) {
      const { node, leg } = splitJobId(job);
      if (draft.findLeg({ node, leg })?.state !== 'active') continue;
      draft.end({ node, leg }, conclusion);
      draft.run.used = totalled([...(draft.run.used ?? []), ...used]);
    }
    for (const [group, member] of standings) draft.applyStanding(group, member);
    const finished = await takeTurn(cell, draft, sources, deadline);
    draft.announce();
    await sources.storePlans();
    return finished ? draft.result() : withWakeUpDue(cell, draft.run);
  });

  await Promise.all([
    run
      ? flushOutbox(cell, run, sources, by)
      : pMap(standings, ([group, member]) => leaveGroup(cell, tenant, group, member), FAN_OUT),
    run && uncountIfEnded(cell, run),
    settle(
      cell,
      tenant,
      run,
      ended.map(({ job }) => job),
    ),
  ]);
  if (run?.lookBy !== undefined) await wake(cell, tenant, id);
}

/** Says whether no question is left. */
async function takeTurn({ clock }: Cell, draft: Draft, sources: Sources, deadline: number): Promise<boolean> {
  const [endsAt, mostLegs] = [Math.min(clock.now() + TURN.ms, deadline), legCount(draft.run) + TURN.legs];
  const isOver = () => clock.now() >= endsAt || legCount(draft.run) >= mostLegs;
  for (let questions = progress(draft); questions.length > 0; questions = progress(draft)) {
    if (isOver()) return false;
    for (const question of questions) if (!isOver()) await answer(draft, sources, question);
  }
  return true;
}

/**
 * Usage is written once no job is left to report, which is usually once a run. The jobs are settled
 * after that, so that a crash makes them report again.
 */
async function settle(cell: Cell, tenant: string, run: Run | undefined, jobs: string[]): Promise<void> {
  const busy = run?.nodes.some(({ call, legs }) => !call && legs.some(({ state }) => state === 'active'));
  if (run?.used && !busy && jobs.length > 0) await recordUsage(cell, tenant, run.id, run.used);
  await pMap(jobs, (id) => settleJob(cell, { tenant, id }), FAN_OUT);
}

async function standingsOf(
  cell: Cell,
  tenant: string,
  run: string,
  messages: RunMessage[],
): Promise<[string, Member][]> {
  const groups = new Set(
    messages.flatMap((message) => (message.kind === 'group-changed' ? message.group : [])),
  );
  const lists = await pMap(
    groups,
    async (group) =>
      (await membersOf(cell, tenant, group)).flatMap((member): [string, Member][] =>
        member.run === run ? [[group, member]] : [],
      ),
    FAN_OUT,
  );
  return lists.flat();
}

/** Leaves other invocations' entries to them until they are overdue, or each job of a matrix that ends would start the rest again. */
async function flushOutbox(cell: Cell, run: Run, sources: Sources, me: string): Promise<void> {
  const due = outboxOf(run).filter(
    ({ by, dueAt }) => by === me || by === ANYONE || dueAt <= cell.clock.now(),
  );
  if (due.length === 0) return;
  await carryOut(cell, new Tree(run), sources, due);
  await changeRun(cell, run.tenant, run.id, (current) => withoutEntries(current, due));
}
