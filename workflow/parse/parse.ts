import { getWorkflowSchema } from '@actions/workflow-parser/workflows/workflow-schema';
import * as z from 'zod';
import { LIMITS } from '../core/limits.ts';
import { mapOrRefuse, type Problem, refuse } from '../core/problem.ts';
import {
  expressionsIn,
  type Field,
  field,
  fields,
  oneOrMany,
  sourceText,
  type Template,
  textField,
} from '../core/template.ts';
import { type Scale, WEIGHTS } from '../core/weight.ts';
import { evaluate, evaluateAs } from '../expressions/evaluate.ts';
import { parseCondition, propertyOf, type Vocabulary } from '../expressions/expression.ts';
import { readDocument } from './document.ts';
import { readMatrix } from './matrix.ts';
import type { DeclaredPermissions, Job, StepsJob, Workflow } from './model.ts';
import { inNeedsOrder, resolveNeeds } from './needs.ts';
import { readOn } from './on.ts';
import { checkId, readSteps } from './steps.ts';
import { parseWorkflowUses } from './uses.ts';

/** Keys that GitHub's schema has and Waggle does not implement. */
const UNSUPPORTED_JOB_KEYS = ['snapshot', 'cancel-timeout-minutes'];

const Levels = z.union([
  z.enum(['read-all', 'write-all']),
  z.record(z.string(), z.enum(['read', 'write', 'none'])),
]);

export function parseWorkflow(file: string, source: string, scale: Scale = { weight: 0 }): Workflow {
  const root = readDocument(file, source, getWorkflowSchema(), 'workflow-root', scale);
  const schedules = oneOrMany(field(field(root, 'on'), 'schedule')).length;
  scale.weight += Math.min(schedules, LIMITS.schedules) * WEIGHTS.schedule;
  return {
    file,
    name: textField(root, 'name') || undefined,
    runName: field(root, 'run-name'),
    ...readOn(field(root, 'on') ?? refuse(root.at, 'the workflow has no "on", so no event would start it')),
    env: field(root, 'env'),
    defaults: field(field(root, 'defaults'), 'run'),
    permissions: readPermissions(root),
    concurrency: field(root, 'concurrency'),
    jobs: readJobs(field(root, 'jobs') ?? root),
    weight: scale.weight,
  };
}

function readJobs(mapping: Template): Job[] {
  const definitions = fields(mapping);
  if (definitions.length === 0) refuse(mapping.at, 'the workflow has no jobs');
  if (definitions.length > LIMITS.jobs)
    refuse(mapping.at, `the workflow has more than the limit of ${LIMITS.jobs} jobs`);

  const keys = new Map(definitions.map(({ name }) => [name.toLowerCase(), name]));
  const jobs = mapOrRefuse(definitions, (definition) => readJob(definition, keys));
  inNeedsOrder(jobs);
  return jobs;
}

function readJob({ name: key, value: job, at }: Field, keys: Map<string, string>): Job {
  checkId('job key', key, at);
  const common = {
    key,
    name: field(job, 'name'),
    needs: resolveNeeds(key, oneOrMany(field(job, 'needs')), keys),
    if: parseCondition(field(job, 'if'), at, vocabularyOf('job-if')),
    strategy: field(job, 'strategy'),
    permissions: readPermissions(job),
    concurrency: field(job, 'concurrency'),
    at,
  };
  const matrix = field(common.strategy, 'matrix');
  if (matrix && expressionsIn(matrix).length === 0) readMatrix(evaluate(matrix, { contexts: {} }), matrix);

  const uses = field(job, 'uses');
  if (!uses) return { kind: 'steps', ...common, ...readStepsJob(key, job) };

  const secrets = field(job, 'secrets');
  return {
    kind: 'call',
    ...common,
    uses: parseWorkflowUses(sourceText(uses), uses.at),
    with: field(job, 'with'),
    secrets: secrets?.kind === 'literal' ? 'inherit' : secrets,
  };
}

function readStepsJob(key: string, job: Template): Omit<StepsJob, keyof Job> {
  const items = oneOrMany(field(job, 'steps'));
  if (items.length === 0) refuse(job.at, `job "${key}" has no steps`);
  const environment = field(job, 'environment');
  return {
    runsOn: field(job, 'runs-on') ?? refuse(job.at, `job "${key}" has no "runs-on"`),
    timeoutMinutes: field(job, 'timeout-minutes'),
    continueOnError: field(job, 'continue-on-error'),
    environment: field(environment, 'name') ?? environment,
    environmentUrl:
      environment?.kind === 'expression' ? propertyOf(environment, 'url') : field(environment, 'url'),
    env: field(job, 'env'),
    defaults: field(field(job, 'defaults'), 'run'),
    container: field(job, 'container'),
    services: field(job, 'services'),
    outputs: field(job, 'outputs'),
    steps: readSteps(items, vocabularyOf('step-if')),
    unsupported: unsupportedIn(job),
  };
}

function unsupportedIn(job: Template): Problem[] {
  return fields(job)
    .filter(({ name }) => UNSUPPORTED_JOB_KEYS.includes(name))
    .map(({ name, at }) => ({ ...at, message: `"${name}" is not supported yet, so this job cannot run` }));
}

function readPermissions(owner: Template): DeclaredPermissions | undefined {
  const template = field(owner, 'permissions');
  return template && { levels: evaluateAs(Levels, template, { contexts: {} }), at: template.at };
}

function vocabularyOf(definition: string): Vocabulary {
  return getWorkflowSchema().getDefinition(definition).readerContext;
}
