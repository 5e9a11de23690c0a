import { escapeRegExp, minBy } from 'es-toolkit';
import { RE2JS } from 're2js';
import { type Range, SEARCH_LIMITS } from '../../../../protocol/search/search.ts';
import { fold } from './fold.ts';
import { type Formula, has, holds, weaken } from './formula.ts';
import { lineAt } from './line-at.ts';
import { outlineOf } from './regex-syntax.ts';
import { requiredStrings } from './required-strings.ts';

/** A literal or a regular expression, ready to search with. */
export interface Pattern {
  /** What the folded text of any match contains. */
  required: Formula;
  /** Its compiled size. */
  instructions: number;
  /** For a name or a path. */
  test(name: string): boolean;
  /** For a file's content. The matches come in order, as they are asked for, and of a line only those that are shown. */
  find(text: string): IteratorObject<Range>;
}

/** Gives the first match at or after an offset. */
type Search = (text: string, from: number) => Range | undefined;

export function literalPattern(literal: string, caseSensitive: boolean): Pattern {
  const search = searchForAny([literal], caseSensitive);
  return {
    required: has(fold(literal)),
    instructions: 0,
    test: (name) => search(name, 0) !== undefined,
    find: (text) => matchesIn(text, search),
  };
}

/** Bounds on the strings that a line is checked for, each of which costs a pass over it. */
const MOST_STRINGS = 32;
const MOST_LEVELS = 4;

/** Like grep, it matches within a line, unless it names a line ending. Throws what re2js does. */
export function regexPattern(source: string, caseSensitive: boolean): Pattern {
  const regex = RE2JS.compile(source, RE2JS.MULTILINE | (caseSensitive ? 0 : RE2JS.CASE_INSENSITIVE));
  const { outline, namesLineEnd } = outlineOf(source);
  const required = requiredStrings(outline);
  const filter = weaken(required, MOST_STRINGS, MOST_LEVELS);
  const searchRarest = searchForAny(rarestOf(filter), false);

  const search: Search = (text, from) => {
    const matcher = regex.matcher(text);
    return matcher.find(from) ? [matcher.start(), matcher.end()] : undefined;
  };

  /** re2js is far slower than a search for strings, and tells whether it matches far sooner than where. */
  function* findIn(text: string): Generator<Range> {
    const folded = fold(text);
    if (holds(filter, (string) => folded.includes(string)) && regex.test(text))
      yield* matchesIn(text, search);
  }

  function* findByLine(text: string): Generator<Range> {
    for (let from = 0; from < text.length; ) {
      const hint = searchRarest(text, from);
      if (!hint) return;
      const { range, next } = lineAt(text, hint[0]);
      for (const [start, end] of findIn(text.slice(...range))) yield [range[0] + start, range[0] + end];
      from = next;
    }
  }

  return {
    required,
    instructions: regex.programSize(),
    test: (name) => regex.test(name),
    // Nothing follows the last line's ending, so an empty match there is on no line.
    find: namesLineEnd ? (text) => findIn(text).filter(([start]) => start < text.length) : findByLine,
  };
}

/** JavaScript's own engine is safe here, as plain strings leave it nothing to backtrack over. It ignores case as `fold` does. */
function searchForAny(strings: string[], caseSensitive: boolean): Search {
  const regex = new RegExp(strings.map(escapeRegExp).join('|'), caseSensitive ? 'gu' : 'giu');
  return (text, from) => {
    regex.lastIndex = from;
    const found = regex.exec(text);
    return found ? [found.index, regex.lastIndex] : undefined;
  };
}

function* matchesIn(text: string, search: Search): Generator<Range> {
  let line = { next: 0, first: 0, matches: 0 };
  for (let from = 0; from <= text.length; ) {
    const found = search(text, from);
    if (!found) return;
    yield found;
    const [start, end] = found;
    if (start >= line.next) line = { next: lineAt(text, start).next, first: start, matches: 0 };
    // An empty match is stepped over by a whole character.
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
    const isFull =
      ++line.matches >= SEARCH_LIMITS.rangesPerLine || from - line.first > SEARCH_LIMITS.lineCharacters;
    if (isFull) from = Math.max(from, line.next);
  }
}

/** Strings of which any text that satisfies the formula has one. Few and long ones are likely to be rare. */
function rarestOf(formula: Formula): string[] {
  switch (formula.kind) {
    case 'all':
    case 'none':
      return [''];
    case 'has':
      return [formula.text];
    case 'or':
      return formula.of.flatMap(rarestOf);
    case 'and': {
      const frequency = (strings: string[]): number =>
        strings.reduce((sum, { length }) => sum + 2 ** -length, 0);
      return minBy(formula.of.map(rarestOf), frequency) ?? [''];
    }
  }
}
