/** Every command and its help. A command's code loads only when it runs. */
import { Argument, Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { archiveCommands } from './commands/archive-commands.ts';
import { dashboardCommand } from './commands/dashboard-command.ts';
import { doctorCommand } from './commands/doctor-command.ts';
import { dispatchCommand, githubCommands } from './commands/github-commands.ts';
import { hookCommands } from './commands/hook-commands.ts';
import { logCommands, retentionCommand } from './commands/log-commands.ts';
import {
  REAL_HOME,
  RUNNERS,
  repeatable,
  wholeNumber,
  withCell,
  withRequest,
  withRunners,
  withSelection,
  withServer,
} from './commands/options.ts';
import { cellCommands, tenantCommands } from './commands/placement-commands.ts';
import { poolCommands } from './commands/pool-commands.ts';
import { rerunCommand, runCommand, watchCommand } from './commands/run-commands.ts';
import { accessCommands, runsCommand } from './commands/tenancy-commands.ts';
import type { ExitCode } from './core/bad-input.ts';

const DEFAULT_PORT = 4770;

type Exit = (code: ExitCode) => void;

export function createProgram(exit: Exit): Command {
  const program = new Command('waggle')
    .description('Runs GitHub Actions workflows, unchanged, on this machine or on a Waggle cell.')
    .version(manifest.version)
    .exitOverride()
    .helpCommand(true)
    .showHelpAfterError('Add --help for the usage.')
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'waggle:')) })
    .addHelpText(
      'after',
      '\nTo start: "waggle run" in a repository, or "waggle up --demo" for a look at the dashboard.\n' +
        'Exit status: 0 on success, 1 on a failed or cancelled run or an unreachable server, 2 on bad input.',
    );
  workflowCommands(program.commandsGroup('Workflows:'), exit);
  dispatchCommand(program);
  runsCommand(program.commandsGroup('Runs and jobs on a server:'));
  watchCommand(program, exit);
  dashboardCommand(program);
  jobCommands(program);
  archiveCommands(program);
  settingsCommands(program.commandsGroup("A tenant's settings:"));
  hookCommands(program);
  retentionCommand(program);
  accessCommands(program.commandsGroup('Access and records:'));
  hostingCommands(program.commandsGroup('Hosting:'), exit);
  tenantCommands(program.commandsGroup('Operating cells:'), exit);
  cellCommands(program);
  githubCommands(program);
  poolCommands(program);
  adminCommands(program);
  doctorCommand(program, exit);
  return program;
}

function workflowCommands(program: Command, exit: Exit): void {
  runCommand(program, exit);
  logCommands(program);
  rerunCommand(program, exit);

  withRunners(withSelection(program.command('plan')))
    .summary('list the jobs that "run" would start')
    .description(
      'Lists the jobs that "run" would start if all of them succeeded, and runs nothing. A job that depends on another\'s outputs is listed once, as undecided.',
    )
    .option('--json', 'print the jobs as JSON')
    .action(async (options) => exit(await (await import('./commands/plan.ts')).plan(options)));

  program
    .command('check')
    .summary('validate workflow and action files')
    .description(
      'Validates workflow files and any action.yml that is named, and warns of what would not run as it does on GitHub. Warnings exit with 0.',
    )
    .argument('[FILE...]', "files, folders of them, or repositories (default: this repository's workflows)")
    .option('-C, --directory <DIR>', 'act as if started in this folder', '.')
    .option('--json', 'print the errors and warnings as JSON')
    .action(async (files, options) =>
      exit(await (await import('./commands/check.ts')).check(files, options)),
    );
}

function jobCommands(program: Command): void {
  const load = () => import('./commands/jobs.ts');
  const onRun = (name: string) =>
    withRequest(program.command(name)).argument('<RUN>', 'a run\'s id, as "runs" prints it');

  withRequest(program.command('why'))
    .argument('<ID>', "a run's id, as \"runs\" prints it, or a job's or an event's")
    .description('say why a run or a job waits, was skipped or ended as it did')
    .action(async (id, options) => (await import('./commands/why.ts')).why(id, options));
  onRun('cancel')
    .description('cancel a run')
    .option('--force', 'also cancel the jobs whose "if", such as always(), would keep them going')
    .action(async (run, options) => (await load()).cancel(run, options));
  const onEither = (name: string) =>
    withRequest(program.command(name)).argument('<ID>', "a job's id, or a run's");
  onEither('approve')
    .description("let a job start that waits for its environment, or a first-time contributor's run")
    .action(async (job, options) => (await load()).review(job, true, options));
  onEither('reject')
    .description('fail a job or a run that waits for an approval')
    .action(async (job, options) => (await load()).review(job, false, options));
}

function settingsCommands(program: Command): void {
  const load = () => import('./commands/settings.ts');
  const scoped = (command: Command) =>
    withRequest(command)
      .option('--repo <OWNER/NAME>', "one repository's (default: the whole tenant's)")
      .option('--environment <NAME>', "one of that repository's environments");

  for (const kind of ['secret', 'variable'] as const) {
    const group = program.command(kind).description(`set, list or remove ${kind}s`);
    scoped(group.command('set'))
      .description(`set a ${kind}; where several scopes have one name, the narrowest wins`)
      .argument('<NAME>', 'letters, digits and _')
      .argument('[VALUE]', "by default standard input, which stays out of the shell's history")
      .addHelpText(
        'after',
        `
Examples:
  waggle ${kind} set NAME < FILE
  printenv NAME | waggle ${kind} set NAME --repo acme/app --environment production`,
      )
      .action(async (name, value, options) => (await load()).setValue(kind, name, value, options));
    scoped(group.command('list'))
      .description(`list the ${kind}s of one scope`)
      .action(async (options) => (await load()).listValues(kind, options));
    scoped(group.command('rm'))
      .description(`remove a ${kind} from one scope`)
      .argument('<NAME>', `as "${kind} list" prints it`)
      .action(async (name, options) => (await load()).removeValue(kind, name, options));
  }

  const environment = program.command('environment').description("set, list or remove environments' rules");
  const ofRepository = (name: string) =>
    withRequest(environment.command(name)).requiredOption('--repo <OWNER/NAME>', 'the repository');
  ofRepository('set')
    .summary("change an environment's rules")
    .description(
      'Changes the rules that are named, and keeps the others. With neither branches nor tags, any ref may deploy.',
    )
    .argument('<NAME>', 'as a job\'s "environment" names it')
    .option(
      '--branch <PATTERN>',
      'the branches that may deploy, in place of the earlier ones (repeatable)',
      repeatable,
    )
    .addOption(new Option('--no-branches', 'remove the branch patterns').conflicts('branch'))
    .option(
      '--tag <PATTERN>',
      'the tags that may deploy, in place of the earlier ones (repeatable)',
      repeatable,
    )
    .addOption(new Option('--no-tags', 'remove the tag patterns').conflicts('tag'))
    .option('--approval', 'each job waits for "waggle approve"')
    .option('--no-approval', 'jobs no longer wait for an approval')
    .action(async (name, options) => (await load()).setEnvironment(name, options));
  ofRepository('rm')
    .description("remove all of an environment's rules; its secrets and variables stay")
    .argument('<NAME>', 'as "environment list" prints it')
    .action(async (name, options) => (await load()).removeEnvironment(name, options));
  ofRepository('list')
    .description('list the environments that have rules')
    .action(async (options) => (await load()).showEnvironments(options));
}

function hostingCommands(program: Command, exit: Exit): void {
  program
    .command('up')
    .summary('keep local cells running')
    .description(
      'Keeps a router and its cells running on loopback, with a tenant, a pool and runners, and prints what to export to use them and links to their dashboard. Their data and tokens outlast the process.',
    )
    .option('--data <DIR>', 'where its data lives (default: ~/.local/state/waggle)')
    .option('--port <N>', "the router's port; 0 takes a free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option('--cells <N>', 'how many cells, named a, b and so on', wholeNumber(1, 26), 2)
    .option('--runners <N>', `in each cell, ${RUNNERS}`, wholeNumber(0, 256))
    .option('--lease <SECONDS>', 'how long a silent runner keeps its job (default: 20)', wholeNumber(3, 3600))
    .option(
      '--allow-hooks-to <RANGE>',
      'let webhooks reach a range that is not public, such as 127.0.0.1/32 (repeatable)',
      repeatable,
    )
    .option('--real-home', REAL_HOME)
    .option('--demo', 'fill throwaway cells with the runs of three tenants, one of them flooding')
    .option('--json', 'print the URL, the tokens and the links as JSON')
    .action(async (options) => exit(await (await import('./commands/up.ts')).up(options)));

  withServer(program.command('runner'), 'WAGGLE_RUNNER_TOKEN or WAGGLE_TOKEN')
    .summary("run a pool's jobs on this machine")
    .description(
      "Takes the jobs of its token's pool, one at a time, and runs them as this user. A first SIGINT or SIGTERM lets the current job finish, and a second cancels it.",
    )
    .option('--name <NAME>', 'what the cell and the jobs call this runner (default: the host name)')
    .option('--state-dir <DIR>', 'where actions and tools are kept between jobs (default: ~/.cache/waggle)')
    .option('--work-dir <DIR>', 'where each job gets a fresh folder (default: "work" in the state folder)')
    .option('--real-home', REAL_HOME)
    .option('--once', 'exit after one job, as it always does with a token from "waggle pool join"')
    .action(async (options) => (await import('./commands/runner.ts')).runner(options));
}

function adminCommands(program: Command): void {
  const load = () => import('./commands/admin.ts');
  const asAdmin = (command: Command) => withCell(withRequest(command, 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN'));

  asAdmin(program.command('breaker'))
    .description('show the intake breaker, or force it')
    .addArgument(
      new Argument('[ACTION]', 'open holds new events, close admits them, auto hands it back').choices([
        'open',
        'close',
        'auto',
      ]),
    )
    .action(async (action, options) => (await load()).breaker(action, options));

  const dlq = program.command('dlq').description('list dead letters, or send them back');
  asAdmin(dlq.command('list'))
    .description('list the messages and items that were set aside')
    .action(async (options) => (await load()).listDead(options));
  asAdmin(dlq.command('redrive'))
    .description('send dead letters back to their queue')
    .argument('[QUEUE]', 'one queue (default: all)')
    .action(async (queue, options) => (await load()).redrive(queue, options));
}
