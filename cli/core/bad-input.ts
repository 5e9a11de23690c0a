import type * as z from 'zod';
import { inPlainWords } from '../../protocol/core/plain-words.ts';

/** Something that the user has to change. The command prints the message and exits with 2. */
export class BadInput extends Error {
  override readonly name = 'BadInput';
}

/** `pending` is the status of `gh pr checks`. */
export const EXIT = { success: 0, failure: 1, badInput: 2, pending: 8 } as const;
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
