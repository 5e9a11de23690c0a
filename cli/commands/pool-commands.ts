/** The commands about pools. */
import { type Command, InvalidArgumentError } from 'commander';
import { repeatable, wholeNumber, withCell, withRequest } from './options.ts';

const load = () => import('./pools.ts');

function decimal(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a number, such as 2 or 0.5.');
}

function withSettings(command: Command): Command {
  const machines = wholeNumber(0, 100_000);
  const positive = wholeNumber(1, 100_000_000);
  return command
    .option(
      '--provider <SPEC>',
      'where its machines come from, best first, or "none" (repeatable)',
      repeatable,
    )
    .option('--min <N>', 'the fewest machines that it keeps (at first 0)', machines)
    .option('--max <N>', 'the most machines, booting and busy ones included (at first 100)', machines)
    .option(
      '--warm <MINUTES>',
      'how long after its last job it keeps machines ready, up to 15 (at first 15)',
      decimal,
    )
    .option('--reuse', "let a runner take job after job, so that any job can take any other's secrets")
    .option(
      '--no-reuse',
      'take single-use runners only, as a shared pool or one with a provider does by default',
    )
    .option('--cpus <N>', "the most cores for each of a job's containers", decimal)
    .option('--memory-mb <N>', "the most memory for each of a job's containers", positive)
    .option(
      '--disk <DEVICE>',
      "the host's disk, such as /dev/nvme0n1, that --disk-mbps and --disk-iops limit",
    )
    .option('--disk-mbps <N>', 'MB a second that each container may read, and write', positive)
    .option('--disk-iops <N>', 'reads a second for each container, and writes', positive)
    .addHelpText(
      'after',
      `
A provider's SPEC is one of:
  ec2:TYPE[,TYPE...][:spot|:on-demand]                 such as ec2:m7g.large,m6g.large
  fargate:CPUSxGB[:spot|:on-demand][:x64|:arm64]       such as fargate:2x8
  local                                                processes, under "waggle up"`,
    );
}

export function poolCommands(program: Command): void {
  const pool = program.command('pool').description('manage pools of runners, and the machines behind them');
  const command = (name: string, description: string) =>
    withCell(withRequest(pool.command(name), 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN')).description(description);
  const existing = ['<NAME>', 'as "pool list" prints it'] as const;
  const label = [
    '--label <LABEL>',
    'a runs-on label that it serves, such as "ubuntu-*" (repeatable)',
  ] as const;

  withSettings(
    command('add', 'create a pool; at a router, a shared one in every cell')
      .argument('<NAME>', 'lower-case letters, digits and hyphens')
      .requiredOption(...label, repeatable)
      .option('--tenant <NAME>', 'serve this tenant alone (default: all)')
      .option('--replace', 'if the pool exists, replace all its settings, its tenant included'),
  ).action(async (name, options) => (await load()).addPool(name, options));

  command(
    'list',
    "list the pools of every cell, with their machines; with a tenant's token, the pools and labels that its jobs can use",
  ).action(async (options) => (await load()).list(options));

  withSettings(
    command('set', 'change the settings that are named, and keep the others')
      .argument(...existing)
      .option(...label, repeatable)
      .option('--no-limits', "lift the containers' limits, but for those that are named"),
  ).action(async (name, options) => (await load()).setPool(name, options));

  command('drain', 'send a pool no new jobs, and let its machines go once those that it has are done')
    .argument(...existing)
    .option('--undo', 'send it jobs again')
    .action(async (name, options) => (await load()).drain(name, options));

  command(
    'rm',
    'remove a pool and revoke its tokens; running jobs finish, and queued ones look for another pool',
  )
    .argument(...existing)
    .action(async (name, options) => (await load()).remove(name, options));

  command('join', 'print the command with which a machine of your own takes one job')
    .argument('<NAME>', "the pool; a tenant's admin may name only that tenant's own")
    .action(async (name, options) => (await load()).join(name, options));
}
