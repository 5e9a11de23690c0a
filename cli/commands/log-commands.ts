import { type Command, Option } from 'commander';
import { LIMITS } from '../../protocol/core/limits.ts';
import { wholeNumber, withLastRun, withRequest } from './options.ts';

const load = () => import('./logs.ts');

export function logCommands(program: Command): void {
  withRequest(withLastRun(program.command('logs')))
    .argument('[ID]', 'a run\'s or a job\'s id, as "runs" and "why" print them')
    .summary('print the logs of the last local run, or of a run or a job on a server')
    .description(
      "Prints a job's log, or those of a run's jobs. Without ID, those of this repository's last run on this machine. With --json, each line is an object on a line of its own.",
    )
    .option('-f, --follow', 'keep printing until it has ended')
    .option('--attempt <N>', 'an earlier attempt of the job (default: the latest)', wholeNumber(1, 99))
    .addOption(new Option('--failed', 'only the steps that failed').conflicts('follow'))
    .addOption(new Option('--raw', "the job's log as plain text, for a file").conflicts('json'))
    .action(async (id, options, command) => (await load()).logs(id, options, command));
}

export function retentionCommand(program: Command): void {
  withRequest(program.command('log-retention'))
    .argument('[DAYS]', `from 1 to ${LIMITS.logRetentionDays}`, wholeNumber(1, LIMITS.logRetentionDays))
    .summary("show or set how long the tenant's logs are kept")
    .description(
      "Shows how long the tenant's logs are kept, or sets it. Older logs are then deleted for good.",
    )
    .action(async (days, options) => (await load()).retention(days, options));
}
