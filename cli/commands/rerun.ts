import type { Command } from 'commander';
import { getRun, rerun as rerunRoute } from '../../protocol/ci/runs.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { runId, splitRunId } from '../../protocol/core/names.ts';
import { BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { checkRunId } from '../core/ids.ts';
import type { RerunOptions } from '../run/rerun.ts';
import { targetOf } from '../run/target.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { type Exit, withLastRun, withLoop, withRequest } from './options.ts';

type Options = RequestOptions & RerunOptions;

export function register(program: Command, exit: Exit): void {
  withRequest(withLoop(withLastRun(program.command('rerun'))))
    .argument('[RUN]', 'a run on a server, as "runs" prints its id')
    .summary('run the last local run again, or a run on a server')
    .description(
      "Without RUN, repeats this repository's last run on this machine, with its options, on the working tree as it is now. " +
        'With RUN, starts the next attempt of that run on its server, on the same commit.',
    )
    .option('--failed', 'only the jobs that did not pass, and those that need them')
    .action(async (run, options, command) => exit(await rerun(run, options, command)));
}

async function rerun(id: string | undefined, options: Options, command: Command): Promise<ExitCode> {
  if (id !== undefined) checkRunId(id);
  const target = await targetOf(id, command);
  if ('last' in target) {
    if (id !== undefined && target.last.runs.length > 1)
      throw new BadInput('the workflows of a run on this machine are run again together. Leave out the id');
    return (await import('./run.ts')).rerun(target.last, options, command);
  }
  const { secret, secretFile, env, debug, watch } = options;
  const given = { secret, 'secret-file': secretFile, env, debug, watch };
  const [flag] = Object.entries(given).find(([, value]) => value !== undefined) ?? [];
  if (flag)
    throw new BadInput(`--${flag} is for the last run on this machine. A server repeats its run as it was`);
  await rerunOnServer(target.onServer, options);
  return EXIT.success;
}

async function rerunOnServer(run: string, options: Options): Promise<void> {
  // So that a request can be repeated, the server would answer with the attempt that it has, and start nothing.
  const latest = await latestAttempt(run, options);
  if (latest !== run) {
    const again = `waggle rerun ${latest}${options.failed ? ' --failed' : ''}`;
    throw new BadInput(`run ${run} has been re-run already. For one more attempt: ${again}`);
  }
  const next = await ask(options, rerunRoute, { run, failedOnly: options.failed });
  answer(options, next, [`Started ${next.run}. To follow it: waggle watch ${next.run}`]);
}

async function latestAttempt(run: string, options: RequestOptions): Promise<string> {
  const { firstAttempt, attempt } = splitRunId(run);
  const next = runId(firstAttempt, attempt + 1);
  try {
    await ask(options, getRun, { run: next });
  } catch (error) {
    if (error instanceof ApiError && error.code === 'not-found') return run;
    throw error;
  }
  return latestAttempt(next, options);
}
