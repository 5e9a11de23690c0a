/** What an engine is given for a text, and asked for a query. Two things may share a term: that only adds candidates. */
import { hash } from 'node:crypto';
import type { TermQuery } from '../engine.ts';
import { fold } from '../query/patterns/fold.ts';
import { and, type Formula, has, mapStrings } from '../query/patterns/formula.ts';
import { plan } from '../query/plan.ts';
import type { Query } from '../query/query.ts';
import { longGramPlan, longGramTerms } from './long-grams.ts';

/** Above 2^21, so that each trigram of ASCII has a term to itself. */
const PRIME = 16_777_213;
const WORD = /[\p{L}\p{M}\p{N}_$]+/gu;

/** One for each three code points in a row, those of `long-grams.ts`, and one for each word in the names that the file defines. */
export function termsOf(text: string, names: string[]): string[] {
  const words = new Set(fold(names.join(' ')).match(WORD));
  const folded = fold(text);
  return [...trigramTerms(folded), ...longGramTerms(folded), ...new Set(words.values().map(nameTerm))];
}

function trigramTerms(folded: string): string[] {
  const trigrams = new Set<number>();
  for (let at = 0, first = -1, second = -1; at < folded.length; ) {
    const third = folded.codePointAt(at) ?? 0;
    if (first >= 0) trigrams.add(((((first << 7) + second) * 128 + third) % PRIME) | 0);
    first = second;
    second = third;
    at += third > 0xffff ? 2 : 1;
  }
  return Array.from(trigrams, (trigram) => trigram.toString(32));
}

/** It is longer than any trigram's. */
export function nameTerm(folded: string): string {
  return hash('sha1', folded).slice(0, 8);
}

/** What every matching file has. Each of its strings is a term. */
export function termPlan(query: Query): Formula {
  const trigrams = mapStrings(plan(query), (trigram) => has(trigramTerms(trigram).join('')));
  return and([trigrams, longGramPlan(query)]);
}

/** For a plan that is neither `all` nor `none`. */
export function termQueryOf(formula: Formula): TermQuery {
  switch (formula.kind) {
    case 'has':
      return formula.text;
    case 'and':
      return { and: formula.of.map(termQueryOf) };
    case 'or':
      return { or: formula.of.map(termQueryOf) };
    default:
      throw new Error(`"${formula.kind}" is a part of a plan`);
  }
}
