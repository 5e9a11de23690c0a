import { data } from '@actions/expressions';
import { equals } from '@actions/expressions/result';
import { LIMITS } from '../core/limits.ts';
import { didYouMean, refuse } from '../core/problem.ts';
import {
  type Json,
  type JsonObject,
  property,
  type Scalar,
  sameName,
  type Template,
} from '../core/template.ts';
import { describe, locate, toText } from '../expressions/evaluate.ts';

export interface Combination {
  values: JsonObject;
  /** The part of `values` that the job is named after: not what an `include` added to it. */
  naming: JsonObject;
}

type Fail = (path: PropertyKey[], message: string) => never;
type Spend = (comparisons?: number) => void;
type Axis = [name: string, values: Json[]];

const CHARACTERS_PER_COMPARISON = 100;

interface Matrix {
  axes: Axis[];
  include: JsonObject[];
  exclude: JsonObject[];
  /** The number of combinations before `exclude`. */
  size: number;
  isAxis: (key: string) => boolean;
}

/** Checks an evaluated `matrix` as far as that is possible without expanding it. `source` places the errors. */
export function readMatrix(matrix: Json, source: Template): Matrix {
  const fail: Fail = (path, message) => refuse(locate(source, path), message);
  if (!isMapping(matrix)) return fail([], `the matrix must be a mapping, not ${describe(matrix)}`);

  const axes = readAxes(matrix, fail);
  const include = readEntries(matrix, 'include', fail);
  const exclude = readEntries(matrix, 'exclude', fail);
  if (axes.length === 0 && include.length === 0)
    fail([], 'the matrix is empty: it needs a key or an "include"');

  const names = axes.map(([name]) => name);
  const lowerCased = new Set(names.map((name) => name.toLowerCase()));
  const isAxis = (key: string): boolean => lowerCased.has(key.toLowerCase());
  for (const [index, entry] of exclude.entries()) {
    const stray = Object.keys(entry).find((key) => !isAxis(key));
    if (stray === undefined) continue;
    fail(
      ['exclude', index, stray],
      `"exclude" names "${stray}", which the matrix lacks.${didYouMean(stray, names)}`,
    );
  }

  const size = axes.length === 0 ? 0 : axes.reduce((product, [, values]) => product * values.length, 1);
  if (exclude.length === 0 && size > LIMITS.matrixJobs) tooMany(source, size);
  if (size > LIMITS.matrixCombinations) {
    const limits = `the limit is ${LIMITS.matrixCombinations} before it and ${LIMITS.matrixJobs} after`;
    fail([], `the matrix has ${size} combinations before "exclude"; ${limits}`);
  }
  return { axes, include, exclude, size, isAxis };
}

/** The jobs of an evaluated `matrix`, in GitHub's order. */
export function expandMatrix(matrix: Json, source: Template): Combination[] {
  const { axes, include, exclude, size, isAxis } = readMatrix(matrix, source);
  let budget: number = LIMITS.matrixComparisons;
  const spend: Spend = (comparisons = 1) => {
    budget -= comparisons;
    if (budget < 0)
      refuse(source.at, `the matrix needs more than the limit of ${LIMITS.matrixComparisons} comparisons`);
  };
  const kept: JsonObject[] = [];
  for (let index = 0; index < size; index++) {
    const values = combinationAt(axes, size, index, spend);
    if (exclude.some((entry) => fits(values, entry, spend))) continue;
    if (kept.push(values) > LIMITS.matrixJobs) tooMany(source, `at least ${kept.length}`);
  }

  const combinations = withIncludes(kept, include, isAxis, spend);
  if (combinations.length > LIMITS.matrixJobs) tooMany(source, combinations.length);
  if (combinations.some(({ values }) => JSON.stringify(values).length > LIMITS.matrixCharacters)) {
    refuse(
      source.at,
      `the matrix values of one job are larger than the limit of ${LIMITS.matrixCharacters / 1024} KiB`,
    );
  }
  if (combinations.some(({ values }) => holdsNonFinite(values)))
    refuse(
      source.at,
      'a matrix value cannot be an infinite number or NaN. Put it in quotes to pass it as text',
    );
  return combinations;
}

/** A job's values reach its runner as JSON, in which these would turn into null. */
function holdsNonFinite(value: Json): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsNonFinite);
}

function tooMany(source: Template, count: number | string): never {
  refuse(source.at, `the matrix gives ${count} jobs, more than the limit of ${LIMITS.matrixJobs}`);
}

/** `build (ubuntu-latest, 24)`. */
export function nameWithValues(name: string, { naming }: Combination): string {
  const segments = leaves(naming).map(toText).filter(Boolean);
  const full = segments.length > 0 ? `${name} (${segments.join(', ')})` : name;
  return full.length > LIMITS.jobNameCharacters ? `${full.slice(0, LIMITS.jobNameCharacters - 3)}...` : full;
}

/**
 * Whether a job stays when a run asks for only some values. The filter has no say over a job that
 * lacks its key, unless other jobs of the same matrix have it. A dotted key reaches into a mapping.
 */
export function matrixSelector(
  all: Combination[],
  filter: Record<string, string[]>,
): (one: Combination) => boolean {
  const asked = Object.entries(filter).filter(([key]) =>
    all.some(({ values }) => valueAt(values, key) !== undefined),
  );
  return ({ values }) =>
    asked.every(([key, wanted]) => {
      const value = valueAt(values, key);
      if (value === undefined) return false;
      const once = typeof value === 'object' ? spelling(value) : value;
      return wanted.some((text) => spells(text, once));
    });
}

/** YAML reads an unquoted 3.10 as 3.1, but people ask for what they see in the file. */
export function spells(text: string, value: Json): boolean {
  return typeof value === 'number' ? text.trim() !== '' && Number(text) === value : text === spelling(value);
}

export function spelling(value: Json): string {
  return typeof value === 'object' && value !== null ? JSON.stringify(value) : toText(value);
}

export function valueAt(values: JsonObject, key: string): Json | undefined {
  const direct = property(values, key);
  if (direct !== undefined) return direct;
  return key
    .split('.')
    .reduce<Json | undefined>(
      (value, part) => (isMapping(value) ? property(value, part) : undefined),
      values,
    );
}

function readAxes(matrix: JsonObject, fail: Fail): Axis[] {
  return Object.entries(matrix)
    .filter(([name]) => name !== 'include' && name !== 'exclude')
    .map(([name, values]) => {
      if (!Array.isArray(values))
        return fail([name], `matrix key "${name}" must be a list, not ${describe(values)}`);
      return values.length > 0 ? [name, values] : fail([name], `matrix key "${name}" has no values`);
    });
}

function readEntries(matrix: JsonObject, key: 'include' | 'exclude', fail: Fail): JsonObject[] {
  const entries = matrix[key] ?? [];
  if (!Array.isArray(entries)) return fail([key], `"${key}" must be a list, not ${describe(entries)}`);
  return entries.map((entry, index) =>
    isMapping(entry) && Object.keys(entry).length > 0
      ? entry
      : fail([key, index], `each entry of "${key}" must be a mapping with at least one key`),
  );
}

/** The last axis changes fastest. */
function combinationAt(axes: Axis[], size: number, index: number, spend: Spend): JsonObject {
  let block = size;
  return Object.fromEntries(
    axes.map(([name, values]) => {
      spend();
      block /= values.length;
      return [name, values[Math.floor(index / block) % values.length] ?? null];
    }),
  );
}

/** An entry adds its new keys to each combination whose values it leaves alone, or else is a job by itself. */
function withIncludes(
  originals: JsonObject[],
  include: JsonObject[],
  isAxis: (key: string) => boolean,
  spend: Spend,
): Combination[] {
  const extended = originals.map((values) => ({ values, extras: new Map<string, [string, Json]>() }));
  const added: Combination[] = [];
  for (const entry of include) {
    const pairs = Object.entries(entry);
    const selector = Object.fromEntries(pairs.filter(([key]) => isAxis(key)));
    const extras = pairs.filter(([key]) => !isAxis(key));
    const matching = extended.filter(({ values }) => fits(values, selector, spend));
    for (const combination of matching) {
      for (const extra of extras) {
        spend();
        combination.extras.set(extra[0].toLowerCase(), extra);
      }
    }
    if (matching.length > 0) continue;
    const values = { ...selector, ...Object.fromEntries(extras) };
    added.push({ values, naming: values });
  }
  return extended
    .map(({ values, extras }) => ({
      values: { ...values, ...Object.fromEntries(extras.values()) },
      naming: values,
    }))
    .concat(added);
}

/** Compares only the leaves that `wanted` has, and as `==` does: ignoring case, and taking "20" for 20. */
function fits(actual: Json | undefined, wanted: Json, spend: Spend): boolean {
  spend();
  if (Array.isArray(wanted)) {
    return wanted.every((item, index) => fits(Array.isArray(actual) ? actual[index] : null, item, spend));
  }
  if (isMapping(wanted)) {
    return Object.keys(wanted).every((key) => {
      // A key that is not there as written is looked for in every other case.
      if (isMapping(actual) && !Object.hasOwn(actual, key)) spend(Object.keys(actual).length);
      return fits(isMapping(actual) ? property(actual, key) : null, wanted[key] ?? null, spend);
    });
  }
  for (const side of [actual, wanted])
    if (typeof side === 'string') spend(Math.floor(side.length / CHARACTERS_PER_COMPARISON));
  if (typeof actual === 'string' && typeof wanted === 'string') return sameName(actual, wanted);
  if (typeof actual === 'object' && actual !== null) return false;
  return equals(data.reviver('', actual ?? null), data.reviver('', wanted));
}

function leaves(value: Json): Scalar[] {
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leaves) : [value];
}

function isMapping(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
