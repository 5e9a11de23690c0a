import { minBy } from 'es-toolkit';
import { RE2JS } from 're2js';
import { type Range, SEARCH_LIMITS } from '../../../../protocol/search/search.ts';
import { fold } from './fold.ts';
import { type Formula, has, holds, weaken } from './formula.ts';
import { outlineOf } from './regex-syntax.ts';
import { requiredStrings } from './required-strings.ts';
import type { Text } from './text.ts';

/** A literal or a regular expression, ready to search with. */
export interface Pattern {
  /** What the folded text of any match contains. */
  required: Formula;
  /** Its compiled size. */
  instructions: number;
  /** For a name or a path. */
  test(name: string): boolean;
  /** For a file's content. The matches come in order, as they are asked for, and `rangesPerLine` at most for a line. */
  find(text: Text): IteratorObject<Range>;
}

export function literalPattern(literal: string, caseSensitive: boolean): Pattern {
  const sought = caseSensitive ? literal : fold(literal);
  return {
    required: has(fold(literal)),
    instructions: 0,
    test: (name) => (caseSensitive ? name : fold(name)).includes(sought),
    find: (text) =>
      matchesIn(text, (from) => {
        const start = (caseSensitive ? text.raw : text.folded).indexOf(sought, from);
        return start < 0 ? undefined : [start, start + sought.length];
      }),
  };
}

/** Each string that is looked for costs a pass over the file. */
const MOST_STRINGS = 32;

/** Like grep, it matches within a line, unless it names a line ending. Throws what re2js does. */
export function regexPattern(source: string, caseSensitive: boolean): Pattern {
  const regex = RE2JS.compile(source, RE2JS.MULTILINE | (caseSensitive ? 0 : RE2JS.CASE_INSENSITIVE));
  const { outline, namesLineEnd } = outlineOf(source);
  const required = requiredStrings(outline);
  const filter = weaken(required, MOST_STRINGS, 4);
  const anchors = anchorsOf(filter);

  function* find(text: Text): Generator<Range> {
    const { raw } = text;
    if (!holds(filter, (string) => text.folded.includes(string))) return;
    if (namesLineEnd) return yield* matchesIn(text, searcher(regex, raw));
    // re2js is far slower than `indexOf`, so it sees only the lines that have the required strings.
    for (const [start, end] of linesWith(text, anchors)) {
      if (!holds(filter, (string) => text.folded.slice(start, end).includes(string))) continue;
      const line = raw.slice(start, end);
      if (!regex.test(line)) continue;
      const next = searcher(regex, line);
      for (let found = next(0), n = 0; found && n < SEARCH_LIMITS.rangesPerLine; n++) {
        yield [start + found[0], start + found[1]];
        found = next(after(found, line));
      }
    }
  }
  return { required, instructions: regex.programSize(), test: (name) => regex.test(name), find };
}

/** Gives the first match at or after an offset. */
type Searcher = (from: number) => Range | undefined;

function searcher(regex: RE2JS, text: string): Searcher {
  const matcher = regex.matcher(text);
  return (from) => (from <= text.length && matcher.find(from) ? [matcher.start(), matcher.end()] : undefined);
}

/** Where to look for the next match. An empty one is stepped over by a whole character. */
function after([start, end]: Range, text: string): number {
  if (end > start) return end;
  return end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
}

function* matchesIn(text: Text, next: Searcher): Generator<Range> {
  let nextLine = 0;
  let inLine = 0;
  for (let found = next(0); found && found[0] < text.raw.length; ) {
    yield found;
    if (found[0] >= nextLine) [nextLine, inLine] = [text.lineAt(found[0]).next, 0];
    const from = after(found, text.raw);
    found = next(++inLine < SEARCH_LIMITS.rangesPerLine ? from : Math.max(from, nextLine));
  }
}

/** Strings of which any text that satisfies the formula has one. Few and long ones are likely to be rare. */
function anchorsOf(formula: Formula): string[] {
  switch (formula.kind) {
    case 'all':
      return [''];
    case 'none':
      return [];
    case 'has':
      return [formula.text];
    case 'or':
      return formula.of.flatMap(anchorsOf);
    case 'and': {
      const frequency = (strings: string[]): number =>
        strings.reduce((sum, { length }) => sum + 2 ** -length, 0);
      return minBy(formula.of.map(anchorsOf), frequency) ?? [''];
    }
  }
}

function* linesWith(text: Text, strings: string[]): Generator<Range> {
  const cursors = strings.map((string) => ({ string, at: -1 }));
  for (let from = 0; from < text.raw.length; ) {
    let first = Infinity;
    for (const cursor of cursors) {
      if (cursor.at < from) {
        const at = cursor.string ? text.folded.indexOf(cursor.string, from) : from;
        cursor.at = at < 0 ? Infinity : at;
      }
      first = Math.min(first, cursor.at);
    }
    if (first === Infinity) return;
    const { range, next } = text.lineAt(first);
    yield range;
    from = next;
  }
}
