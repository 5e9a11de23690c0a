// What GitHub accepts and its author cannot have meant. Only `waggle check` loads this: a run takes the file as it is.
import { StringDefinition } from '@actions/workflow-parser/templates/schema/string-definition';
import { getWorkflowSchema } from '@actions/workflow-parser/workflows/workflow-schema';
import { didYouMean, type Position, type Problem } from '../core/problem.ts';
import {
  type Condition,
  type Expression,
  expressionsIn,
  field,
  oneOrMany,
  sourceText,
  type Template,
} from '../core/template.ts';
import type { CompositeAction, Job, Step, Workflow } from '../parse/model.ts';
import {
  type KnownContexts,
  matrixOf,
  missesIn,
  needsOf,
  pathOf,
  stepsOf,
  suggestion,
} from './context-slips.ts';

/** Those that GitHub's runner knows how to call. */
const SHELLS = ['bash', 'sh', 'python', 'pwsh', 'powershell', 'cmd'];

/** An expression, and what it finds when it is evaluated. */
interface Use {
  expression: Expression | Condition;
  contexts: KnownContexts;
}

export function workflowSlips(workflow: Workflow, source: string): Problem[] {
  const jobs = workflow.jobs.filter((job) => job.kind === 'steps');
  return [
    ...typeSlips(workflow),
    ...[workflow, ...jobs].flatMap(({ defaults }) => shellSlips(field(defaults, 'shell'))),
    ...jobs.flatMap(({ steps }) => [...steps.flatMap(stepSlips), ...targetSlips(steps)]),
    ...contextSlips(
      workflow.jobs.flatMap((job) => jobUses(job, workflow.jobs)),
      source,
    ),
  ];
}

/** Its `matrix` is that of whichever job uses it. */
export function actionSlips({ steps, outputs }: CompositeAction, source: string): Problem[] {
  const uses = [...stepUses(steps, new Map()), ...usesIn([outputs], new Map([['steps', stepsOf(steps)]]))];
  return [...steps.flatMap(stepSlips), ...contextSlips(uses, source)];
}

function typeSlips({ on }: Workflow): Problem[] {
  return [...on].flatMap(([event, { settings, types }]) => {
    const known = activityTypes(event);
    if (!types || known.length === 0) return [];
    return oneOrMany(field(settings, 'types')).flatMap((item) => {
      const type = sourceText(item);
      if (known.includes(type)) return [];
      const message = `"${event}" has no type "${type}", so that starts no run.${suggestion(type, known)}`;
      return [{ ...item.at, message }];
    });
  });
}

/** From the schema that GitHub gives to editors. It has none for `repository_dispatch`, whose types are the sender's. */
function activityTypes(event: string): string[] {
  const schema = getWorkflowSchema();
  const definition = schema.definitions[`${event.replaceAll('_', '-')}-activity-type`];
  if (!definition) return [];
  return schema
    .getScalarDefinitions(definition)
    .flatMap((each) => (each instanceof StringDefinition ? [each.constant] : []));
}

function stepSlips(step: Step): Problem[] {
  const { timeoutMinutes, continueOnError } = step;
  return [
    ...(step.kind === 'run' ? shellSlips(step.shell) : []),
    ...fractionSlips(timeoutMinutes),
    ...textSlips('timeout-minutes', timeoutMinutes),
    ...textSlips('continue-on-error', continueOnError),
  ];
}

function fractionSlips(limit: Template | undefined): Problem[] {
  if (limit?.kind !== 'literal' || typeof limit.value !== 'number' || limit.value % 1 <= 0) return [];
  const effect = limit.value < 1 ? 'no limit at all' : Math.trunc(limit.value);
  return [
    {
      ...limit.at,
      message: `on GitHub a step's "timeout-minutes" counts whole minutes, so this is ${effect}`,
    },
  ];
}

/** Variables and outputs are always text, whatever they look like. */
function textSlips(key: string, value: Template | undefined): Problem[] {
  const path = value?.kind === 'expression' && pathOf(value.tree)?.join('.');
  if (!path || !/^(env|vars|secrets|(steps|needs)\.[^.]+\.outputs)\.[^.]+$/i.test(path)) return [];
  return [{ ...value.at, message: `${path} is text, which "${key}" ignores. Write fromJSON(${path})` }];
}

function targetSlips(steps: Step[]): Problem[] {
  const foreground = new Set(steps.filter((step) => !step.background).map((step) => step.contextName));
  return steps.flatMap((step) =>
    ('targets' in step ? step.targets : [])
      .filter((id) => foreground.has(id))
      .map((id) => ({
        ...step.at,
        message: `step "${id}" has no "background: true", so "${step.kind}" has nothing to do for it`,
      })),
  );
}

function shellSlips(setting: Template | undefined): Problem[] {
  if (setting?.kind !== 'literal') return [];
  const shell = sourceText(setting).trim();
  if (shell === '' || shell.includes('{0}') || SHELLS.includes(shell.toLowerCase())) return [];
  const meant = shell.includes(' ') ? '' : didYouMean(shell, SHELLS);
  const advice = `${meant} ${meant ? 'Or write' : 'Write'} "${shell} {0}", where {0} is the script's path`;
  return [
    { ...setting.at, message: `the shell "${shell}" is not built in, so a step fails with it.${advice}` },
  ];
}

function jobUses(job: Job, jobs: Job[]): Use[] {
  const contexts: KnownContexts = new Map([
    ['matrix', matrixOf(job)],
    ['needs', needsOf(job, jobs)],
  ]);
  const common = [
    { expression: job.if, contexts },
    ...usesIn([job.name, job.strategy, job.concurrency], contexts),
  ];
  if (job.kind === 'call') {
    return [...common, ...usesIn([job.with, job.secrets === 'inherit' ? undefined : job.secrets], contexts)];
  }
  const { runsOn, timeoutMinutes, continueOnError, environment, env, defaults, container, services } = job;
  return [
    ...common,
    ...usesIn(
      [runsOn, timeoutMinutes, continueOnError, environment, env, defaults, container, services],
      contexts,
    ),
    ...stepUses(job.steps, contexts),
    ...usesIn([job.outputs, job.environmentUrl], new Map(contexts).set('steps', stepsOf(job.steps))),
  ];
}

function stepUses(steps: Step[], ofJob: KnownContexts): Use[] {
  const atEnd = new Map(ofJob).set('steps', stepsOf(steps));
  return steps.flatMap((step, index) => {
    const contexts = new Map(ofJob).set('steps', stepsOf(steps, index));
    // `continue-on-error` is evaluated after its step has run.
    const afterwards = step.continueOnError && new Map(ofJob).set('steps', stepsOf(steps, index + 1));
    return [
      { expression: step.if, contexts },
      ...usesIn([step.name, step.timeoutMinutes], contexts),
      ...(afterwards ? usesIn([step.continueOnError], afterwards) : []),
      // An action's `post` gets these evaluated again, after the last step.
      ...(step.kind === 'uses' ? usesIn([step.env, step.with], atEnd) : []),
      ...(step.kind === 'run'
        ? usesIn([step.env, step.run, step.shell, step.workingDirectory], contexts)
        : []),
    ];
  });
}

function usesIn(templates: (Template | undefined)[], contexts: KnownContexts): Use[] {
  return templates.flatMap(expressionsIn).map((expression) => ({ expression, contexts }));
}

/** What an anchor shares between jobs may be meant for only some of them, so it must miss wherever it is used. */
function contextSlips(uses: Use[], source: string): Problem[] {
  const lines = source.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const byPlace = Map.groupBy(uses, ({ expression: { at, source } }) => `${at.line}:${at.column}:${source}`);
  return [...byPlace.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const missesOf = ({ expression, contexts }: Use) => missesIn(expression.tree, contexts);
    const elsewhere = others.map((use) => new Set(missesOf(use).map(({ path }) => path.join('.'))));
    return missesOf(first)
      .filter(({ path }) => elsewhere.every((missed) => missed.has(path.join('.'))))
      .map(({ path, message }) => ({ ...placeOf(path, first.expression, lines), message }));
  });
}

/** A script is one expression, which starts where the script does. */
function placeOf(path: string[], { at, source }: Use['expression'], lines: string[]): Position {
  const written = new RegExp(`(?<![\\w.-])${path.map(RegExp.escape).join('\\.')}(?![\\w-])`, 'g');
  if (source.search(written) < 0) return at;
  for (let line = at.line; line <= lines.length; line++) {
    written.lastIndex = line === at.line ? at.column - 1 : 0;
    const found = written.exec(lines[line - 1] ?? '');
    if (found) return { ...at, line, column: found.index + 1 };
  }
  return at;
}
