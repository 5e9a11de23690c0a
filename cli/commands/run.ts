import { type Command, Option } from 'commander';
import { EXIT, type ExitCode } from '../core/bad-input.ts';
import { catchInterrupts } from '../core/interrupts.ts';
import { namedValues } from '../core/named-values.ts';
import type { LastRun } from '../run/last-run.ts';
import { checkPlace, type RunOptions, type RunRequest } from '../run/options.ts';
import type { RerunOptions } from '../run/rerun.ts';
import { exitCodeOf, printResults } from '../run/results.ts';
import { runWorkflows } from '../run/workflows.ts';
import {
  type Exit,
  REAL_HOME,
  RUNNERS,
  wholeNumber,
  withLoop,
  withRunners,
  withSelection,
} from './options.ts';

/** How long `always()` steps get after a SIGTERM. */
const GRACE_MS = 30_000;

export function register(program: Command, exit: Exit): void {
  const command = withLoop(withSelection(program.command('run')))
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
  withRunners(command)
    .addHelpText(
      'after',
      `
Examples:
  waggle run
  waggle run -W .github/workflows/ci.yml --job test --matrix node=24
  waggle run --job test --watch
  waggle run --event workflow_dispatch --input target=staging --secret DEPLOY_KEY`,
    )
    .action(async (options) => exit(await run(options, command)));
}

export async function run(options: RunOptions, command: Command): Promise<ExitCode> {
  checkPlace(options);
  const secrets = await namedValues('--secret', options.secretFile ?? [], options.secret ?? []);
  return start({ options, secrets }, command);
}

/** Of the last run on this machine. */
export async function rerun(last: LastRun, given: RerunOptions, command: Command): Promise<ExitCode> {
  const reuse = given.failed ? new (await import('../run/reuse.ts')).Reuse(last) : undefined;
  const { repeatOptions } = await import('../run/rerun.ts');
  return start({ ...(await repeatOptions(last, given)), repeats: last.endedAt, reuse }, command);
}

async function start(
  asked: Pick<RunRequest, 'options' | 'secrets' | 'repeats' | 'reuse'>,
  command: Command,
): Promise<ExitCode> {
  const { options } = asked;
  const env = await namedValues('--env', [], options.env ?? []);
  using interrupts = catchInterrupts(GRACE_MS);
  const debug = options.debug ? new (await import('../run/debug.ts')).Debugger(interrupts) : undefined;
  const request = { ...asked, env, interrupts, debug };
  if (!options.watch) return await runOnce(request);
  const { runOnChanges } = await import('../run/watch.ts');
  return await runOnChanges(request, () => runOnce(request), command);
}

async function runOnce(request: RunRequest): Promise<ExitCode> {
  const { options, interrupts } = request;
  try {
    const results = await runWorkflows(request);
    if (options.json) printResults(results);
    return exitCodeOf(results);
  } catch (error) {
    // Ctrl-C also reaches git, whose failure is then nobody's fault.
    if (!interrupts.first.aborted) throw error;
    console.error('waggle: interrupted');
    if (options.json) printResults({ runs: [], notRun: [], lackedRunner: false });
    return EXIT.failure;
  }
}
