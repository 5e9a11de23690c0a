import type { Expr } from '@actions/expressions';
import type { Position } from './problem.ts';

export type Scalar = string | number | boolean | null;
export type Json = Scalar | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** A YAML value whose `${{ }}` expressions have been parsed but not evaluated. */
export type Template = Literal | Expression | Sequence | Mapping;

export interface Literal {
  kind: 'literal';
  value: Scalar;
  at: Position;
}

/** Text with expressions in it is one expression too: a call of `format`. */
export interface Expression {
  kind: 'expression';
  /** As the author wrote it. */
  source: string;
  tree: Expr;
  at: Position;
}

interface Sequence {
  kind: 'sequence';
  items: Template[];
  at: Position;
}

export interface Mapping {
  kind: 'mapping';
  entries: Entry[];
  at: Position;
}

export interface Entry {
  /** `${{ insert }}` merges its value, a mapping, into the one around it. */
  key: Literal | Expression | { kind: 'insert'; at: Position };
  value: Template;
}

/** An entry whose key is plain text. `at` is where the key stands. */
export interface Field {
  name: string;
  value: Template;
  at: Position;
}

/** An `if`, `pre-if` or `post-if`. */
export interface Condition {
  source: string;
  tree: Expr;
  /** It calls no status function, so it also takes `success()`. */
  impliesSuccess: boolean;
  at: Position;
}

export function fields(template: Template | undefined): Field[] {
  if (template?.kind !== 'mapping') return [];
  return template.entries.flatMap(({ key, value }) =>
    key.kind === 'literal' ? [{ name: String(key.value), value, at: key.at }] : [],
  );
}

export function field(template: Template | undefined, name: string): Template | undefined {
  if (template?.kind !== 'mapping') return undefined;
  return template.entries.find(({ key }) => key.kind === 'literal' && key.value === name)?.value;
}

/** Many keys take one value or a list of them. */
export function oneOrMany(template: Template | undefined): Template[] {
  if (!template) return [];
  return template.kind === 'sequence' ? template.items : [template];
}

/** A scalar as written, with any expressions left in it. */
export function sourceText(template: Template): string {
  if (template.kind === 'expression') return template.source;
  return template.kind === 'literal' ? String(template.value ?? '') : '';
}

export function textField(template: Template | undefined, name: string): string | undefined {
  const value = field(template, name);
  return value && sourceText(value);
}

/** Every literal value and every expression in a template, computed keys included. */
export function* scalarsIn(template: Template | undefined): Generator<Literal | Expression> {
  if (!template) return;
  if (template.kind === 'sequence') {
    for (const item of template.items) yield* scalarsIn(item);
  } else if (template.kind === 'mapping') {
    for (const { key, value } of template.entries) {
      if (key.kind === 'expression') yield key;
      yield* scalarsIn(value);
    }
  } else {
    yield template;
  }
}

export function expressionsIn(template: Template | undefined): Expression[] {
  return [...scalarsIn(template)].filter((scalar) => scalar.kind === 'expression');
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Names in the Actions language ignore case: of properties, jobs, steps, inputs and secrets. */
export function sameName(a: string, b: string): boolean {
  return a === b || a.toLowerCase() === b.toLowerCase();
}

export function property<T>(object: Readonly<Record<string, T>>, name: string): T | undefined {
  if (Object.hasOwn(object, name)) return object[name];
  const key = Object.keys(object).find((candidate) => sameName(candidate, name));
  return key === undefined ? undefined : object[key];
}
