/**
 * Which strings every match of a regular expression contains. For each part of the expression it tracks the strings
 * that a match can start and end with, as in Russ Cox's "Regular Expression Matching with a Trigram Index". Each set is
 * bounded, so the work grows with the expression's size and no faster.
 */
import { fold } from './fold.ts';
import { ALL, and, type Formula, has, or } from './formula.ts';
import type { Outline } from './regex-syntax.ts';

interface Summary {
  /** Whether `starts`, and likewise `ends`, lists every match whole. */
  exact: boolean;
  starts: string[];
  ends: string[];
  /** What a match contains besides. */
  inside: Formula;
}

const LARGEST_SET = 16;
const MOST_COPIES = 4;
const UNKNOWN: Summary = { exact: false, starts: [''], ends: [''], inside: ALL };
const EMPTY = exactly(['']);

export function requiredStrings(outline: Outline): Formula {
  return formulaOf(summarize(outline));
}

function summarize(outline: Outline): Summary {
  switch (outline.kind) {
    case 'any':
      return UNKNOWN;
    case 'one-of':
      return exactly(outline.characters.map(fold));
    case 'sequence':
      return outline.of.map(summarize).reduce(concatenate, EMPTY);
    case 'choice':
      return either(outline.of.map(summarize));
    case 'repeat':
      return repeat(summarize(outline.of), outline.min, outline.max);
  }
}

function exactly(strings: string[]): Summary {
  const distinct = [...new Set(strings)];
  return { exact: true, starts: distinct, ends: distinct, inside: ALL };
}

function concatenate(left: Summary, right: Summary): Summary {
  if (left.ends.length * right.starts.length > LARGEST_SET) {
    const inside = and([left.inside, anyOf(left.ends), anyOf(right.starts), right.inside]);
    return { exact: false, starts: left.starts, ends: right.ends, inside };
  }
  const joined = left.ends.flatMap((end) => right.starts.map((start) => end + start));
  if (left.exact && right.exact) return exactly(joined);
  if (left.exact) return { ...right, starts: joined };
  if (right.exact) return { ...left, ends: joined };
  const inside = and([left.inside, anyOf(joined), right.inside]);
  return { exact: false, starts: left.starts, ends: right.ends, inside };
}

function either(options: Summary[]): Summary {
  if (options.length === 1) return options[0] ?? UNKNOWN;
  const starts = [...new Set(options.flatMap((option) => option.starts))];
  const ends = [...new Set(options.flatMap((option) => option.ends))];
  if (options.every(({ exact }) => exact) && starts.length <= LARGEST_SET) return exactly(starts);
  const bounded = (strings: string[]): string[] => (strings.length > LARGEST_SET ? [''] : strings);
  return { exact: false, starts: bounded(starts), ends: bounded(ends), inside: or(options.map(formulaOf)) };
}

function repeat(once: Summary, min: number, max: number): Summary {
  if (min === 0) return max === 1 ? either([once, EMPTY]) : UNKNOWN;
  if (!once.exact) return once;
  // However many copies a match has, it starts with this many, and ends with this many.
  const copies = Math.min(min, MOST_COPIES);
  const least = Array.from({ length: copies }, () => once).reduce(concatenate);
  return copies === max ? least : { ...least, exact: false };
}

function formulaOf({ exact, starts, ends, inside }: Summary): Formula {
  return exact ? anyOf(starts) : and([anyOf(starts), inside, anyOf(ends)]);
}

/** A string that contains another of them adds nothing. */
function anyOf(strings: string[]): Formula {
  return or(strings.filter((a) => !strings.some((b) => a !== b && a.includes(b))).map(has));
}
