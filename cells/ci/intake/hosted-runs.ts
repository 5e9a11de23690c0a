/** Lists the runs that test a change to a hosted repository, so that its rules and its merge queue can find them. */
import * as z from 'zod';
import { hostedIdOf } from '../../../protocol/ci/links.ts';
import { isBranch, isQueueBranch } from '../../../protocol/git/events.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import type { Cell } from '../../platform/cell.ts';
import { cancelIfAbandoned } from '../orchestrator/abandon.ts';
import { type CommitRun, noteRun } from '../runs/of-commit.ts';
import type { Run } from '../runs/run.ts';
import { createRun } from '../runs/store.ts';
import type { AcceptedEvent } from './events.ts';

const OfPull = z.object({
  action: z.string(),
  pull_request: z.object({ number: z.int(), draft: z.boolean(), base: z.object({ ref: z.string() }) }),
});

/** The activities that put a head up for testing. */
const OFFERS_HEAD = ['opened', 'synchronize', 'reopened', 'ready_for_review'];

/** The entry comes first, so that there is never a run which an earlier one's result could stand in for. */
export async function createListedRun(
  cell: Cell,
  event: AcceptedEvent,
  workflow: Workflow,
  run: Run,
): Promise<void> {
  await listRun(
    cell,
    run.tenant,
    event,
    { run: run.id, file: run.file },
    workflow.on.get(event.event)?.types,
  );
  await createRun(cell, run);
  const id = hostedIdOf(run.forge);
  if (id !== undefined && isQueueBranch(run.ref))
    await cancelIfAbandoned(cell, { tenant: run.tenant, id }, run);
}

/**
 * Does nothing for an event that tests no hosted change. Only the trigger sets a link, so an upload is never listed.
 * `types` are the activities that the workflow names for the event.
 */
export async function listRun(
  cell: Cell,
  tenant: string,
  { event, payload, ref, sha, fromForge, receivedAt: createdAt }: AcceptedEvent,
  entry: Pick<CommitRun, 'run' | 'file' | 'problem'>,
  types: string[] = [],
): Promise<void> {
  const id = hostedIdOf(fromForge?.link);
  if (!fromForge || id === undefined) return;
  const { headSha } = fromForge.link;
  const given = OfPull.safeParse(payload).data;
  const pull = given && testedPull(given, types);
  // Without a test merge, a pull request's run is at its bare head, and so lacks the base's workflows.
  const testsChange = pull ? sha !== headSha : event === 'merge_group' || (event === 'push' && isBranch(ref));
  if (testsChange) await noteRun(cell, { tenant, id }, headSha, { ...entry, event, ref, pull, createdAt });
}

function testedPull(
  { action, pull_request: pull }: z.infer<typeof OfPull>,
  types: string[],
): CommitRun['pull'] {
  const runsForEachHead = types.includes('opened') && types.includes('synchronize');
  return {
    number: pull.number,
    base: pull.base.ref,
    untilReady: pull.draft && types.includes('ready_for_review'),
    secondary: runsForEachHead && !OFFERS_HEAD.includes(action),
  };
}
