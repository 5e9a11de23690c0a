/** Decides whether a file matches a query, and on which lines. */
import type { LineMatch, Range } from '../../../protocol/search/search.ts';
import { isGeneratedPath, isGeneratedText } from './files/rank.ts';
import { type Definition, describeLines, type MarkedLine } from './lines.ts';
import { type LinePosition, lineAt } from './patterns/line-at.ts';
import type { Condition, Place, Query, Term } from './query.ts';

export interface SearchedFile extends Place {
  text: string;
  symbols: readonly Definition[];
}

export interface FileMatch {
  /** The first `limit` of them. */
  lines: LineMatch[];
  more: boolean;
  /** Whether one of `lines` defines what was sought. */
  defines: boolean;
  generated: boolean;
}

/** Each match takes time linear in the file's size, but a call cannot be interrupted: a budget must stop its thread. */
export function matchFile(
  { condition }: Query,
  file: SearchedFile,
  { limit = Infinity, context = 0 }: { limit?: number; context?: number } = {},
): FileMatch | undefined {
  const { text } = file;
  const reasons = evaluate(condition, file);
  if (!reasons) return undefined;
  // One more than the limit tells whether there are more.
  const marked = markLines(reasons, text, limit + 1);
  if (marked.length === 0) marked.push({ range: lineAt(text, 0).range, marks: [] });
  const lines = describeLines(text, marked, { limit, context, symbols: file.symbols });
  const defines = lines.some(({ definition }) => definition !== undefined);
  return { lines, more: marked.length > limit, defines, generated: isGenerated(file) };
}

function isGenerated({ path, text }: SearchedFile): boolean {
  return isGeneratedPath(path) || isGeneratedText(text);
}

/** The matches of each term by which the file satisfies the condition, or undefined if it does not. */
function evaluate(condition: Condition, file: SearchedFile): Iterable<Range>[] | undefined {
  switch (condition.kind) {
    case 'content':
    case 'symbol': {
      const matches = matchesOf(condition, file);
      const first = matches.next();
      return first.done ? undefined : [prepended(first.value, matches)];
    }
    case 'repository':
      return condition.test(file) ? [] : undefined;
    case 'path':
      return condition.test(file.path) ? [] : undefined;
    case 'generated':
      return isGenerated(file) ? [] : undefined;
    case 'not':
      return evaluate(condition.of, file) ? undefined : [];
    case 'and': {
      const reasons: Iterable<Range>[] = [];
      for (const part of condition.of) {
        const found = evaluate(part, file);
        if (!found) return undefined;
        reasons.push(...found);
      }
      return reasons;
    }
    case 'or': {
      const satisfied = condition.of
        .map((part) => evaluate(part, file))
        .filter((found) => found !== undefined);
      return satisfied.length > 0 ? satisfied.flat() : undefined;
    }
  }
}

function* prepended<T>(first: T, rest: Iterable<T>): Generator<T> {
  yield first;
  yield* rest;
}

function* matchesOf({ kind, pattern, qualified }: Term, { text, symbols }: SearchedFile): Generator<Range> {
  if (kind === 'content') return yield* pattern.find(text);
  let [number, offset] = [1, 0];
  for (const { name, container, line, start, end } of symbols) {
    const names = qualified && container ? [name, `${container}.${name}`, `${container}::${name}`] : [name];
    if (!names.some(pattern.test)) continue;
    for (; number < line; number++) offset = lineAt(text, offset).next;
    yield [offset + start, offset + end];
  }
}

/** The first lines that the matches touch, in order. A match that spans lines marks each of them. */
function markLines(reasons: Iterable<Range>[], text: string, most: number): MarkedLine[] {
  const lines = new Map<number, MarkedLine>();
  for (const matches of reasons) {
    const touched = new Set<number>();
    for (const { range, mark } of splitByLine(matches, text)) {
      if (touched.add(range[0]).size > most) break;
      const line = lines.get(range[0]) ?? { range, marks: [] };
      lines.set(range[0], line);
      line.marks.push(mark);
    }
  }
  return [...lines.values()].sort((a, b) => a.range[0] - b.range[0]).slice(0, most);
}

function* splitByLine(matches: Iterable<Range>, text: string): Generator<{ range: Range; mark: Range }> {
  let line: LinePosition | undefined;
  for (const [start, end] of matches) {
    if (!line || start >= line.next) line = lineAt(text, start);
    for (;;) {
      const [from, to] = line.range;
      const column = (offset: number): number => Math.min(Math.max(offset, from), to) - from;
      yield { range: line.range, mark: [column(start), column(end)] };
      if (end <= line.next) break;
      line = lineAt(text, line.next);
    }
  }
}
