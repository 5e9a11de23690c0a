/** Answers the questions that `progress` raises: the part of orchestration that reads the workflow. */

import type { Permissions } from '../../../protocol/ci/runner.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { refuse, WorkflowError } from '../../../workflow/core/problem.ts';
import { sourceText } from '../../../workflow/core/template.ts';
import { Batch, Overspent } from '../../../workflow/expressions/batch.ts';
import type { CallJob, ChainLink, Job, Workflow } from '../../../workflow/parse/model.ts';
import { calledFile, callInputs } from '../../../workflow/plan/call.ts';
import { whenUnmatched } from '../../../workflow/plan/labels.ts';
import { jobPermissions } from '../../../workflow/plan/permissions.ts';
import {
  type Concurrency,
  type Contexts,
  expandJob,
  jobRuns,
  type Leg as MatrixLeg,
  planRun,
  type Status,
  selectJobs,
} from '../../../workflow/plan/plan.ts';
import { secretsUsed } from '../../../workflow/plan/secrets.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { scopeIn } from '../../repositories/scope.ts';
import { groupId } from '../groups/store.ts';
import { type Definition, isTrusted } from '../runs/definition.ts';
import { type Draft, doneLeg } from '../runs/draft.ts';
import type { PlannedLeg } from '../runs/plan.ts';
import { approvalExpiry, type Question } from '../runs/progress.ts';
import { type Group, type Leg, type LegAddress, type Node, ROOT } from '../runs/run.ts';
import { labelOf, legCount, resultOf } from '../runs/tree.ts';
import { objection } from '../secrets/environments.ts';
import { ownKey, type Scope, type Sources } from './sources.ts';

/** Keeps a run's item well inside DynamoDB's 400 KB. */
export const RUN_LIMITS = { nodes: 2000, legs: 5000 };

/** A workflow that cannot be evaluated, or a blob that cannot be read, fails the job in question and no more. */
export async function answer(draft: Draft, sources: Sources, question: Question): Promise<void> {
  try {
    switch (question.kind) {
      case 'plan':
        return await plan(draft, sources, question.node);
      case 'check':
        return await check(draft, sources, question.address);
      case 'open':
        return await open(draft, sources, question.address);
    }
  } catch (error) {
    if (!(error instanceof WorkflowError || error instanceof Overspent || error instanceof Corrupt))
      throw error;
    if (question.kind === 'plan') question.node.legs = [doneLeg('failure', error.message)];
    else draft.end(question.address, 'failure', error.message);
  }
}

async function open(draft: Draft, sources: Sources, address: LegAddress): Promise<void> {
  // A re-run of failed jobs brings its children along.
  if (draft.children(address).length === 0) {
    const { workflow, namePrefix } = await sources.scope(draft, address);
    const { key: callerKey, parent } = draft.node(address.node);
    const jobs = selectJobs(workflow, parent ? [] : (await sources.definition()).jobs);
    if (draft.run.nodes.length + jobs.length > RUN_LIMITS.nodes) {
      return draft.end(
        address,
        'failure',
        `a run may have ${RUN_LIMITS.nodes} jobs, a matrix counting as one`,
      );
    }

    const numbers = new Map(jobs.map(({ key }) => [key, draft.run.nextNode++]));
    for (const job of jobs) {
      const key = parent ? `${callerKey}/${job.key}` : job.key;
      const name = namePrefix + ((job.name?.kind === 'literal' && sourceText(job.name)) || job.key);
      draft.add({
        number: numbers.get(job.key) ?? 0,
        key,
        name: name === key ? undefined : name.slice(0, 100),
        parent: address,
        needs: job.needs.flatMap((need) => numbers.get(need) ?? []),
        call: job.kind === 'call',
        legs: [],
      });
    }
  }
  draft.leg(address).state = 'active';
}

async function check(draft: Draft, sources: Sources, address: LegAddress): Promise<void> {
  const leg = draft.leg(address);
  const definition = await sources.definition();
  const environment = await sources.environment(leg.environment ?? '');
  const refusal = objection(environment, definition.ref, isTrusted(definition));
  if (refusal) return draft.end(address, 'failure', refusal);
  if (environment.waitSeconds > 0) leg.notBefore = draft.author.now + environment.waitSeconds * SECOND_MS;
  if (!environment.approval) return draft.admit(address);
  leg.state = 'approval';
  leg.approvalExpiresAt = approvalExpiry(draft.author.now);
}

async function plan(draft: Draft, sources: Sources, node: Node): Promise<void> {
  const caller = draft.leg(node.parent ?? ROOT);
  if (caller.cancel?.force) {
    node.legs = [doneLeg('cancelled', caller.cancel.reason)];
    return;
  }

  const scope = await sources.scope(draft, node.parent ?? ROOT);
  const job = jobIn(scope.workflow, ownKey(node));
  const batch = new Batch();
  const needs = await sources.results(
    draft,
    node.needs.map((need) => draft.node(need)),
    batch,
  );
  const contexts = { ...scope.contexts, needs };
  const runs = (status: Status): boolean => jobRuns(job, contexts, status, batch);

  const ancestors = draft.ancestors(node);
  const unmet = ancestors.filter(({ legs }) => resultOf(legs) !== 'success');
  const failure = unmet.some(({ legs }) => resultOf(legs) === 'failure');
  const whenCancelled = { success: false, failure, cancelled: true };
  const status = caller.cancel ? whenCancelled : { success: unmet.length === 0, failure, cancelled: false };
  if (!runs(status)) {
    const blocked = unmet.length > 0 && runs({ success: true, failure: false, cancelled: false });
    node.legs = [
      caller.cancel
        ? doneLeg('cancelled', caller.cancel.reason)
        : doneLeg('skipped', blocked ? blame(draft, node, unmet) : 'its "if" is false'),
    ];
    return;
  }
  const survivesCancel = runs(whenCancelled);
  Object.assign(node, await expand(draft, sources, { node, scope, job, contexts, batch }), {
    survivesCancel,
  });
}

/** Names the job where the trouble began, which may be several needs away. */
function blame(draft: Draft, node: Node, unmet: Node[]): string {
  const isOrigin = (ancestor: Node) =>
    resultOf(ancestor.legs) !== 'skipped' ||
    !draft.ancestors(ancestor).some((earlier) => unmet.includes(earlier));
  const origin = unmet.find(isOrigin) ?? node;
  const fate = {
    failure: 'failed',
    cancelled: 'was cancelled',
    skipped: 'was skipped',
    success: 'succeeded',
  };
  const why = resultOf(origin.legs) === 'skipped' ? ` (${origin.legs[0]?.reason})` : '';
  const via = node.needs
    .map((need) => draft.node(need))
    .find((need) => !node.needs.includes(origin.number) && draft.ancestors(need).includes(origin));
  const path = via ? `${labelOf(via)}, which depends on ${labelOf(origin)}` : labelOf(origin);
  return `it needs ${path}, which ${fate[resultOf(origin.legs)]}${why}`;
}

interface Site {
  node: Node;
  scope: Scope;
  job: Job;
  contexts: Scope['contexts'] & { needs: Record<string, unknown> };
  batch: Batch;
}

async function expand(draft: Draft, sources: Sources, site: Site): Promise<Partial<Node>> {
  const { node, scope, job, contexts, batch } = site;
  const definition = await sources.definition();
  const { failFast, maxParallel, legs: matrix } = expandJob(job, contexts, definition.matrix, batch);
  if (matrix.length === 0) return { legs: [doneLeg('skipped', 'none of its matrix was selected')] };
  if (legCount(draft.run) + matrix.length > RUN_LIMITS.legs) {
    refuse(job.at, `a run may have ${RUN_LIMITS.legs} jobs, with those of its matrices`);
  }

  const calleeFile = job.kind === 'call' ? calledFile(scope.workflow.file, job) : undefined;
  const callee = calleeFile === undefined ? undefined : await sources.workflow(calleeFile);
  const callOf = callee && job.kind === 'call' ? calling(job, callee, contexts, batch) : undefined;
  const held = draft.enclosing(node).flatMap(({ groups = [] }) => groups);
  const legs: Leg[] = [];
  const planned: PlannedLeg[] = [];
  for (const each of matrix) {
    const { name, labels, timeoutMinutes, environment, strategy } = each;
    const { passes, concurrency } = callOf?.(each) ?? {};
    planned.push({
      name: scope.namePrefix + name,
      matrix: each.matrix,
      strategy,
      labels,
      timeoutMinutes,
      environment,
      passes,
    });

    const groups = [each.concurrency, concurrency].flatMap((given) =>
      given ? groupOf(definition, given) : [],
    );
    refuseDeadlock(job, [...held, ...groups]);
    legs.push({
      state: 'held',
      tolerant: each.continueOnError || undefined,
      environment,
      groups: groups.length > 0 ? groups : undefined,
      ...(!callee && (await endIfUnmatched(draft, sources, labels))),
    });
  }

  const chain = await chainOf(sources, scope, job);
  const permissions = jobPermissions(chain);
  const id = sources.addPlan({
    file: scope.workflow.file,
    key: job.key,
    needs: contexts.needs,
    inputs: contexts.inputs,
    callers: scope.callers,
    callee: calleeFile,
    exclusive: held.length > 0 || job.concurrency !== undefined,
    permissions: definition.restricted ? readOnly(permissions) : permissions,
    secrets: definition.restricted ? { outer: [], own: [] } : secretsUsed(chain),
    legs: planned,
  });
  const hasOutputs =
    job.kind === 'steps' ? job.outputs !== undefined : callee?.callable?.outputs.length !== 0;
  return { legs, plan: id, failFast, maxParallel, hasOutputs };
}

/** `continue-on-error` does not excuse a job that never started. */
async function endIfUnmatched(draft: Draft, sources: Sources, labels: string[]): Promise<Leg | undefined> {
  const { unmatched: policy } = await sources.definition();
  if (policy === 'wait' || (await sources.route(draft, labels)).length > 0) return undefined;
  const { outcome, reason } = whenUnmatched(labels, await sources.labelsOffered(), policy);
  return {
    ...doneLeg(outcome === 'skip' ? 'skipped' : 'failure', reason),
    unmatched: true,
    tolerant: undefined,
  };
}

function calling(
  job: CallJob,
  callee: Workflow,
  contexts: Contexts,
  batch: Batch,
): (leg: MatrixLeg) => { passes: Record<string, unknown>; concurrency?: Concurrency } {
  const inputsFor = callInputs(job, callee, batch);
  const { github, vars } = contexts;
  return ({ matrix, strategy }) => {
    const passes = inputsFor({ ...contexts, matrix, strategy });
    return { passes, concurrency: planRun(callee, { github, vars, inputs: passes }, batch).concurrency };
  };
}

export function groupOf(definition: Definition, { group, cancelInProgress, queue }: Concurrency): Group {
  const id = groupId(scopeIn(definition), definition.fork, group);
  return { id, name: group.slice(0, 100), cancelInProgress, queue };
}

function refuseDeadlock(job: Job, groups: Group[]): void {
  const twice = groups.find((group, index) => groups.findIndex(({ id }) => id === group.id) < index);
  if (twice)
    refuse(
      job.at,
      `job "${job.key}" would wait for concurrency group "${twice.name}", which its own workflow holds`,
    );
}

async function chainOf(sources: Sources, { callers, workflow }: Scope, job: Job): Promise<ChainLink[]> {
  const outer = await Promise.all(
    callers.map(async ({ file, key }) => {
      const workflow = await sources.workflow(file);
      return { workflow, job: jobIn(workflow, key) };
    }),
  );
  return [...outer, { workflow, job }];
}

function jobIn(workflow: Workflow, key: string): Job {
  const job = workflow.jobs.find((job) => job.key === key);
  if (!job) throw new Corrupt(`job "${key}" of ${workflow.file}`);
  return job;
}

function readOnly(permissions: Permissions): Permissions {
  const lowered = Object.entries(permissions).map(([scope, level]) => [
    scope,
    level === 'write' ? 'read' : level,
  ]);
  return { ...Object.fromEntries(lowered), 'id-token': 'none' };
}
