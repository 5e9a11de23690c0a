import type { Command } from 'commander';
import { withRequest } from './options.ts';

export function dashboardCommand(program: Command): void {
  withRequest(program.command('dashboard'))
    .summary('print a link that signs you in to the dashboard')
    .description(
      "Prints a link that signs one browser in with your token's role. It works once, within 10 minutes, and does not hold the token.",
    )
    .argument('[ID]', 'a run or a job to open')
    .option('--admin', "sign in as the platform admin, with WAGGLE_ADMIN_TOKEN, to the operator's pages")
    .action(async (id, options) => (await import('./dashboard.ts')).dashboard(id, options));
}
