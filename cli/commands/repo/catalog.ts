/** The commands that create, list, change and remove hosted repositories. */
import { randomUUID } from 'node:crypto';
import { type Command, Option } from 'commander';
import * as routes from '../../../protocol/git/repository-routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { columns } from '../../display/text.ts';
import { newNameOf, pathOf } from '../../session/hosted-names.ts';
import { answer, ask, gather, type Paged, type RequestOptions } from '../../session/request.ts';
import { paged, withRequest } from '../options.ts';
import { lastSyncOf, mirrorLines } from './mirror-status.ts';

export interface CreateOptions extends RequestOptions {
  public?: boolean;
  description?: string;
  defaultBranch?: string;
  inherit?: string;
}

/** A subcommand about one repository. */
export function onRepository(parent: Command, name: string): Command {
  return withRequest(parent.command(name)).argument('<NAME>', 'the repository, as NAME or TENANT/NAME');
}

export function withCreateOptions(command: Command): Command {
  return command
    .option('--public', 'let anybody who can reach the server read it')
    .option('--description <TEXT>', 'what it is for')
    .option(
      '--inherit <OWNER/NAME>',
      'share the secrets, variables, environments, caches and rights of this repository on GitHub',
    );
}

export function registerCatalog(repo: Command): void {
  withCreateOptions(onRepository(repo, 'create'))
    .description('create an empty repository, which is private unless you say otherwise')
    .option('--default-branch <BRANCH>', 'its default branch (default: main, or the first that is pushed)')
    .action(async (name: string, options: CreateOptions) => {
      const created = await create(name, options);
      answer(options, created, [
        `Created ${created.full_name}, which is ${standingOf(created)}`,
        ...addressesOf(created),
      ]);
    });
  paged(withRequest(repo.command('list')), 1000)
    .description('list the repositories that you may read')
    .action(list);
  onRepository(repo, 'view').description("show a repository's settings and addresses").action(view);
  onRepository(repo, 'edit')
    .description('change its description, its default branch, who may read it or which branches are searched')
    .option('--description <TEXT>', 'what it is for')
    .option('--default-branch <BRANCH>', 'the branch that a clone checks out, and whose schedules run')
    .addOption(new Option('--public', 'let anybody who can reach the server read it').conflicts('private'))
    .option('--private', 'let only those with a right read it')
    .option(
      '--search-branches <BRANCH,...>',
      'all the branches that search covers besides the default one, or "" for none',
      (list) =>
        list
          .split(',')
          .map((branch) => branch.trim())
          .filter(Boolean),
    )
    .action(edit);
  onRepository(repo, 'rename')
    .description('give it another name. The old one leads to it until another repository takes that')
    .argument('<NEW>', 'its new name')
    .action((name: string, next: string, options: RequestOptions) =>
      change(name, { name: newNameOf(options, next) }, options, (now) => [
        `Renamed ${name} to ${now.full_name}`,
        ...addressesOf(now),
      ]),
    );
  onRepository(repo, 'archive')
    .description('make it read-only, and stop its schedules')
    .action((name: string, options: RequestOptions) =>
      change(name, { archived: true }, options, (now) => [`Archived ${now.full_name}`]),
    );
  onRepository(repo, 'unarchive')
    .description('let an archived repository take pushes again')
    .action((name: string, options: RequestOptions) =>
      change(name, { archived: false }, options, (now) => [`${now.full_name} takes pushes again`]),
    );
  onRepository(repo, 'share')
    .description("let the jobs of the tenant's other private repositories use its actions and workflows")
    .option('--off', 'stop sharing it')
    .action((name: string, options: RequestOptions & { off?: boolean }) =>
      change(name, { shared: !options.off }, options, (now) => [
        `${now.full_name} is ${options.off ? 'no longer ' : ''}shared with the jobs of other private repositories`,
      ]),
    );
  onRepository(repo, 'rm')
    .description('delete a repository, with its history, releases and secrets')
    .option('--yes', 'confirm it: nothing can bring the data back')
    .action(remove);
}

export function create(name: string, options: CreateOptions): Promise<routes.RepositoryObject> {
  const { description, defaultBranch, inherit: inherits } = options;
  const order = {
    name: newNameOf(options, name),
    public: options.public,
    description,
    defaultBranch,
    inherits,
  };
  return ask(options, routes.createRepository, { ...order, requestId: randomUUID() });
}

export function addressesOf({ clone_url, ssh_url }: routes.RepositoryObject): string[] {
  return [`  HTTP  ${clone_url}`, `  SSH   ${ssh_url}`];
}

function standingOf(repository: routes.RepositoryObject): string {
  return `${repository.private ? 'private' : 'public'}${repository.archived ? ' and archived' : ''}`;
}

function roleOn({ permissions: { admin, push } }: routes.RepositoryObject): string {
  if (admin) return 'admin';
  return push ? 'write' : 'read';
}

async function list(options: Paged): Promise<void> {
  const [repositories, next] = await gather<routes.RepositoryObject>(options, async (page) => {
    const { repositories, next } = await ask(options, routes.listHostedRepositories, page);
    return [repositories, next];
  });
  const rows = repositories.map((each) => [
    each.full_name,
    each.mirror ? `${standingOf(each)} mirror, ${lastSyncOf(each.mirror)}` : standingOf(each),
    roleOn(each),
    each.description ?? '',
  ]);
  answer(options, { repositories, next }, columns(['REPOSITORY', 'STATE', 'ROLE', 'DESCRIPTION'], rows));
}

function summaryOf(repository: routes.RepositoryObject): string[] {
  const { full_name, default_branch, description, search_branches = [] } = repository;
  return [
    `${full_name} is ${standingOf(repository)}. Its default branch is ${default_branch}, and your role is ${roleOn(repository)}`,
    ...(description ? [description] : []),
    ...mirrorLines(repository),
    ...(search_branches.length > 0 ? [`Search also covers ${search_branches.join(', ')}`] : []),
    ...addressesOf(repository),
  ];
}

async function view(name: string, options: RequestOptions): Promise<void> {
  const repository = await ask(options, routes.getRepository, pathOf(options, name));
  answer(options, repository, summaryOf(repository));
}

async function edit(
  name: string,
  options: CreateOptions & { private?: boolean; searchBranches?: string[] },
): Promise<void> {
  const { description, defaultBranch, searchBranches } = options;
  const settings = {
    description,
    defaultBranch,
    searchBranches,
    public: options.private ? false : options.public,
  };
  if (Object.values(settings).every((value) => value === undefined))
    throw new BadInput(
      'say what to change: --description, --default-branch, --search-branches, --public or --private',
    );
  await change(name, settings, options, summaryOf);
}

async function change(
  name: string,
  settings: routes.RepositoryChange,
  options: RequestOptions,
  report: (changed: routes.RepositoryObject) => string[],
): Promise<void> {
  const changed = await ask(options, routes.changeRepository, { ...pathOf(options, name), ...settings });
  answer(options, changed, report(changed));
}

async function remove(name: string, options: RequestOptions & { yes?: boolean }): Promise<void> {
  const path = pathOf(options, name);
  const repository = `${path.owner}/${path.repo}`;
  if (!options.yes) throw new BadInput(`this deletes all of ${repository} for good. Add --yes to go on`);
  await ask(options, routes.removeRepository, path);
  answer(options, { repository }, [`Removed ${repository}`]);
}
