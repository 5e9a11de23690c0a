import { CommanderError } from 'commander';
import { EXIT, type ExitCode } from './core/bad-input.ts';
import { createProgram } from './program.ts';

// A reader that has seen enough, such as `head`, is no error of ours.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

let code: ExitCode = EXIT.success;
const program = await createProgram(process.argv[2], (exit) => {
  code = exit;
});
let command = program;
program.hook('preAction', (_, chosen) => {
  command = chosen;
});
try {
  await program.parseAsync();
} catch (error) {
  // Commander has printed its own message, or the help that was asked for.
  if (error instanceof CommanderError) code = error.exitCode === 0 ? EXIT.success : EXIT.badInput;
  else code = (await import('./display/report-error.ts')).reportError(error, command);
}
process.exitCode = code;
