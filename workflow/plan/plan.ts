// What the orchestrator decides from a workflow before any runner sees a job.
import * as z from 'zod';
import { LIMITS } from '../core/limits.ts';
import { refuse, WorkflowError } from '../core/problem.ts';
import {
  field,
  isObject,
  type Json,
  type JsonObject,
  sameName,
  sourceText,
  type Template,
} from '../core/template.ts';
import { Batch } from '../expressions/batch.ts';
import {
  conform,
  evaluate,
  evaluateAs,
  evaluateBoolean,
  evaluateCondition,
  evaluateNumber,
  evaluateString,
  expected,
  Flag,
  Quantity,
  type Scope,
  type Status,
  Text,
} from '../expressions/evaluate.ts';
import { type Combination, expandMatrix, matrixSelector, nameWithValues } from '../parse/matrix.ts';
import type { Job, StepsJob, Workflow } from '../parse/model.ts';
import { inNeedsOrder } from '../parse/needs.ts';

export type { Status } from '../expressions/evaluate.ts';

export interface Contexts {
  github: object;
  needs: object;
  vars: object;
  inputs: object;
}

export interface Concurrency {
  /** As written. Groups are compared ignoring case. */
  group: string;
  cancelInProgress: boolean;
  queue: 'single' | 'max';
}

interface RunPlan {
  title?: string;
  concurrency?: Concurrency;
}

/** One job of a matrix, or the only one of a job without a matrix. */
export interface Leg {
  name: string;
  matrix: JsonObject | null;
  /** The `strategy` context. Its index and total count the whole matrix, whatever a filter left out. */
  strategy: { 'fail-fast': boolean; 'job-index': number; 'job-total': number; 'max-parallel': number };
  /** `runs-on` in lower case, with a runner group as `group:NAME`. Empty for a call. */
  labels: string[];
  timeoutMinutes: number;
  continueOnError: boolean;
  concurrency?: Concurrency;
  environment?: string;
}

interface Expansion {
  failFast: boolean;
  maxParallel?: number;
  legs: Leg[];
}

const DEFAULT_TIMEOUT_MINUTES = 360;

const Strategy = z.strictObject(
  { 'fail-fast': Flag.nullish(), 'max-parallel': Quantity.nullish(), matrix: z.custom<Json>().optional() },
  expected('a mapping'),
);

const ConcurrencySettings = z.strictObject({
  group: Text,
  'cancel-in-progress': Flag.nullish(),
  queue: z.enum(['single', 'max']).nullish(),
});

/** The name of a label, a runner group or an environment. */
const Name = Text.refine(
  (name) => name.length <= LIMITS.labelCharacters,
  `longer than the limit of ${LIMITS.labelCharacters} characters`,
);

const Label = Name.refine((label) => label !== '', 'a label of "runs-on" is empty');
const RunsOn = z.strictObject({
  group: Label.optional(),
  labels: z
    .preprocess((labels) => (Array.isArray(labels) ? labels : [labels]), z.array(Label).max(LIMITS.labels))
    .optional(),
});

const Environment = z.strictObject({ name: Name, url: Text.optional(), deployment: Flag.optional() });

export function planRun(
  workflow: Workflow,
  contexts: Omit<Contexts, 'needs'>,
  batch = new Batch(LIMITS.titleSteps),
): RunPlan {
  const scope = { contexts, batch };
  return {
    title: evaluateString(workflow.runName, scope)?.trim().slice(0, LIMITS.titleCharacters) || undefined,
    concurrency: concurrencyOf(workflow.concurrency, scope),
  };
}

/** `status` covers all of the job's ancestors, not only its needs: a skip carries through `always()`. */
export function jobRuns(job: Job, contexts: Contexts, status: Status, batch?: Batch): boolean {
  return evaluateCondition(job.if, { contexts, status, batch });
}

export function expandJob(
  job: Job,
  contexts: Contexts,
  matrixFilter: Record<string, string[]>,
  batch = new Batch(),
): Expansion {
  if (job.kind === 'steps' && job.unsupported.length > 0) throw new WorkflowError(job.unsupported);
  const { failFast, maxParallel, variants } = expandStrategy(job, contexts, matrixFilter, batch);
  return {
    failFast,
    maxParallel,
    legs: variants.map((variant) => {
      const { matrix, strategy } = variant;
      const scope = { contexts: { ...contexts, matrix, strategy }, batch };
      return {
        name: jobName(job, variant, scope),
        matrix,
        strategy,
        concurrency: concurrencyOf(job.concurrency, scope),
        ...(job.kind === 'steps'
          ? runnerSettings(job, scope)
          : { labels: [], timeoutMinutes: DEFAULT_TIMEOUT_MINUTES, continueOnError: false }),
      };
    }),
  };
}

/** The named jobs and what they need, in the file's order. */
export function selectJobs(workflow: Workflow, keys: string[]): Job[] {
  if (keys.length === 0) return workflow.jobs;
  const named = workflow.jobs.filter((job) => keys.some((key) => sameName(key, job.key)));
  const selected = new Set(inNeedsOrder(workflow.jobs, named));
  return workflow.jobs.filter((job) => selected.has(job));
}

/** What `strategy` alone decides of a leg. */
export interface Variant extends Pick<Leg, 'matrix' | 'strategy'> {
  combination?: Combination;
}

export function expandStrategy(
  job: Job,
  contexts: Contexts,
  matrixFilter: Record<string, string[]>,
  batch?: Batch,
): Omit<Expansion, 'legs'> & { variants: Variant[] } {
  const settings = job.strategy ? evaluateAs(Strategy, job.strategy, { contexts, batch }) : {};
  const failFast = settings['fail-fast'] ?? true;
  const limit = Math.trunc(settings['max-parallel'] ?? 0);
  const maxParallel = limit > 0 ? Math.min(limit, Number.MAX_SAFE_INTEGER) : undefined;
  const strategyAt = (index: number, total: number): Leg['strategy'] => ({
    'fail-fast': failFast,
    'job-index': index,
    'job-total': total,
    'max-parallel': maxParallel ?? total,
  });
  if (!job.strategy || settings.matrix === undefined) {
    return { failFast, maxParallel, variants: [{ matrix: null, strategy: strategyAt(0, 1) }] };
  }

  const all = expandMatrix(settings.matrix, field(job.strategy, 'matrix') ?? job.strategy);
  const selected = matrixSelector(all, matrixFilter);
  const variants = all
    .map((combination, index) => ({
      combination,
      matrix: combination.values,
      strategy: strategyAt(index, all.length),
    }))
    .filter(({ combination }) => selected(combination));
  return { failFast, maxParallel, variants };
}

/** A name with an expression in it stands as it is. Any other gets the matrix values after it. */
export function jobName(job: Job, { combination }: Variant, scope: Scope): string {
  const computed = job.name?.kind === 'expression' && evaluateString(job.name, scope).trim();
  if (computed) return computed.slice(0, LIMITS.titleCharacters);
  const name =
    (job.name?.kind === 'literal' && sourceText(job.name).slice(0, LIMITS.titleCharacters)) || job.key;
  return combination ? nameWithValues(name, combination) : name;
}

export function labelsOf({ runsOn }: StepsJob, scope: Scope): string[] {
  const value = evaluate(runsOn, scope);
  const { group, labels = [] } = conform(RunsOn, isObject(value) ? value : { labels: value }, runsOn);
  const all = group === undefined ? labels : [`group:${group}`, ...labels];
  if (all.length === 0) refuse(runsOn.at, '"runs-on" has no labels');
  return [...new Set(all.map((label) => label.toLowerCase()))];
}

function runnerSettings(
  job: StepsJob,
  scope: Scope,
): Pick<Leg, 'labels' | 'timeoutMinutes' | 'continueOnError' | 'environment'> {
  const timeout = evaluateNumber(job.timeoutMinutes, scope);
  if (job.timeoutMinutes && timeout !== undefined && timeout < 0) {
    refuse(job.timeoutMinutes.at, '"timeout-minutes" cannot be negative');
  }
  return {
    labels: labelsOf(job, scope),
    timeoutMinutes: Math.min(timeout || DEFAULT_TIMEOUT_MINUTES, LIMITS.timeoutMinutes),
    continueOnError: evaluateBoolean(job.continueOnError, scope) ?? false,
    environment: environmentOf(job.environment, scope),
  };
}

/** An empty name means no environment, which is how a workflow makes one conditional. */
function environmentOf(template: Template | undefined, scope: Scope): string | undefined {
  if (!template) return undefined;
  const value = evaluate(template, scope);
  return (
    (isObject(value) ? conform(Environment, value, template).name : conform(Name, value, template)) ||
    undefined
  );
}

function concurrencyOf(template: Template | undefined, scope: Scope): Concurrency | undefined {
  if (!template) return undefined;
  const value = evaluate(template, scope);
  const settings = conform(ConcurrencySettings, isObject(value) ? value : { group: value }, template);
  const { group } = settings;
  const cancelInProgress = settings['cancel-in-progress'] ?? false;
  const queue = settings.queue ?? 'single';
  if (group === '') refuse(template.at, 'the concurrency group is empty');
  if (group.length > LIMITS.concurrencyGroupCharacters) {
    refuse(
      template.at,
      `the concurrency group is longer than the limit of ${LIMITS.concurrencyGroupCharacters}`,
    );
  }
  if (cancelInProgress && queue === 'max')
    refuse(template.at, '"queue: max" cannot go with "cancel-in-progress"');
  return { group, cancelInProgress, queue };
}
