import { inspect } from 'node:util';
import type { Command } from 'commander';
import { ApiError } from '../../protocol/core/errors.ts';
import { WorkflowError } from '../../workflow/core/problem.ts';
import { BadFields, BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { describeFault, describeRefusal } from '../core/option-names.ts';
import { safeLines } from './text.ts';

/** Prints what ended the command. Only a fault of Waggle's own gets a stack trace. */
export function reportError(error: unknown, command: Command): ExitCode {
  const report = (text: string, code: ExitCode) => {
    console.error(safeLines(text).join('\n'));
    return code;
  };
  // These start with file:line:column, which editors and terminals turn into links.
  if (error instanceof WorkflowError) return report(error.message, EXIT.badInput);
  if (error instanceof BadFields) {
    const lines = error.faults.map((fault) => `waggle: ${describeFault(fault, command)}`);
    return report(lines.join('\n'), EXIT.badInput);
  }
  if (error instanceof BadInput) return report(`waggle: ${error.message}`, EXIT.badInput);
  if (error instanceof ApiError)
    return report(
      `waggle: ${describeRefusal(error, command)}`,
      error.retryable ? EXIT.failure : EXIT.badInput,
    );
  if (error instanceof Error && 'syscall' in error) return report(`waggle: ${error.message}`, EXIT.failure);
  return report(`waggle: unexpected error: ${inspect(error)}`, EXIT.failure);
}
