import type { Command } from 'commander';
import type { ExitCode } from '../core/bad-input.ts';
import { wholeNumber, withRequest } from './options.ts';

export function doctorCommand(program: Command, exit: (code: ExitCode) => void): void {
  withRequest(program.command('doctor'), 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN')
    .summary('run a canary job in each cell, and name what is wrong')
    .description(
      'Takes one job through every cell behind a router, or through the cell at the URL, and looks at the breaker ' +
        'and the dead letters. It acts as the runner itself, in the tenant and pool "waggle-canary", and executes nothing. ' +
        'Exits with 1 if anything is wrong.',
    )
    .option('--cell <NAME>', 'behind a router, only this cell')
    .option('--timeout <SECONDS>', 'how long the job may take', wholeNumber(1, 600), 30)
    .action(async (options) => exit(await (await import('./doctor.ts')).doctor(options)));
}
