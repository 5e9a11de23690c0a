import type * as z from 'zod';

/** Something that the user has to change. The command prints the message and exits with 2. */
export class BadInput extends Error {
  override readonly name = 'BadInput';
}

export const EXIT = { success: 0, failure: 1, badInput: 2 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Checks what the user typed against the API's own schema, before any server is involved. */
export function validated<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const lines = result.error.issues.map((issue) => {
    const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
    return issue.path.length > 0 ? `${issue.path.join('.')}: ${message}` : message;
  });
  throw new BadInput(lines.join('\n'));
}
