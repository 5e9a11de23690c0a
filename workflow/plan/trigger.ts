import { LIMITS } from '../core/limits.ts';
import { didYouMean, mapOrRefuse, refuse } from '../core/problem.ts';
import { property, sameName } from '../core/template.ts';
import { evaluateString } from '../expressions/evaluate.ts';
import { DEFAULT_TYPES } from '../parse/events.ts';
import type { Filter, InputDefinition, Trigger, Workflow } from '../parse/model.ts';
import { patternList } from '../parse/pattern.ts';
import { payloadText } from './github-context.ts';

export interface TriggerEvent {
  event: string;
  payload: Record<string, unknown>;
  ref: string;
  /** Without it, path filters pass. */
  changedFiles?: string[];
  /** The message of a pull request's last commit, which its payload lacks. */
  headMessage?: string;
  /** Branch, tag and path filters and `[skip ci]` do not apply. The event and its type still have to match. */
  ignoreFilters: boolean;
}

export type Match = { matched: true } | { matched: false; reason: string };

/** Whether a filter lets at least one of the names through. */
type Passes = (filter: Filter, names: string[]) => boolean;

/** The matching that one event may still cause. Below zero, a workflow has been refused for want of it. */
export interface Budget {
  steps: number;
}

export const fullBudget = (): Budget => ({ steps: LIMITS.patternSteps });

/** A test whose subject the payload lacks passes, so that an event can be tried without a full payload. */
export function matchTrigger(workflow: Workflow, given: TriggerEvent, budget = fullBudget()): Match {
  const trigger = workflow.on.get(given.event);
  if (!trigger) {
    return {
      matched: false,
      reason: `it runs on ${[...workflow.on.keys()].join(', ')}, not on ${given.event}`,
    };
  }

  const spend = (steps: number): void => {
    budget.steps -= steps;
    if (budget.steps < 0)
      refuse(trigger.at, `the filters of "${given.event}" take too long to match: use fewer patterns`);
  };
  const passes: Passes = ({ patterns, ignore }, names) => {
    const selects = patternList(patterns, spend);
    return names.some((name) => selects(name) !== ignore);
  };

  const reason =
    typeMismatch(trigger, given) ??
    workflowMismatch(trigger, given, passes) ??
    (given.ignoreFilters
      ? undefined
      : (skipRequest(given) ?? refMismatch(trigger, given, passes) ?? pathMismatch(trigger, given, passes)));
  return reason === undefined ? { matched: true } : { matched: false, reason };
}

function typeMismatch(trigger: Trigger, { event, payload }: TriggerEvent): string | undefined {
  const types = trigger.types?.length ? trigger.types : DEFAULT_TYPES.get(event);
  const action = payloadText(payload, 'action');
  if (!types || action === undefined || types.includes(action)) return undefined;
  return `it runs on ${event} of type ${types.join(', ')}, not ${action}`;
}

function workflowMismatch(
  { workflows }: Trigger,
  { payload }: TriggerEvent,
  passes: Passes,
): string | undefined {
  const name = payloadText(payload, 'workflow_run', 'name') ?? payloadText(payload, 'workflow', 'name');
  if (!workflows || name === undefined) return undefined;
  if (workflows.includes(name) || passes({ patterns: workflows, ignore: false }, [name])) return undefined;
  return `it follows the workflows ${workflows.join(', ')}, not ${name}`;
}

const SKIP = /\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$/im;

export function skipRequest(
  given: Pick<TriggerEvent, 'event' | 'payload' | 'headMessage'>,
): string | undefined {
  const { event, payload, headMessage } = given;
  if (event !== 'push' && event !== 'pull_request') return undefined;
  const request = SKIP.exec(headMessage ?? payloadText(payload, 'head_commit', 'message') ?? '')?.[0];
  return request ? `the commit message says ${request}` : undefined;
}

function refMismatch({ branches, tags }: Trigger, given: TriggerEvent, passes: Passes): string | undefined {
  if (!branches && !tags) return undefined;
  const tag = pushedTag(given);
  if (tag !== undefined) {
    if (!tags) return `it runs on pushes to branches, and ${tag} is a tag`;
    return passes(tags, [tag]) ? undefined : `tag ${tag} ${failed('tags', tags)}`;
  }
  const branch = filteredBranch(given);
  if (!branches) return `it runs on pushes of tags, and ${branch ?? given.ref} is not one`;
  if (branch === undefined) return given.event === 'push' ? `${given.ref} is not a branch` : undefined;
  return passes(branches, [branch]) ? undefined : `branch ${branch} ${failed('branches', branches)}`;
}

function pathMismatch({ paths }: Trigger, given: TriggerEvent, passes: Passes): string | undefined {
  // GitHub does not look at paths when a tag is pushed.
  if (!paths || !given.changedFiles || pushedTag(given) !== undefined) return undefined;
  return passes(paths, given.changedFiles) ? undefined : `every changed file ${failed('paths', paths)}`;
}

function failed(key: string, { ignore, patterns }: Filter): string {
  const list = patterns.slice(0, 10).join(', ') + (patterns.length > 10 ? ', …' : '');
  return ignore ? `matches "${key}-ignore" (${list})` : `is outside "${key}" (${list})`;
}

function pushedTag({ event, ref }: TriggerEvent): string | undefined {
  return event === 'push' ? /^refs\/tags\/(.+)/.exec(ref)?.[1] : undefined;
}

/** The branch that `branches` is about, which for most events is not the one in `ref`. */
function filteredBranch({ event, payload, ref }: TriggerEvent): string | undefined {
  switch (event) {
    case 'pull_request':
    case 'pull_request_target':
      return payloadText(payload, 'pull_request', 'base', 'ref');
    case 'merge_group':
      return payloadText(payload, 'merge_group', 'base_ref')?.replace(/^refs\/heads\//, '');
    case 'workflow_run':
      return payloadText(payload, 'workflow_run', 'head_branch');
    default:
      return /^refs\/heads\/(.+)/.exec(ref)?.[1];
  }
}

interface DispatchInputs {
  /** The `inputs` context. */
  inputs: Record<string, string | number | boolean>;
  /** `github.event.inputs`, where everything is a string. */
  eventInputs: Record<string, string>;
}

export function dispatchInputs(workflow: Workflow, given: Record<string, string>): DispatchInputs {
  const definitions = workflow.dispatchInputs;
  const at = workflow.on.get('workflow_dispatch')?.at ?? { file: workflow.file, line: 1, column: 1 };
  const names = definitions.map(({ name }) => name);
  mapOrRefuse(Object.keys(given), (name) => {
    if (names.some((known) => sameName(known, name))) return;
    const hint = didYouMean(name, names) || (names.length > 0 ? ` It has ${names.join(', ')}.` : '');
    refuse(at, `the workflow has no input "${name}".${hint}`);
  });

  const values = mapOrRefuse(definitions, (definition) => {
    const text =
      property(given, definition.name) ?? evaluateString(definition.default, { contexts: {} }) ?? '';
    if (text === '' && definition.required) refuse(definition.at, `input "${definition.name}" is required`);
    const value = typedInput(definition, text);
    return { name: definition.name, value, text: typeof value === 'boolean' ? String(value) : text };
  });
  return {
    inputs: Object.fromEntries(values.map(({ name, value }) => [name, value])),
    eventInputs: Object.fromEntries(values.map(({ name, text }) => [name, text])),
  };
}

function typedInput({ name, type, options, at }: InputDefinition, text: string): string | number | boolean {
  const wrong = (wanted: string): never => refuse(at, `input "${name}" must be ${wanted}, not "${text}"`);
  if (type === 'boolean')
    return /^(true|false|)$/i.test(text) ? sameName(text, 'true') : wrong('true or false');
  if (text === '') return text;
  if (type === 'number')
    return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : wrong('a number');
  return type !== 'choice' || options.includes(text) ? text : wrong(`one of ${options.join(', ')}`);
}
