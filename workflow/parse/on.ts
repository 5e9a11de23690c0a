// Reads a workflow's `on`. GitHub's schema checks only `workflow_call` there; its stricter variant
// for editors refuses workflows that GitHub runs.
import * as z from 'zod';
import { LIMITS } from '../core/limits.ts';
import { didYouMean, mapOrRefuse, refuse } from '../core/problem.ts';
import {
  type Field,
  field,
  fields,
  oneOrMany,
  sourceText,
  type Template,
  textField,
} from '../core/template.ts';
import { evaluateAs, expected, Flag, Text, TextList } from '../expressions/evaluate.ts';
import { isCron, isTimeZone } from './cron.ts';
import { EVENT_KEYS, eventNames, keysOf } from './events.ts';
import type { CallInterface, Filter, InputDefinition, Trigger, Workflow } from './model.ts';
import { patternFault } from './pattern.ts';

const NO_CONTEXTS = { contexts: {} };

const InputType = z.enum(['string', 'boolean', 'number', 'choice', 'environment']);
const Schedules = z
  .array(
    z.strictObject(
      {
        cron: Text.refine(isCron, {
          error: ({ input }) => `"${input}" is not a cron expression of five fields, such as "30 5 * * 1"`,
        }),
        timezone: Text.refine(isTimeZone, {
          error: ({ input }) => `"${input}" is not the name of a time zone, such as Europe/Paris`,
        }).optional(),
      },
      expected('a mapping with "cron"'),
    ),
    expected('a list of "cron" entries'),
  )
  .max(LIMITS.schedules, `a workflow may have ${LIMITS.schedules} schedules`);

export function readOn(on: Template): Pick<Workflow, 'on' | 'dispatchInputs' | 'schedules' | 'callable'> {
  const events = on.kind === 'mapping' ? fields(on) : oneOrMany(on).map(bareEvent);
  if (events.length === 0) refuse(on.at, '"on" names no event');
  const triggers = new Map(mapOrRefuse(events, (event) => [event.name, readTrigger(event)]));
  const schedule = events.find(({ name }) => name === 'schedule');
  return {
    on: triggers,
    schedules: schedule ? evaluateAs(Schedules, schedule.value, NO_CONTEXTS) : [],
    dispatchInputs: readInputs(field(on, 'workflow_dispatch')),
    callable: triggers.has('workflow_call') ? readCallInterface(field(on, 'workflow_call')) : undefined,
  };
}

function bareEvent(name: Template): Field {
  return { name: text(name), value: { kind: 'literal', value: null, at: name.at }, at: name.at };
}

function readTrigger({ name: event, value: settings, at }: Field): Trigger {
  if (event === '') refuse(at, '"on" names no event');
  if (!eventNames().includes(event))
    refuse(at, `"${event}" is not an event.${didYouMean(event, eventNames())}`);
  if (event === 'schedule') return { ignored: [], settings, at };
  if (settings.kind !== 'mapping' && !isBlank(settings)) {
    refuse(settings.at, `expected a mapping or nothing under "${event}"`);
  }

  const keys = keysOf(event);
  const ignored = fields(settings).filter(({ name }) => !keys.includes(name));
  for (const { name, at: keyAt } of ignored) {
    if (!EVENT_KEYS.includes(name))
      refuse(keyAt, `"${event}" has no setting "${name}".${didYouMean(name, keys)}`);
  }
  const heeded = (key: string): Template | undefined => {
    const value = keys.includes(key) ? field(settings, key) : undefined;
    return value && !isBlank(value) ? value : undefined;
  };
  const list = (key: string): string[] | undefined => heeded(key) && oneOrMany(heeded(key)).map(text);
  const filter = (key: string): Filter | undefined => readFilter(key, heeded(key), heeded(`${key}-ignore`));
  return {
    types: list('types'),
    workflows: list('workflows'),
    branches: filter('branches'),
    tags: filter('tags'),
    paths: filter('paths'),
    ignored,
    settings,
    at,
  };
}

function readFilter(
  key: string,
  only: Template | undefined,
  ignore: Template | undefined,
): Filter | undefined {
  if (only && ignore) {
    refuse(ignore.at, `an event cannot have both "${key}" and "${key}-ignore". In "${key}", ! excludes`);
  }
  if (!only && !ignore) return undefined;
  const patterns = mapOrRefuse(oneOrMany(only ?? ignore), (item) => {
    const pattern = text(item);
    const fault = patternFault(pattern);
    // A long one would push its fault out of the message.
    const shown = pattern.length > 100 ? `${pattern.slice(0, 99)}…` : pattern;
    return fault ? refuse(item.at, `the pattern "${shown}" ${fault}`) : pattern;
  });
  return { ignore: !only, patterns };
}

function readCallInterface(settings: Template | undefined): CallInterface {
  return {
    inputs: readInputs(settings),
    secrets: declarations(settings, 'secrets').map(({ name, value }) => ({
      name,
      required: isRequired(value),
    })),
    outputs: fields(field(settings, 'outputs')).map((output) => ({
      ...output,
      value: field(output.value, 'value') ?? output.value,
    })),
  };
}

function readInputs(settings: Template | undefined): InputDefinition[] {
  return mapOrRefuse(declarations(settings, 'inputs'), ({ name, value, at }) => {
    if (value.kind !== 'mapping' && !isBlank(value)) refuse(value.at, `input "${name}" must be a mapping`);
    const [type, options] = [field(value, 'type'), field(value, 'options')];
    const definition: InputDefinition = {
      name,
      description: textField(value, 'description') || undefined,
      type: type ? evaluateAs(InputType, type, NO_CONTEXTS) : 'string',
      required: isRequired(value),
      default: field(value, 'default'),
      options: options ? evaluateAs(TextList, options, NO_CONTEXTS) : [],
      at,
    };
    if (definition.type === 'choice' && definition.options.length === 0) {
      refuse(at, `input "${name}" is a choice without "options"`);
    }
    return definition;
  });
}

function declarations(settings: Template | undefined, key: 'inputs' | 'secrets'): Field[] {
  const mapping = field(settings, key);
  if (!mapping || isBlank(mapping)) return [];
  if (mapping.kind !== 'mapping') refuse(mapping.at, `"${key}" must be a mapping`);
  if (mapping.entries.length > LIMITS.inputs)
    refuse(mapping.at, `there are more than the limit of ${LIMITS.inputs} ${key}`);
  return fields(mapping);
}

function isRequired(definition: Template): boolean {
  const required = field(definition, 'required');
  return required !== undefined && evaluateAs(Flag, required, NO_CONTEXTS);
}

function isBlank(template: Template): boolean {
  return template.kind === 'literal' && sourceText(template) === '';
}

function text(template: Template): string {
  return evaluateAs(Text, template, NO_CONTEXTS);
}
