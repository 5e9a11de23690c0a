import { expect, test } from 'vitest';
import { MATCH_TASKS } from '../../cells/search/answering/matching.ts';
import { nameTerm, termPlan, termsOf } from '../../cells/search/core/terms.ts';
import { parseQuery } from '../../cells/search/query/parse.ts';
import { holds } from '../../cells/search/query/patterns/formula.ts';
import { seeded } from '../support/seeded.ts';

const LARGE = '\n'.repeat(20_000);

function isCandidate(text: string) {
  const terms = new Set(termsOf(text, []));
  return (q: string) => holds(termPlan(parseQuery({ q })), (term) => terms.has(term));
}

test('a file of any size is a candidate for every part of its text', () => {
  const draw = seeded(1);
  const words = ['parse', 'Pin', '_', 'Value', '42', ' ', '.', 'Größe', 'ſ', '🐝'];
  const characters = [...Array.from({ length: 500 }, () => words[draw(words.length)]).join('')];
  const part = (start: number) => `"${characters.slice(start, start + 1 + draw(25)).join('')}"`;
  const queries = Array.from({ length: 100 }, () => part(draw(characters.length)));
  for (const padding of ['', LARGE]) {
    const accepts = isCandidate(characters.join('') + padding);
    const forms = queries.flatMap((q) => [q, `${q} OR absentName`, `${q} NOT absentName`]);
    expect(forms.filter((q) => !accepts(q))).toEqual([]);
  }
});

test('a large file that has only the trigrams of a name is no candidate for it', () => {
  const name = 'scrollEventInputHandler';
  const pieces = Array.from(name, (_, at) => name.slice(at, at + 3)).join(' ');
  expect([isCandidate(pieces)(name), isCandidate(pieces + LARGE)(name)]).toEqual([true, false]);
});

test('the files that define a name are narrowed by the rest of the query, if it has any', () => {
  const planOf = (q: string) => MATCH_TASKS.planSearch({ q }, []);
  const named = { or: [nameTerm('parse_pin')] };
  expect(planOf('Parse_Pin').defining).toEqual(named);
  expect(planOf('parse_pin(').defining).toEqual({ and: [named, planOf('parse_pin(').terms] });
});
