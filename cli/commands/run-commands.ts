/** `run`, and the commands that go on from a run. */
import { type Command, Option } from 'commander';
import type { ExitCode } from '../core/bad-input.ts';
import {
  REAL_HOME,
  RUNNERS,
  repeatable,
  wholeNumber,
  withLastRun,
  withRequest,
  withRunners,
  withSelection,
} from './options.ts';

type Exit = (code: ExitCode) => void;

/** What `run` takes, and `rerun` too where it repeats a run on this machine. */
function withLoop(command: Command): Command {
  return command
    .option(
      '--secret <K=V>',
      'a secret; K alone takes the value from the environment (repeatable)',
      repeatable,
    )
    .option('--secret-file <FILE>', 'secrets in .env format (repeatable)', repeatable)
    .option(
      '--env <K=V>',
      'an environment variable of every job; K alone takes the value from yours (repeatable)',
      repeatable,
    )
    .option('--debug', 'open a shell at each step that fails, and then retry the step or go on')
    .option('--watch', 'run again whenever a file changes that git does not ignore');
}

export function runCommand(program: Command, exit: Exit): void {
  const run = withLoop(withSelection(program.command('run')))
    .summary('run the workflows of the working tree')
    .description(
      'Snapshots the working tree, uncommitted changes included, and runs the workflows that match the event. ' +
        'With no server configured it starts a throwaway cell, whose steps run on this machine, unisolated. ' +
        'Ctrl-C cancels, and a second one forces.',
    )
    .addOption(
      new Option('--detach', "on a server, print the runs' ids and do not wait for them").conflicts([
        'watch',
        'debug',
      ]),
    )
    .option(
      '--priority <N>',
      "from -9 to 9: among a tenant's queued jobs, higher goes first",
      wholeNumber(-9, 9),
      0,
    )
    .option('--runners <N>', `in a throwaway cell, ${RUNNERS}`, wholeNumber(1, 256))
    .option('--real-home', REAL_HOME)
    .option('--json', 'print the results as JSON, and the logs to stderr');
  withRunners(run)
    .addHelpText(
      'after',
      `
Examples:
  waggle run
  waggle run -W .github/workflows/ci.yml --job test --matrix node=24
  waggle run --job test --watch
  waggle run --event workflow_dispatch --input target=staging --secret DEPLOY_KEY`,
    )
    .action(async (options, command) => exit(await (await import('./run.ts')).run(options, command)));
}

export function rerunCommand(program: Command, exit: Exit): void {
  withRequest(withLoop(withLastRun(program.command('rerun'))))
    .argument('[RUN]', 'a run on a server, as "runs" prints its id')
    .summary('run the last local run again, or a run on a server')
    .description(
      "Without RUN, repeats this repository's last run on this machine, with its options, on the working tree as it is now. " +
        'With RUN, starts the next attempt of that run on its server, on the same commit.',
    )
    .option('--failed', 'only the jobs that did not pass, and those that need them')
    .action(async (run, options, command) =>
      exit(await (await import('./rerun.ts')).rerun(run, options, command)),
    );
}

export function watchCommand(program: Command, exit: Exit): void {
  withRequest(program.command('watch'))
    .argument('<RUN...>', 'runs\' ids, as "run --detach" and "runs" print them')
    .summary('follow runs to their end, and exit as "run" would')
    .description(
      'Shows runs on a server as "run" does, and exits with 1 unless all of them pass. Ctrl-C leaves them running. ' +
        'To run again when files change, see "run --watch".',
    )
    .action(async (runs, options) => exit(await (await import('./watch.ts')).watch(runs, options)));
}
