// GitHub's expression evaluator, run on plain JSON. A context is wrapped only as far as an expression
// reaches into it, so a large payload costs nothing until it is read. Outside a batch nothing is kept
// between evaluations, so a caller may change its contexts in place.
import { data, Evaluator, type Expr, wellKnownFunctions } from '@actions/expressions';
import type { ContextAccess, FunctionCall, Literal } from '@actions/expressions/ast';
import { FilteredArray } from '@actions/expressions/filtered_array';
import { LIMITS } from '../core/limits.ts';
import { isObject, type Json, property } from '../core/template.ts';
import { Batch } from './batch.ts';
import { STEPS, toLookUp, toRead, toSearch } from './costs.ts';
import { fromJson } from './from-json.ts';
import { numberText, withNumberTexts } from './number-text.ts';

export interface Status {
  success: boolean;
  failure: boolean;
  cancelled: boolean;
}

/** What expressions can see. */
export interface Scope {
  /** Plain JSON by context name. One that is missing reads as null. */
  contexts: object;
  /** All is well by default. */
  status?: Status;
  hashFiles?: (patterns: string[]) => string;
  batch?: Batch;
  /** Told when a function takes a text apart, as JSON or as a format string, since the text may be a secret. */
  onParse?: (text: string, parts: unknown) => void;
}

type Value = data.ExpressionData;

interface Host {
  wrap: (value: unknown) => Value;
  work: (steps: number) => void;
}

class NumberValue extends data.NumberData {
  override coerceString(): string {
    return numberText(this.value);
  }
}

class ObjectView extends data.Dictionary {
  readonly #object: Record<string, unknown>;
  readonly #host: Host;
  readonly #exactCase: boolean;

  constructor(object: Record<string, unknown>, host: Host, exactCase: boolean) {
    super();
    this.#object = object;
    this.#host = host;
    this.#exactCase = exactCase;
  }

  override get(key: string): Value | undefined {
    if (!Object.hasOwn(this.#object, key)) {
      if (this.#exactCase) return undefined;
      this.#host.work(toLookUp(this.#object, key));
    }
    const value = property(this.#object, key);
    return value === undefined ? undefined : this.#host.wrap(value);
  }

  override pairs(): { key: string; value: Value }[] {
    return Object.entries(this.#object).flatMap(([key, value]) =>
      value === undefined ? [] : [{ key, value: this.#host.wrap(value) }],
    );
  }

  override values(): Value[] {
    return this.pairs().map(({ value }) => value);
  }
}

/** Evaluates the expressions of one template, which share a budget for what they produce. */
export class Interpreter extends Evaluator {
  readonly #scope: Scope;
  readonly #host: Host = { wrap: (value) => this.#wrap(value), work: (steps) => this.#batch.work(steps) };
  readonly #batch: Batch;
  #budget: number = LIMITS.resultCharacters;

  constructor(first: Expr, scope: Scope) {
    super(first, new data.Dictionary());
    this.#scope = scope;
    this.#batch = scope.batch ?? new Batch();
  }

  run(tree: Expr): Value {
    return this.eval(tree);
  }

  toJson(value: Value, depth = 0): Json {
    if (depth > LIMITS.depth)
      throw new Error(`the result nests deeper than the limit of ${LIMITS.depth} levels`);
    this.#keep(value.kind === data.Kind.String ? value.value.length + 1 : 8);
    switch (value.kind) {
      case data.Kind.Null:
        return null;
      case data.Kind.Array:
        return value.values().map((item) => this.toJson(item, depth + 1));
      case data.Kind.Dictionary:
        return Object.fromEntries(
          value.pairs().map((pair) => {
            this.#keep(pair.key.length);
            return [pair.key, this.toJson(pair.value, depth + 1)];
          }),
        );
      default:
        return value.value;
    }
  }

  override visitLiteral({ literal }: Literal): Value {
    return literal.kind === data.Kind.Number ? new NumberValue(literal.value) : literal;
  }

  override visitContextAccess({ name }: ContextAccess): Value {
    const context = name.lexeme.toLowerCase();
    // Like the variables that it mirrors, `env` minds case on Linux.
    return this.#wrap(Reflect.get(this.#scope.contexts, context), context === 'env');
  }

  override visitFunctionCall(call: FunctionCall): Value {
    const name = call.functionName.lexeme.toLowerCase();
    if (name === 'case') return this.#case(call.args);

    const args = call.args.map((arg) => this.eval(arg));
    for (const arg of args)
      if (arg.kind === data.Kind.Array) this.#batch.work(arg.values().length * STEPS.value);
    const texts = args.map((arg) => arg.coerceString());
    switch (name) {
      case 'always':
        return new data.BooleanData(true);
      case 'success':
      case 'failure':
      case 'cancelled':
        return new data.BooleanData(this.#status(name, texts));
      case 'hashfiles':
        if (!this.#scope.hashFiles) throw new Error('hashFiles is only available on a runner');
        return new data.StringData(this.#scope.hashFiles(texts));
      case 'fromjson':
        this.#spend(texts[0]?.length ?? 0);
        return this.#wrap(this.#parsed(call, texts[0] ?? ''));
      default:
        return this.#builtIn(name, args, texts);
    }
  }

  protected override eval(node: Expr): Value {
    const value = super.eval(node);
    const items = value instanceof FilteredArray ? value.values().length : 0;
    this.#batch.work((1 + items) * STEPS.value + toRead(value));
    return value;
  }

  #parsed(call: FunctionCall, text: string): unknown {
    const last = this.#batch.parsed.get(call);
    if (last?.text === text) return last.value;
    this.#batch.work(text.length * STEPS.jsonCharacter);
    const value = fromJson(text);
    this.#scope.onParse?.(text, value);
    this.#batch.parsed.set(call, { text, value });
    return value;
  }

  #builtIn(name: string, args: Value[], texts: string[]): Value {
    if (name === 'contains') this.#batch.work(toSearch(args));
    if (name === 'format' && texts[0]) this.#scope.onParse?.(texts[0], texts[0].split(/\{\{|\}\}|\{\d+\}/));
    if (predictedLength(name, args, texts) > this.#budget) throw tooMuch();
    const result = wellKnownFunctions[name]?.call(...args);
    if (!result) throw new Error(`there is no function ${name}`);
    if (result.kind === data.Kind.String) this.#spend(result.value.length);
    return name === 'tojson' ? new data.StringData(withNumberTexts(result.coerceString())) : result;
  }

  /** Evaluates only the branch that it takes, as the runner does and the library does not. */
  #case(args: Expr[]): Value {
    for (let i = 0; ; i += 2) {
      const [first, result] = [args[i], args[i + 1]];
      const value = first ? this.eval(first) : new data.Null();
      if (!result) return value;
      if (value.kind !== data.Kind.Boolean) throw new Error('a predicate of case must be true or false');
      if (value.value) return this.eval(result);
    }
  }

  /** In a job's `if`, `success` and `failure` may name the needs that they ask about. */
  #status(name: keyof Status, jobs: string[]): boolean {
    if (jobs.length === 0) return this.#scope.status?.[name] ?? name === 'success';
    const needs: unknown = Reflect.get(this.#scope.contexts, 'needs');
    const matches = (job: string): boolean => {
      const need = isObject(needs) && property(needs, job);
      return isObject(need) && need.result === name;
    };
    return name === 'success' ? !this.#scope.status?.cancelled && jobs.every(matches) : jobs.some(matches);
  }

  #wrap(value: unknown, exactCase = false): Value {
    this.#batch.work(STEPS.value);
    if (typeof value === 'string') return new data.StringData(value);
    if (typeof value === 'number') return new NumberValue(value);
    if (typeof value === 'boolean') return new data.BooleanData(value);
    if (!isObject(value) && !Array.isArray(value)) return new data.Null();
    const known = this.#batch.wrappers.get(value);
    if (known) return known;

    this.#batch.work(STEPS.container);
    let wrapper: Value;
    if (Array.isArray(value)) {
      wrapper = new data.Array();
      for (const item of value) wrapper.add(this.#wrap(item));
    } else {
      wrapper = new ObjectView(value, this.#host, exactCase);
    }
    this.#batch.wrappers.set(value, wrapper);
    return wrapper;
  }

  #keep(characters: number): void {
    this.#spend(characters);
    this.#batch.keep(characters);
  }

  #spend(characters: number): void {
    this.#budget -= characters;
    if (this.#budget < 0) throw tooMuch();
  }
}

function tooMuch(): Error {
  return new Error(`the result is larger than the limit of ${LIMITS.resultCharacters / 1024 / 1024} MiB`);
}

/** `format` and `join` multiply their input, so they are measured before they run. */
function predictedLength(name: string, [first]: Value[], texts: string[]): number {
  if (name === 'join' && first?.kind === data.Kind.Array)
    return first.values().length * (texts[1]?.length ?? 1);
  if (name !== 'format') return 0;
  let length = 0;
  for (const [, index] of (texts[0] ?? '').matchAll(/\{(\d+)\}/g))
    length += texts[Number(index) + 1]?.length ?? 0;
  return length;
}
