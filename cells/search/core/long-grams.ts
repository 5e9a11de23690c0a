/**
 * A large file has nearly every common trigram, so it would be read for most names, and it is the dearest to read. Such
 * a file also gets terms for the runs of five characters in its words. Half of all runs are used, by their hash, so a
 * file and a query choose the same ones.
 */
import { ALL, and, type Formula, has, mapStrings, or, weaken } from '../query/patterns/formula.ts';
import type { Condition, Query } from '../query/query.ts';

const LARGE_CHARACTERS = 16 * 1024;
/** The term of every other file. No trigram's term has these letters. */
const SMALL = 'x';
const LENGTH = 5;
const WORD = /\w{5,}/g;
const MOST_TERMS = 64;
const MOST_LEVELS = 6;

function termsIn(folded: string): string[] {
  const hashes = new Set<number>();
  for (const word of new Set(folded.match(WORD))) {
    for (let start = 0; start + LENGTH <= word.length; start++) {
      let hash = 0;
      for (let at = start; at < start + LENGTH; at++)
        hash = Math.imul(hash + word.charCodeAt(at), 0x9e3779b1);
      // Fifteen bits are kept. More terms would take more room, and rule out few more files.
      if (hash >= 0) hashes.add(hash >> 16);
    }
  }
  return Array.from(hashes, (hash) => `y${hash.toString(32)}`);
}

export function longGramTerms(folded: string): string[] {
  return folded.length < LARGE_CHARACTERS ? [SMALL] : termsIn(folded);
}

/** A formula of terms that no matching file fails. */
export function longGramPlan({ condition }: Query): Formula {
  return or([has(SMALL), weaken(planFor(condition), MOST_TERMS, MOST_LEVELS)]);
}

function planFor(condition: Condition): Formula {
  if (condition.kind === 'and') return and(condition.of.map(planFor));
  if (condition.kind === 'or') return or(condition.of.map(planFor));
  if (!('pattern' in condition)) return ALL;
  return mapStrings(condition.pattern.required, (folded) => and(termsIn(folded).map(has)));
}
