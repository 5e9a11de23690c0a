import * as z from 'zod';
import { didYouMean } from './problem.ts';

/** More than this would bury the message. */
const MOST_LISTED = 12;

/** A Zod error map for a key or a value that the schema does not know. It names the nearest that it does. */
export function unknownName(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
    const listed =
      known.length > 0 && known.length <= MOST_LISTED ? ` The keys are ${known.join(', ')}.` : '';
    const told = issue.keys.slice(0, MOST_LISTED).map((key) => ({ key, meant: didYouMean(key, known) }));
    const sentences = told.map(({ key, meant }) => `"${key}" is not a key here.${meant}`);
    return sentences.join(' ') + (told.every(({ meant }) => meant) ? '' : listed);
  }
  if (issue.code === 'invalid_value') return notAmong(issue.input, issue.values);
  if (issue.code === 'invalid_union' && issue.discriminator && Array.isArray(issue.options)) {
    return notAmong(z.looseObject({}).safeParse(issue.input).data?.[issue.discriminator], issue.options);
  }
  return undefined;
}

function notAmong(given: unknown, values: unknown[]): string {
  const names = values.map(String);
  if (typeof given !== 'string') return `it must be one of ${names.join(', ')}`;
  return `"${given}" is not one of ${names.join(', ')}.${didYouMean(given, names)}`;
}
