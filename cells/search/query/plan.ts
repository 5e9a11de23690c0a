/** What the index is asked, to find the files that may match a query. */
import { ALL, and, type Formula, has, mapStrings, or, stringsOf, weaken } from './patterns/formula.ts';
import type { Condition, Query, Term } from './query.ts';

/** Each of its strings is a trigram: three code points of folded text. `all` and `none` occur only as the whole. */
type GramQuery = Formula;

/** Well within what FTS5's parser and OpenSearch take. */
const MOST_GRAMS = 200;
const MOST_LEVELS = 6;

/** No file that matches the query fails the plan. */
export function plan({ condition }: Query): GramQuery {
  return weaken(gramsFor(condition), MOST_GRAMS, MOST_LEVELS);
}

function gramsFor(condition: Condition): GramQuery {
  switch (condition.kind) {
    case 'content':
      return mapStrings(condition.pattern.required, allGrams);
    case 'symbol':
      // A file that defines `Pin.parse` has both names, but need not have them side by side.
      return mapStrings(condition.pattern.required, (name) => and(name.split(/[.:]/).map(allGrams)));
    case 'and':
      return and(condition.of.map(gramsFor));
    case 'or':
      return or(condition.of.map(gramsFor));
    default:
      return ALL;
  }
}

function allGrams(folded: string): GramQuery {
  const characters = [...folded];
  const grams = characters.slice(2).map((_, n) => characters.slice(n, n + 3).join(''));
  // SQLite ends a query at a NUL.
  return and(grams.filter((gram) => !gram.includes('\0')).map(has));
}

function soughtTerms(condition: Condition): Term[] {
  if (condition.kind === 'and' || condition.kind === 'or') return condition.of.flatMap(soughtTerms);
  return 'pattern' in condition ? [condition] : [];
}

/** The folded names that the query spells out. Files that define one are worth reading first. */
export function namesIn({ condition }: Query): string[] {
  const strings = soughtTerms(condition).flatMap(({ pattern }) => stringsOf(pattern.required));
  return [...new Set(strings.flatMap((string) => string.match(/[\p{L}\p{M}\p{N}_$]+/gu) ?? []))];
}
