import { stripVTControlCharacters } from 'node:util';
import { createContext, Script } from 'node:vm';
import * as z from 'zod';
import { parseJson } from '../../protocol/core/parse-json.ts';

const FIELDS = ['file', 'fromPath', 'line', 'column', 'severity', 'code', 'message'] as const;
/** No compiler's message is this long, and patterns are slowest on long lines. */
const LONGEST_LINE = 4096;
const TIMEOUT_MS = 1000;

const Group = z.int().min(0).optional();
const Pattern = z.object({
  regexp: z.string(),
  file: Group,
  fromPath: Group,
  line: Group,
  column: Group,
  severity: Group,
  code: Group,
  message: Group,
  loop: z.boolean().default(false),
});
const Definition = z
  .object({
    owner: z.string().min(1),
    severity: z.string().optional(),
    fromPath: z.string().optional(),
    pattern: z.array(Pattern).min(1),
  })
  .refine(({ pattern }) => pattern.some(({ message }) => message !== undefined), 'no pattern sets "message"')
  .refine(
    ({ pattern }) => pattern.every(({ loop }, index) => !loop || (index > 0 && index === pattern.length - 1)),
    'only the last of several patterns may loop',
  );
type Definition = z.infer<typeof Definition>;

export type Problem = Partial<Record<(typeof FIELDS)[number], string>>;

export function parseMatcherFile(text: string): Definition[] {
  const file = z
    .object({ problemMatcher: z.array(Definition).default([]) })
    .safeParse(parseJson(text, 'the file'));
  if (!file.success) throw new Error(z.prettifyError(file.error));
  return file.data.problemMatcher;
}

/** For each matcher, at `i`: what was gathered if the lines up to the last one matched patterns 0 to `i`. */
type Progress = Map<Matcher, (Problem | undefined)[]>;

/** Follows one matcher's patterns over consecutive lines. */
class Matcher {
  readonly owner: string;
  readonly #defaults: Problem;
  readonly #patterns: (z.infer<typeof Pattern> & { compiled: RegExp })[];

  constructor({ owner, severity, fromPath, pattern }: Definition) {
    this.owner = owner.toLowerCase();
    this.#defaults = { severity, fromPath };
    this.#patterns = pattern.map((each) => ({ ...each, compiled: compile(each.regexp) }));
  }

  /** A problem that is found ends what every other matcher had begun. */
  match(line: string, progress: Progress): Problem | undefined {
    const before = [this.#defaults, ...(progress.get(this) ?? [])];
    const gathered = this.#patterns.map((pattern, index) => {
      const groups = before[index] && pattern.compiled.exec(line);
      if (!groups) return undefined;
      const problem = { ...before[index] };
      for (const field of FIELDS) problem[field] = groups[pattern[field] ?? -1] || problem[field];
      return problem;
    });
    const problem = gathered.pop();
    if (problem) {
      progress.clear();
      gathered.fill(undefined);
      const last = this.#patterns.length - 1;
      if (this.#patterns[last]?.loop) gathered[last - 1] = before[last];
    }
    progress.set(this, gathered);
    return problem;
  }
}

/** The patterns are written for .NET, where a leading `(?i)` is the way to ignore case. */
function compile(source: string): RegExp {
  return source.startsWith('(?i)') ? new RegExp(source.slice(4), 'i') : new RegExp(source);
}

/** A job's problem matchers. The one added last is tried first. */
export class Matchers {
  readonly #active: Matcher[];
  readonly #progress: Progress = new Map();

  /** With `shared`, it has the same matchers now and later, and follows the lines of another step. */
  constructor(shared?: Matchers) {
    this.#active = shared ? shared.#active : [];
  }

  get idle(): boolean {
    return this.#active.length === 0;
  }

  add(definitions: Definition[]): void {
    const added = definitions.map((definition) => new Matcher(definition));
    for (const { owner } of added) this.remove(owner);
    this.#active.unshift(...added);
  }

  remove(owner: string): void {
    const kept = this.#active.filter((matcher) => matcher.owner !== owner.toLowerCase());
    this.#active.splice(0, Infinity, ...kept);
  }

  reset(): void {
    this.#progress.clear();
  }

  /**
   * The problems found, by index of line. A matcher that takes too long is removed, and `onSlow` told.
   * `mask` gets a line that has lost its colours, since they may have stood inside a secret.
   */
  scan(
    lines: string[],
    onSlow: (owner: string) => void,
    mask = (plain: string): string => plain,
  ): Map<number, Problem> {
    const problems = new Map<number, Problem>();
    if (this.idle) return problems;
    let current = '';
    const finished = withinTime(() => {
      for (const [index, line] of lines.entries()) {
        if (line.length > LONGEST_LINE) continue;
        const stripped = stripVTControlCharacters(line);
        const plain = stripped === line ? line : mask(stripped);
        for (const matcher of this.#active) {
          current = matcher.owner;
          const problem = matcher.match(plain, this.#progress);
          if (!problem) continue;
          problems.set(index, problem);
          break;
        }
      }
    });
    if (!finished) {
      this.remove(current);
      onSlow(current);
    }
    return problems;
  }
}

const call = new Script('work()');
const scope = createContext();

/** A pattern that backtracks without end would stop the heartbeats. Only `vm` can interrupt one. */
function withinTime(work: () => void): boolean {
  scope.work = work;
  try {
    call.runInContext(scope, { timeout: TIMEOUT_MS });
    return true;
  } catch {
    // Out of time, or the pattern is too much for the engine in some other way.
    return false;
  } finally {
    scope.work = undefined;
  }
}
