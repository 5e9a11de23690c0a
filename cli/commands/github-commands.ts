/** The commands about GitHub: the platform admin's for the App, and a tenant's for its repositories. */
import type { Command } from 'commander';
import { paged, repeatable, wholeNumber, withRequest } from './options.ts';

const asAdmin = (command: Command) => withRequest(command, 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN');
const load = () => import('./github.ts');

export function dispatchCommand(program: Command): void {
  withRequest(program.command('dispatch'))
    .summary('start a workflow of a repository on GitHub')
    .description(
      'Starts a workflow that has "on: workflow_dispatch", as it is on GitHub, and prints its run. Without WORKFLOW, lists those workflows and their inputs.',
    )
    .argument('[WORKFLOW]', 'its file, such as deploy.yml')
    .requiredOption('--repo <OWNER/NAME>', 'the repository')
    .option('--ref <REF>', 'a branch or tag (default: the default branch)')
    .option('--input <K=V>', 'an input of the workflow (repeatable)', repeatable)
    .action(async (workflow, options) => (await import('./dispatch.ts')).dispatch(workflow, options));
}

export function githubCommands(program: Command): void {
  const github = program.command('github').description('connect GitHub, and see what it has sent');
  const forApp = (name: string) =>
    asAdmin(github.command(name))
      .option('--github-url <URL>', "a GitHub Enterprise Server's address", 'https://github.com')
      .option('--replace', 'give up the App that the router has');
  const INSTALLATION = "the account that the App is installed on, or the installation's id";

  forApp('setup')
    .summary('create the GitHub App')
    .description(
      'Prints an address to open in a browser on this machine, where GitHub asks you to confirm the App. Its keys go from GitHub to the router, and never come here.',
    )
    .option('--org <NAME>', 'the organization that is to own the App (default: your own account)')
    .option('--name <NAME>', "the App's name, which no other may have; GitHub lets you change it")
    .option('--public', 'let other organizations install it; each still has to be linked')
    .option('--webhook-url <URL>', "where GitHub posts (default: /v1/inbound/github at the router's address)")
    .action(async (options) => (await import('./github-setup.ts')).setup(options));
  forApp('import')
    .description('use an App that exists, or change its keys')
    .requiredOption(
      '--app-id <N>',
      'the "App ID" on its settings page',
      wholeNumber(1, Number.MAX_SAFE_INTEGER),
    )
    .requiredOption('--key-file <FILE>', 'its private key, as GitHub issued it')
    .requiredOption('--secret-file <FILE>', 'its webhook secret')
    .action(async (options) => (await load()).importApp(options));
  asAdmin(github.command('installations'))
    .description('list where the App is installed, and which tenant each installation is linked to')
    .action(async (options) => (await load()).installations(options));
  asAdmin(github.command('link'))
    .description("let an installation's events start a tenant's runs, and those runs use its repositories")
    .argument('<ACCOUNT>', INSTALLATION)
    .requiredOption('--tenant <NAME>', 'the tenant')
    .action(async (account, options) => (await load()).link(account, options));
  asAdmin(github.command('unlink'))
    .description('take an installation from its tenant')
    .argument('<ACCOUNT>', INSTALLATION)
    .action(async (account, options) => (await load()).unlink(account, options));
  paged(asAdmin(github.command('ignored')), 20)
    .description('list the deliveries that went to no tenant, and why')
    .action(async (options) => (await load()).ignored(options));
  paged(withRequest(github.command('events')), 20)
    .description("list a tenant's deliveries, and the runs that each started or why it started none")
    .action(async (options) => (await load()).events(options));
}
