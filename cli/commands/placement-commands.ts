/** The platform admin's commands about tenants, and the cells that they live in. */
import type { Command } from 'commander';
import type { ExitCode } from '../core/bad-input.ts';
import { wholeNumber, withRequest } from './options.ts';

const asAdmin = (command: Command) => withRequest(command, 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN');

function withSettings(command: Command, usual: (value: number) => string): Command {
  return command
    .option('--weight <N>', `its share of a contested pool${usual(1)}`, wholeNumber(1, 1000))
    .option('--cap <N>', `the most jobs that it runs at once${usual(1000)}`, wholeNumber(1, 30_000))
    .option(
      '--event-limit <N>',
      `events started in 10 seconds; the rest wait${usual(3000)}`,
      wholeNumber(1, 100_000),
    );
}

export function tenantCommands(program: Command, exit: (code: ExitCode) => void): void {
  const load = () => import('./tenants.ts');
  const tenant = program.command('tenant').description('add, list, change, move or remove tenants');
  const onTenant = (name: string) =>
    asAdmin(tenant.command(name)).argument('<NAME>', 'lower-case letters, digits and hyphens');

  withSettings(onTenant('add'), (value) => ` (default: ${value})`)
    .description('create a tenant')
    .option('--cell <NAME>', 'where it is to live (default: the emptiest cell)')
    .action(async (name, options) => (await load()).add(name, options));
  asAdmin(tenant.command('list'))
    .description('list the tenants, and their cells')
    .action(async (options) => (await load()).list(options));
  onTenant('show')
    .description("show a tenant's settings, its cell and how far its move has got")
    .action(async (name, options) => (await load()).show(name, options));
  withSettings(onTenant('set'), () => '')
    .description('change some settings, and keep the others')
    .action(async (name, options) => (await load()).set(name, options));
  onTenant('suspend')
    .description("refuse a tenant's events and hold its queued jobs; running jobs go on")
    .option('--reason <TEXT>', "the tenant's people are shown it")
    .action(async (name, options) => (await load()).suspend(name, true, options));
  onTenant('resume')
    .description('end a suspension')
    .action(async (name, options) => (await load()).suspend(name, false, options));
  onTenant('move')
    .summary('move a tenant to another cell while it runs jobs')
    .description(
      'move a tenant to another cell while it runs jobs; the router carries on without this command',
    )
    .option('--to <CELL>', 'where to (default: the emptiest other cell)')
    .option('--wait', 'return when all has followed, not as soon as new runs start in the new cell')
    .option('--cancel', 'roll back a move that has not switched yet')
    .action(async (name, options) => exit(await (await import('./move.ts')).move(name, options)));
  onTenant('rm')
    .description('remove a tenant, and delete its runs, logs, secrets, tokens and pools')
    .option('--yes', 'confirm it: nothing can bring the data back')
    .action(async (name, options) => (await load()).remove(name, options));
}

export function cellCommands(program: Command): void {
  const load = () => import('./cells.ts');
  const cell = program.command('cell').description("list, cordon or drain a router's cells");
  asAdmin(cell.command('list'))
    .description('list the cells, and their load')
    .action(async (options) => (await load()).list(options));
  const modes = [
    ['cordon', 'cordoned', 'place no more tenants in a cell'],
    ['drain', 'draining', 'cordon a cell, and move its tenants to the others'],
    ['open', 'open', 'end a cordon or a drain; moves that have begun go on'],
  ] as const;
  for (const [command, mode, description] of modes) {
    asAdmin(cell.command(command))
      .description(description)
      .argument('<NAME>', 'as "cell list" prints it')
      .action(async (name, options) => (await load()).setMode(name, mode, options));
  }
}
