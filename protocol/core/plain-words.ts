import type * as z from 'zod';

/** A Zod error map, for the checks that bring no message of their own. It never repeats the value. */
export function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_value') return `it must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'invalid_format' && issue.format === 'url')
    return 'it must be a URL, such as https://example.com';
  if (issue.code !== 'too_big' && issue.code !== 'too_small') return undefined;
  if (issue.code === 'too_small' && issue.origin === 'string' && issue.input === '')
    return 'it cannot be empty';
  const bound =
    issue.code === 'too_big'
      ? `${issue.inclusive === false ? 'less than' : 'at most'} ${issue.maximum}`
      : `${issue.inclusive === false ? 'more than' : 'at least'} ${issue.minimum}`;
  if (issue.origin === 'string') return `it must have ${bound} characters`;
  return issue.origin === 'array' ? `it takes ${bound} values` : `it must be ${bound}`;
}
