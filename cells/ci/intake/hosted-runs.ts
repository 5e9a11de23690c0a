/** Creates a run so that the rules of a hosted repository can find it, if it tests a change. */
import * as z from 'zod';
import { hostedIdOf } from '../../../protocol/ci/links.ts';
import type { JsonObject } from '../../../protocol/core/names.ts';
import { isBranch, isQueueBranch } from '../../../protocol/git/events.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import type { Cell } from '../../platform/cell.ts';
import { cancelIfAbandoned } from '../orchestrator/abandon.ts';
import { type CommitRun, noteRun } from '../runs/of-commit.ts';
import type { Run } from '../runs/run.ts';
import { createRun } from '../runs/store.ts';

const OfPull = z.object({
  pull_request: z.object({
    number: z.int(),
    draft: z.boolean().default(false),
    base: z.object({ ref: z.string() }),
  }),
});

export async function createListedRun(
  cell: Cell,
  run: Run,
  workflow: Workflow,
  payload: JsonObject,
): Promise<void> {
  const { tenant, file, event, ref, forge, createdAt } = run;
  // Only the trigger sets a link, so a run that was uploaded is never listed.
  const id = hostedIdOf(forge);
  const pull = testedPull(workflow, event, payload);
  const testsChange = pull || event === 'merge_group' || (event === 'push' && isBranch(ref));
  if (!forge || id === undefined || !testsChange) return createRun(cell, run);
  await noteRun(cell, { tenant, id }, forge.headSha, { run: run.id, file, event, ref, pull, createdAt });
  await createRun(cell, run);
  if (isQueueBranch(ref)) await cancelIfAbandoned(cell, { tenant, id }, run);
}

function testedPull({ on }: Workflow, event: string, payload: JsonObject): CommitRun['pull'] {
  const pull = OfPull.safeParse(payload).data?.pull_request;
  const runsWhenReady = on.get(event)?.types?.includes('ready_for_review') ?? false;
  return pull && { number: pull.number, base: pull.base.ref, untilReady: pull.draft && runsWhenReady };
}
