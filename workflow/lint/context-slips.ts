// What `matrix`, `needs` and `steps` will hold, as far as the file tells, and the expressions that ask them for more.
import type { Expr } from '@actions/expressions';
import { ContextAccess, IndexAccess, Literal } from '@actions/expressions/ast';
import { didYouMean } from '../core/problem.ts';
import { field, fields, oneOrMany, sameName, type Template } from '../core/template.ts';
import { nodesOf } from '../expressions/expression.ts';
import type { Job, Step } from '../parse/model.ts';

/** A mapping whose keys are all known. Where there is none, any key may be there. */
export interface Known {
  names: string[];
  under?: (name: string) => Known | undefined;
  /** Why that name is not among them. */
  lacks: (name: string) => string;
}

export type KnownContexts = Map<string, Known | undefined>;

interface Miss {
  /** The context and its properties, up to the one that is not there. */
  path: string[];
  message: string;
}

export function missesIn(tree: Expr, contexts: KnownContexts): Miss[] {
  return nodesOf(tree).flatMap((node) => {
    const path = pathOf(node) ?? [];
    const [context = '', ...properties] = path;
    const name = properties.pop();
    const known = properties.reduce(descend, contexts.get(context.toLowerCase()));
    if (name === undefined || !known || known.names.some((each) => sameName(each, name))) return [];
    return [{ path, message: `${path.join('.')} is always empty: ${known.lacks(name)}` }];
  });
}

function descend(known: Known | undefined, name: string): Known | undefined {
  const spelled = known?.names.find((each) => sameName(each, name));
  return spelled === undefined ? undefined : known?.under?.(spelled);
}

/** Only of a chain in which every key is written out. */
export function pathOf(node: Expr): string[] | undefined {
  if (node instanceof ContextAccess) return [node.name.lexeme];
  if (!(node instanceof IndexAccess && node.index instanceof Literal)) return undefined;
  const before = pathOf(node.expr);
  return before && [...before, node.index.literal.coerceString()];
}

export function matrixOf({ key, strategy }: Job): Known | undefined {
  if (strategy && !isWrittenOut(strategy)) return undefined;
  const matrix = field(strategy, 'matrix');
  if (!matrix) return { names: [], lacks: () => `job "${key}" has no matrix` };
  const holders = [matrix, ...oneOrMany(field(matrix, 'include'))];
  if (!holders.every(isWrittenOut)) return undefined;
  const keys = holders
    .flatMap(fields)
    .map(({ name }) => name)
    .filter((name) => name !== 'include' && name !== 'exclude');
  return among([...new Set(keys)], (name) => `the matrix of job "${key}" has no "${name}"`);
}

export function needsOf({ key, needs }: Job, jobs: Job[]): Known {
  const named = (name: string): Job | undefined => jobs.find((job) => sameName(job.key, name));
  return {
    names: needs,
    under: (need) => ({
      ...among(['result', 'outputs'], (name) => `a job has no "${name}"`),
      under: (part) => (part === 'outputs' ? outputsOf(named(need)) : undefined),
    }),
    lacks: (name) =>
      named(name) && !sameName(name, key)
        ? `job "${key}" does not need "${name}". Add it to "needs"`
        : `job "${key}" needs no job "${name}".${suggestion(name, needs)}`,
  };
}

/** A called workflow's outputs are in another file. */
function outputsOf(job: Job | undefined): Known | undefined {
  if (job?.kind !== 'steps' || (job.outputs && !isWrittenOut(job.outputs))) return undefined;
  const names = fields(job.outputs).map(({ name }) => name);
  return among(names, (name) => `job "${job.key}" has no output "${name}"`);
}

/** Once the job is past the first `ended` of the steps. By default, once it has waited for all of them. */
export function stepsOf(steps: Step[], ended?: number): Known {
  const afterLast = ended === undefined;
  const idsOf = (some: Step[]): string[] => some.flatMap(({ id }) => id ?? []);
  const earlier = steps.slice(0, ended);
  const awaited = new Set(earlier.flatMap((step) => ('targets' in step ? step.targets : [])));
  const pending = earlier.filter((step) => step.background && !afterLast && !awaited.has(step.contextName));
  const unseen = new Set(pending);
  const names = idsOf(earlier.filter((step) => !unseen.has(step)));
  const has = (some: Step[], name: string): boolean => idsOf(some).some((id) => sameName(id, name));
  return {
    names,
    under: () => among(['outputs', 'outcome', 'conclusion'], (name) => `a step has no "${name}"`),
    lacks(name) {
      if (has(pending, name))
        return `step "${name}" runs in the background, and nothing has waited for it yet`;
      if (has(steps, name)) return `step "${name}" has not ended by then`;
      return `no step has the id "${name}".${suggestion(name, names)}`;
    },
  };
}

function among(names: string[], lacks: (name: string) => string): Known {
  return { names, lacks: (name) => `${lacks(name)}.${suggestion(name, names)}` };
}

/** The nearest name, or else all of them. */
export function suggestion(typed: string, names: string[]): string {
  if (names.length === 0) return '';
  return didYouMean(typed, names) || ` There ${names.length > 1 ? 'are' : 'is only'} ${names.join(', ')}`;
}

function isWrittenOut(template: Template): boolean {
  return template.kind === 'mapping' && template.entries.every(({ key }) => key.kind === 'literal');
}
