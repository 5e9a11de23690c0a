import { CommanderError } from 'commander';
import { EXIT, type ExitCode } from './bad-input.ts';
import { createProgram } from './program.ts';

// A reader that has seen enough, such as `head`, is no error of ours.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

let code: ExitCode = EXIT.success;
try {
  await createProgram((exit) => {
    code = exit;
  }).parseAsync();
} catch (error) {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) code = error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  else code = (await import('./report-error.ts')).reportError(error);
}
process.exitCode = code;
