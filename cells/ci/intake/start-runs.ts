/** Turns an accepted event into runs. Their ids derive from the event, so doing it twice starts nothing new. */

import pMap, { pMapSkip } from 'p-map';
import { originOf } from '../../../forge/origin.ts';
import type { Processed } from '../../../protocol/ci/events.ts';
import { hostedIdOf } from '../../../protocol/ci/links.ts';
import type { Strings } from '../../../protocol/core/names.ts';
import { shareAdvice } from '../../../protocol/git/repositories.ts';
import { LIMITS } from '../../../workflow/core/limits.ts';
import { refuse, WorkflowError } from '../../../workflow/core/problem.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { loadCalls, remoteFile } from '../../../workflow/plan/call.ts';
import { githubContext } from '../../../workflow/plan/github-context.ts';
import { planRun, selectJobs } from '../../../workflow/plan/plan.ts';
import { type Budget, dispatchInputs, fullBudget, matchTrigger } from '../../../workflow/plan/trigger.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId, shardOf } from '../../platform/runtime/ids.ts';
import type { Turn } from '../../platform/runtime/turns.ts';
import { scopeIn } from '../../repositories/scope.ts';
import { reportBroken } from '../checks/store.ts';
import { withheld } from '../orchestrator/approval.ts';
import { groupOf } from '../orchestrator/planner.ts';
import { GITHUB_AUDIENCE } from '../runs/announce.ts';
import { createDefinition, type Definition } from '../runs/definition.ts';
import { emptyOutbox, type Run, rootNode } from '../runs/run.ts';
import { captionOf } from '../runs/summary.ts';
import { workflowIn } from '../runs/workflows.ts';
import { readPools } from '../scheduler/pools.ts';
import { forksNeedApproval } from '../scheduler/routing.ts';
import { upperCased, variablesOf } from '../secrets/values.ts';
import { type AcceptedEvent, type Progress, workflowsDone } from './events.ts';
import { createListedRun, listRun } from './hosted-runs.ts';
import { counterOf, nextRunNumber } from './run-numbers.ts';

type Result = { run: string } | Processed['passedOver'][number];

/** By counter. During a move, the cell that the tenant is leaving gives them out. */
export type RunNumbers = Record<string, number>;

/** Those of the workflows that the event will start. Any that the turn leaves unread are taken to, and may skip a number. */
export function countersOf(cell: Cell, event: AcceptedEvent, turn: Turn): string[] {
  const budget = fullBudget();
  const starts = (file: string): boolean => {
    try {
      return !whyNot(workflowOf(cell, event, file), event, budget);
    } catch (error) {
      if (error instanceof WorkflowError) return false;
      throw error;
    }
  };
  return [...new Set(event.workflows)]
    .filter((file) => turn.isOver() || turn.take(() => starts(file)))
    .map((file) => counterOf(event, file));
}

interface Start {
  numbers: RunNumbers;
  turn: Turn;
  /** What earlier turns have done. */
  progress?: Progress;
}

/** Goes through the event's workflows in order, until there are no more or the turn is over. */
export async function startRuns(
  cell: Cell,
  tenant: string,
  event: AcceptedEvent,
  { numbers, turn, progress = { runs: [], passedOver: [], patternSteps: LIMITS.patternSteps } }: Start,
): Promise<Processed | Progress> {
  const stored = await variablesOf(cell, tenant, [{}, { repository: scopeIn(event) }]);
  const vars = { ...stored, ...upperCased(event.vars) };
  const budget = { steps: progress.patternSteps };
  const files = [...new Set(event.workflows)].slice(workflowsDone(progress));
  let isOver = false;
  const results = await pMap(
    files,
    async (file): Promise<Result | typeof pMapSkip> => {
      isOver ||= turn.isOver();
      if (isOver) return pMapSkip;
      try {
        const chosen = turn.take(() => choose(cell, event, file, budget));
        if ('reason' in chosen) return { file, broken: false, reason: chosen.reason };
        const definition = await define(cell, tenant, event, chosen, vars, numbers);
        return { run: await startRun(cell, tenant, event, chosen.workflow, definition, turn) };
      } catch (error) {
        if (!(error instanceof WorkflowError)) throw error;
        const reason = error.message.slice(0, 1000);
        await listRun(cell, tenant, event, { run: runIdOf(tenant, event, file), file, problem: reason });
        if (event.fromForge) {
          const { repository, id, fromForge } = event;
          const { problems } = error;
          await reportBroken(cell, { tenant, repository, forge: fromForge.link, event: id, file, problems });
        }
        return { file, broken: true, reason };
      }
    },
    { concurrency: 5 },
  );
  const runs = [...progress.runs, ...results.flatMap((result) => ('run' in result ? result.run : []))];
  const passedOver = [...progress.passedOver, ...results.filter((result) => 'file' in result)];
  return isOver ? { runs, passedOver, patternSteps: budget.steps } : { state: 'processed', runs, passedOver };
}

interface Chosen {
  workflow: Workflow;
  /** The keys of the files that it calls. */
  called: string[];
  dispatch?: ReturnType<typeof dispatchInputs>;
}

/** All that can take long before a run is stored. `runWeight` and the budget bound it. */
function choose(cell: Cell, event: AcceptedEvent, file: string, budget: Budget): Chosen | { reason: string } {
  const workflow = workflowOf(cell, event, file);
  const reason = whyNot(workflow, event, budget);
  if (reason) return { reason };
  const calls = loadCalls(
    { ...workflow, jobs: selectJobs(workflow, event.jobs) },
    (key) => (Object.hasOwn(event.files, key) ? workflowIn(cell, event.files, key) : undefined),
    undefined,
    (key) => adviceOnCalling(key, event),
  );
  const dispatch = event.event === 'workflow_dispatch' ? dispatchInputs(workflow, event.inputs) : undefined;
  return { workflow, called: [...calls.keys()], dispatch };
}

function adviceOnCalling(
  key: string,
  { repository, event, payload, fromForge }: AcceptedEvent,
): string | undefined {
  const called = remoteFile(key)?.repository;
  const isSibling = called?.toLowerCase().split('/')[0] === repository.split('/')[0];
  return called && isSibling && hostedIdOf(fromForge?.link)
    ? shareAdvice(called, originOf(repository, event, payload))
    : undefined;
}

function workflowOf(cell: Cell, { files, fromForge }: AcceptedEvent, file: string): Workflow {
  if (fromForge?.tooLarge.includes(file)) {
    refuse({ file, line: 1, column: 1 }, `the file is over the limit of ${LIMITS.fileCharacters} characters`);
  }
  return workflowIn(cell, files, file);
}

function whyNot(workflow: Workflow, event: AcceptedEvent, budget: Budget): string | undefined {
  const match = matchTrigger(workflow, event, budget);
  if (!match.matched) return match.reason;
  return selectJobs(workflow, event.jobs).length === 0
    ? `it has no job ${event.jobs.join(' or ')}`
    : undefined;
}

const runIdOf = (tenant: string, event: AcceptedEvent, file: string) => derivedId(16, tenant, event.id, file);

async function startRun(
  cell: Cell,
  tenant: string,
  event: AcceptedEvent,
  workflow: Workflow,
  wanted: Definition,
  turn: Turn,
): Promise<string> {
  const id = runIdOf(tenant, event, workflow.file);
  const definition = await createDefinition(cell, tenant, id, wanted);
  const { title, concurrency } = turn.take(() => planRun(workflow, definition));
  const { repository, scope, hostedId, number, file, ref, sha, forge } = definition;
  const root = rootNode(concurrency ? [groupOf(definition, concurrency)] : []);
  const needsApproval =
    event.fromForge?.needsApproval ||
    (definition.fork !== undefined && forksNeedApproval(await readPools(cell), tenant));
  const run: Run = {
    ...{ tenant, id, number, repository, scope, hostedId, file, title, ref, sha, forge },
    ...captionOf(definition.github),
    audience: forge && GITHUB_AUDIENCE,
    workflow: (workflow.name ?? file).slice(0, 255),
    event: event.event,
    createdAt: event.receivedAt,
    firstCreatedAt: event.receivedAt,
    nodes: [needsApproval ? withheld(root, event.receivedAt) : root],
    nextNode: 1,
    ...emptyOutbox(),
  };
  await createListedRun(cell, event, workflow, run);
  return id;
}

/** `github.run_id`, which workflows take for a number that grows. An event's runs share its time, so they count on. */
export function numericRunId({ id, receivedAt, workflows }: AcceptedEvent, file: string): string {
  return String(receivedAt * 1000 + ((shardOf(id, 1000) + workflows.indexOf(file)) % 1000));
}

async function define(
  cell: Cell,
  tenant: string,
  event: AcceptedEvent,
  { workflow, called, dispatch }: Chosen,
  vars: Strings,
  numbers: RunNumbers,
): Promise<Definition> {
  const { repository, ref, sha, jobs, matrix, priority, unmatched, secrets, snapshot, vouched } = event;
  const origin = originOf(repository, event.event, event.payload);

  const counter = counterOf(event, workflow.file);
  const number = numbers[counter] ?? (await nextRunNumber(cell, tenant, counter));
  const github = githubContext({
    ...event,
    payload: dispatch ? { ...event.payload, inputs: dispatch.eventInputs } : event.payload,
    workflow,
    addresses: event.fromForge?.addresses,
    refProtected: event.fromForge?.refProtected,
    runId: numericRunId(event, workflow.file),
    runNumber: number,
    runAttempt: 1,
  });
  return {
    ...{
      repository,
      ref,
      sha,
      jobs,
      matrix,
      priority,
      unmatched,
      secrets,
      snapshot,
      vouched,
      number,
      vars,
      ...origin,
    },
    scope: event.scope,
    hostedId: event.hostedId,
    event: event.event,
    env: event.env,
    forge: event.fromForge?.link,
    file: workflow.file,
    files: Object.fromEntries([workflow.file, ...called].map((file) => [file, event.files[file] ?? ''])),
    github: origin.restricted ? { ...github, secret_source: 'None' } : github,
    inputs: dispatch?.inputs ?? {},
  };
}
