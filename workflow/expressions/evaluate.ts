import type { Expr } from '@actions/expressions';
import { truthy } from '@actions/expressions/result';
import * as z from 'zod';
import { type Position, refuse, WorkflowError } from '../core/problem.ts';
import {
  type Condition,
  field,
  type Json,
  type JsonObject,
  type Mapping,
  type Scalar,
  type Template,
} from '../core/template.ts';
import { unknownName } from '../core/unknown-names.ts';
import { Interpreter, type Scope } from './interpreter.ts';
import { numberText } from './number-text.ts';

export type { Scope, Status } from './interpreter.ts';

export function evaluate(template: Template, scope: Scope): Json {
  let interpreter: Interpreter | undefined;
  return unfold(template, (tree) => {
    interpreter ??= new Interpreter(tree, scope);
    return interpreter.toJson(interpreter.run(tree));
  });
}

export function evaluateCondition(condition: Condition, scope: Scope): boolean {
  if (condition.impliesSuccess && scope.status?.success === false) return false;
  return blaming(condition.at, () => truthy(new Interpreter(condition.tree, scope).evaluate()));
}

/** Null is empty, and booleans and numbers are spelled out. */
export function toText(value: Scalar): string {
  return typeof value === 'number' ? numberText(value) : String(value ?? '');
}

export function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (value === null || value === undefined) return 'nothing';
  if (typeof value === 'string') return value === '' ? 'an empty string' : 'a string';
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  return typeof value === 'object' ? 'a mapping' : `a ${typeof value}`;
}

/** The Zod option that words a value of the wrong type. */
export function expected(what: string): {
  error: (issue: { input?: unknown; code?: string }) => string | undefined;
} {
  return {
    error: ({ input, code }) =>
      code === 'unrecognized_keys' ? undefined : `expected ${what}, got ${describe(input)}`,
  };
}

function notText(what: string): { error: (issue: { input?: unknown }) => string } {
  const hint = (input: unknown): string =>
    typeof input === 'string' && input !== '' ? '. An expression can convert one with fromJSON' : '';
  return { error: ({ input }) => `expected ${what}, got ${describe(input)}${hint(input)}` };
}

// GitHub's coercions: any scalar will do for a string, but a string will not do for anything else.
export const Text = z
  .union(
    [z.string(), z.number(), z.nan(), z.literal([Infinity, -Infinity]), z.boolean(), z.null()],
    expected('a string'),
  )
  .transform(toText);
export const Flag = z.boolean(notText('true or false'));
export const Quantity = z.number(notText('a number'));
export const TextMap = z.record(z.string(), Text, expected('a mapping'));
export const TextList = z.array(Text, expected('a list'));

/** Evaluates a template and checks the result, since an expression can give anything. */
export function evaluateAs<T>(shape: z.ZodType<T>, template: Template, scope: Scope): T {
  return conform(shape, evaluate(template, scope), template);
}

export function conform<T>(shape: z.ZodType<T>, value: Json, template: Template): T {
  const result = shape.safeParse(value, { error: unknownName });
  if (result.success) return result.data;
  throw new WorkflowError(
    result.error.issues.map(({ code, path, message }) => ({
      ...locate(template, path),
      // Our own checks name what they refuse.
      message: code === 'custom' ? message : subjectOf(path) + message,
    })),
  );
}

/** The nearest key, which the position does not show when it is missing or came from an expression. */
function subjectOf(path: PropertyKey[]): string {
  const key = path.findLast((step) => typeof step === 'string');
  if (key === undefined) return '';
  return key === path.at(-1) ? `"${key}": ` : `an item of "${key}": `;
}

/** The position of the part of a template that gave the value at `path`. */
export function locate(template: Template, [head, ...rest]: PropertyKey[]): Position {
  const inner =
    template.kind === 'sequence' && typeof head === 'number'
      ? template.items[head]
      : typeof head === 'string' && field(template, head);
  return inner ? locate(inner, rest) : template.at;
}

export function evaluateString(template: Template, scope: Scope): string;
export function evaluateString(template: Template | undefined, scope: Scope): string | undefined;
export function evaluateString(template: Template | undefined, scope: Scope): string | undefined {
  return template && evaluateAs(Text, template, scope);
}

const OptionalFlag = Flag.nullable();
const OptionalQuantity = Quantity.nullable();

/** Undefined when the key is absent or its expression gives null, as a matrix key does in jobs without it. */
export function evaluateBoolean(template: Template | undefined, scope: Scope): boolean | undefined {
  return (template && evaluateAs(OptionalFlag, template, scope)) ?? undefined;
}

export function evaluateNumber(template: Template | undefined, scope: Scope): number | undefined {
  return (template && evaluateAs(OptionalQuantity, template, scope)) ?? undefined;
}

export function evaluateStringMap(template: Template | undefined, scope: Scope): Record<string, string> {
  return template ? evaluateAs(TextMap, template, scope) : {};
}

export function evaluateStringList(template: Template | undefined, scope: Scope): string[] {
  return template ? evaluateAs(TextList, template, scope) : [];
}

type Run = (tree: Expr) => Json;

function unfold(template: Template, run: Run): Json {
  switch (template.kind) {
    case 'literal':
      return template.value;
    case 'expression':
      return blaming(template.at, () => run(template.tree));
    case 'sequence':
      // An item that is an expression and gives a list is spliced in.
      return template.items.flatMap((item) =>
        item.kind === 'expression' ? unfold(item, run) : [unfold(item, run)],
      );
    case 'mapping':
      return unfoldMapping(template, run);
  }
}

function unfoldMapping({ entries }: Mapping, run: Run): JsonObject {
  const pairs = new Map<string, [string, Json]>();
  for (const { key, value } of entries) {
    const result = unfold(value, run);
    const added: [string, Json][] =
      key.kind === 'insert' ? inserted(result, value.at) : [[conform(Text, unfold(key, run), key), result]];
    for (const pair of added) {
      if (pairs.has(pair[0].toLowerCase())) refuse(key.at, `"${pair[0]}" is already defined`);
      pairs.set(pair[0].toLowerCase(), pair);
    }
  }
  return Object.fromEntries(pairs.values());
}

function inserted(value: Json, at: Position): [string, Json][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    refuse(at, `expected a mapping to insert, got ${describe(value)}`);
  }
  return Object.entries(value);
}

function blaming<T>(at: Position, action: () => T): T {
  try {
    return action();
  } catch (error) {
    return refuse(at, `cannot evaluate the expression: ${error instanceof Error ? error.message : error}`);
  }
}
