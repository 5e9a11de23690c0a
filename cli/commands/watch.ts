import type { Command } from 'commander';
import { getRun } from '../../protocol/ci/runs.ts';
import type { ExitCode } from '../core/bad-input.ts';
import { checkRunId } from '../core/ids.ts';
import { Progress } from '../display/progress.ts';
import { topOf } from '../repository/repository.ts';
import { ONLY_WATCHING, SERVER_POLL_MS } from '../run/follow.ts';
import { followToReports } from '../run/report.ts';
import { exitCodeOf, printResults } from '../run/results.ts';
import { ask, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { type Exit, withRequest } from './options.ts';

export function register(program: Command, exit: Exit): void {
  withRequest(program.command('watch'))
    .argument('<RUN...>', 'runs\' ids, as "run --detach" and "runs" print them')
    .summary('follow runs to their end, and exit as "run" would')
    .description(
      'Shows runs on a server as "run" does, and exits with 1 unless all of them pass. Ctrl-C leaves them running. ' +
        'To run again when files change, see "run --watch".',
    )
    .action(async (runs, options) => exit(await watch(runs, options)));
}

/** Shows runs on a server as `waggle run` does, and exits as that would. Ctrl-C leaves them running. */
async function watch(given: string[], options: RequestOptions): Promise<ExitCode> {
  const ids = [...new Set(given)];
  for (const id of ids) checkRunId(id);
  // So that a wrong id or server is an error, and not an outage to wait for.
  await Promise.all(ids.map((run) => ask(options, getRun, { run })));

  using progress = new Progress(options.json ? process.stderr : process.stdout, {
    nameWorkflows: ids.length > 1,
    showIds: true,
  });
  const client = connect(options, 'tenant');
  const runs = await followToReports(
    { client, progress, interrupts: ONLY_WATCHING, pollMs: SERVER_POLL_MS },
    ids,
  );
  progress.showNotes(runs, await topOf('.').catch(() => '.'));
  progress.summarize(runs);

  const jobs = runs.flatMap((run) => run.jobs);
  const lackedRunner =
    jobs.some(({ unmatched }) => unmatched) && jobs.every(({ conclusion }) => conclusion === 'skipped');
  if (lackedRunner) progress.note('No job could run for lack of a runner, which counts as a failure.');
  const results = { runs, notRun: [], lackedRunner };
  if (options.json) printResults(results);
  return exitCodeOf(results);
}
