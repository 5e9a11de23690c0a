import { closest, distance } from 'fastest-levenshtein';
import { LIMITS } from './limits.ts';

/** Lines and columns count from 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

export interface Problem extends Position {
  message: string;
}

export function formatProblem({ file, line, column, message }: Problem): string {
  return `${file}:${line}:${column}: ${message}`;
}

/** Those of one file. An anchor's content is reported once, however many aliases repeat it. */
export function inOrder(problems: Problem[]): Problem[] {
  const distinct = new Map(problems.map((problem) => [formatProblem(problem), problem]));
  return [...distinct.values()].sort((a, b) => a.line - b.line || a.column - b.column);
}

/** The author's fault, found while parsing or evaluating. Trying again cannot help. */
export class WorkflowError extends Error {
  override readonly name = 'WorkflowError';
  readonly problems: Problem[];
  readonly #unshortened: Problem[];

  constructor(problems: Problem[]) {
    const kept = problems.slice(0, LIMITS.problems);
    const shown = kept.map(shortened);
    super(shown.map(formatProblem).join('\n'));
    this.problems = shown;
    this.#unshortened = kept;
  }

  /** The same, with its messages masked before they are shortened: half a secret is no longer recognised. */
  masked(mask: (message: string) => string): WorkflowError {
    return new WorkflowError(this.#unshortened.map((each) => ({ ...each, message: mask(each.message) })));
  }
}

function shortened(problem: Problem): Problem {
  if (problem.message.length <= LIMITS.messageCharacters) return problem;
  return { ...problem, message: `${problem.message.slice(0, LIMITS.messageCharacters - 1).toWellFormed()}…` };
}

export function refuse(at: Position, message: string): never {
  throw new WorkflowError([{ ...at, message }]);
}

/** Like `map`, but goes on after a refusal, so that the author learns of several mistakes at once. */
export function mapOrRefuse<T, R>(items: Iterable<T>, convert: (item: T) => R): R[] {
  const results: R[] = [];
  const problems: Problem[] = [];
  for (const item of items) {
    try {
      results.push(convert(item));
    } catch (error) {
      if (!(error instanceof WorkflowError)) throw error;
      if (problems.push(...error.problems) >= LIMITS.problems) break;
    }
  }
  if (problems.length > 0) throw new WorkflowError(problems);
  return results;
}

/** A sentence to append to a message, or nothing when no name is close. */
export function didYouMean(typed: string, names: readonly string[]): string {
  if (names.length === 0 || typed.length > LIMITS.idCharacters) return '';
  const [wanted, known] = [typed.toLowerCase(), names.map((name) => name.toLowerCase())];
  const best = closest(wanted, known);
  if (distance(wanted, best) > Math.max(2, wanted.length / 3)) return '';
  return ` Did you mean "${names[known.indexOf(best)]}"?`;
}
