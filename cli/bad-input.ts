import type * as z from 'zod';

/** Something that the user has to change. The command prints the message and exits with 2. */
export class BadInput extends Error {
  override readonly name = 'BadInput';
}

export const EXIT = { success: 0, failure: 1, badInput: 2 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface Fault {
  path: PropertyKey[];
  input: unknown;
  message: string;
}

/** Bad input in the API's terms. Whoever knows the command can name its options in place of the fields. */
export class BadFields extends BadInput {
  readonly faults: Fault[];

  constructor(faults: Fault[]) {
    super(faults.map(({ message }) => message).join('\n'));
    this.faults = faults;
  }
}

/** Checks what the user typed against the API's own schema, before any server is involved. */
export function validated<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, { error: inPlainWords, reportInput: true });
  if (result.success) return result.data;
  throw new BadFields(
    result.error.issues.map((issue) => {
      const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
      return { path: issue.path, input: issue.input, message };
    }),
  );
}

/** For the checks that bring no message of their own. */
function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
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
