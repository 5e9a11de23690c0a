/** The commands about who may use a server, and what they have done with it. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../protocol/core/time.ts';
import { paged, withCell, withRequest } from './options.ts';

const UNIT_MS: Record<string, number> = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

function lifetime(text: string): number {
  const [, number, unit = ''] = /^([1-9]\d{0,3})([mhd])$/.exec(text) ?? [];
  const ms = UNIT_MS[unit];
  if (!ms) throw new InvalidArgumentError('Write it as 30m, 12h or 90d.');
  return Number(number) * ms;
}

const records = () => import('./records.ts');

export function runsCommand(program: Command): void {
  paged(withRequest(program.command('runs')), 20)
    .description('list runs, newest first')
    .option('--repo <OWNER/NAME>', "one repository's")
    .option('--branch <NAME>', "one branch's")
    .addOption(
      new Option('--state <STATE>', 'in this state, or with this conclusion').choices([
        ...['waiting', 'running', 'cancelling', 'completed'],
        ...['success', 'failure', 'cancelled', 'skipped'],
      ]),
    )
    .action(async (options) => (await records()).runs(options));
}

export function accessCommands(program: Command): void {
  const asAdmin = (command: Command) =>
    withCell(withRequest(command, 'WAGGLE_TOKEN or WAGGLE_ADMIN_TOKEN')).option(
      '--tenant <NAME>',
      "the tenant (default: the token's own)",
    );

  program
    .command('login')
    .summary('keep a server and a token for later commands')
    .description(
      'Asks for a token, or reads it from standard input. Checks it with the server, and keeps both in ~/.config/waggle, for you alone. "waggle run" then submits to that server.',
    )
    .argument('<URL>', "the router's or a cell's address")
    .option('--json', 'print the answer as JSON')
    .action(async (url, options) => (await import('./login.ts')).login(url, options));
  program
    .command('logout')
    .description('forget the server and its tokens')
    .option('--json', 'print the answer as JSON')
    .action(async (options) => (await import('./login.ts')).logout(options));

  withRequest(program.command('whoami'), 'WAGGLE_TOKEN or WAGGLE_ADMIN_TOKEN')
    .description('show which server the commands go to, and as whom')
    .action(async (options) => (await import('./login.ts')).whoami(options));

  const tokens = () => import('./tokens.ts');
  const token = program.command('token').description('create, list or revoke tokens');
  const onTokens = (name: string) => asAdmin(token.command(name)).option('--pool <NAME>', "a pool's runners");
  onTokens('create')
    .description('create a token, and print it; the cell keeps only its hash')
    .addOption(
      new Option('--role <ROLE>', 'what it may do; by default write, or with --pool runner').choices([
        'tenant-admin',
        'write',
        'read',
        'runner',
      ]),
    )
    .option('--name <TEXT>', 'what it is for')
    .option('--expires <TIME>', 'how long it lasts, such as 30m, 12h or 90d (default: for ever)', lifetime)
    .addHelpText(
      'after',
      `
Roles:
  read          sees a tenant's runs and logs
  write         also starts, cancels and re-runs them
  tenant-admin  also manages its tokens, secrets, environments and hooks
  runner        takes the jobs of one pool`,
    )
    .action(async (options) => (await tokens()).create(options));
  onTokens('list')
    .description("list a tenant's or a pool's tokens")
    .action(async (options) => (await tokens()).list(options));
  onTokens('revoke')
    .description('revoke a token')
    .argument('<ID>', 'as "token list" prints it')
    .action(async (id, options) => (await tokens()).revoke(id, options));

  paged(asAdmin(program.command('audit')), 50)
    .description('list who changed, approved, cancelled or re-ran what, newest first')
    .addOption(
      new Option('--all', "every cell's log and the router's, with the platform admin's token").conflicts(
        'tenant',
      ),
    )
    .action(async (options) => (await records()).audit(options));
  asAdmin(program.command('usage'))
    .description("sum a tenant's runner minutes by day and pool")
    .option('--from <DAY>', "such as 2027-01-01, in UTC (default: the first of --to's month)")
    .option('--to <DAY>', 'the last day to include (default: today)')
    .action(async (options) => (await records()).usage(options));

  program
    .command('openapi')
    .description('print the HTTP API as an OpenAPI 3.1 document')
    .option('--json', 'it is JSON either way')
    .action(async () => (await import('./openapi.ts')).openapi());
}
