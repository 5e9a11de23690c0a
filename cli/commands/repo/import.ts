import { type Command, Option } from 'commander';
import { ApiError } from '../../../protocol/core/errors.ts';
import { getRepository, type RepositoryObject } from '../../../protocol/git/repository-routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { catchInterrupts } from '../../core/interrupts.ts';
import { count } from '../../display/text.ts';
import { fetchSource, nameIn, pushSource } from '../../repository/import.ts';
import { pathOf } from '../../session/hosted-names.ts';
import { answer, ask } from '../../session/request.ts';
import { serverOf } from '../../session/server.ts';
import { type Exit, withRequest } from '../options.ts';
import { addressesOf, type CreateOptions, create, withCreateOptions } from './catalog.ts';
import { importMirror, type SourceOptions, withSourceOptions } from './mirror.ts';

type Options = CreateOptions & SourceOptions & { resume?: boolean; mirror?: boolean };

export function registerImport(repo: Command, exit: Exit): void {
  withSourceOptions(withCreateOptions(withRequest(repo.command('import'))))
    .summary("copy another host's repository into a new one")
    .description(
      "Copies a repository's branches, tags, notes and LFS files into a new one, through this machine and with your own git credentials for the source. It starts no run. With --mirror, the cell itself fetches from an https:// address, and keeps the copy up to date.",
    )
    .argument('<URL>', 'whatever "git clone" takes')
    .argument('[NAME]', "the new repository's name (default: the last part of URL)")
    .option('--resume', 'go on with an import that stopped, into the repository that it made')
    .addOption(new Option('--mirror', 'make a read-only copy that follows its source').conflicts('resume'))
    .action(async (url: string, name: string | undefined, options: Options) =>
      options.mirror ? exit(await importMirror(url, name, options)) : importRepository(url, name, options),
    );
}

async function importRepository(url: string, given: string | undefined, options: Options): Promise<void> {
  if (options.tokenFile !== undefined || options.username !== undefined || !options.wait)
    throw new BadInput('--token-file, --username and --no-wait go with --mirror');
  const name = given ?? nameIn(url);
  // Before the download, which may take long.
  const existing = await find(name, options);
  if (existing && !options.resume) {
    throw new BadInput(
      `there is a repository ${existing.full_name} already. Give another name, or add --resume if an import into it stopped`,
    );
  }

  using interrupts = catchInterrupts();
  await using source = await fetchSource(url, interrupts.first);
  const repository = existing ?? (await create(name, { ...options, defaultBranch: source.defaultBranch }));
  const { token } = serverOf(options, 'tenant');
  const refs = await pushSource(source, repository, { token, signal: interrupts.first }).catch((error) => {
    console.error(`${repository.full_name} is not complete. To go on, repeat the command with --resume`);
    throw error;
  });
  answer(options, repository, [
    `Imported ${count(refs, 'ref')} into ${repository.full_name}`,
    ...addressesOf(repository),
  ]);
}

/** A former name is free to take, although it still leads to its repository. */
async function find(name: string, options: Options): Promise<RepositoryObject | undefined> {
  const path = pathOf(options, name);
  try {
    const found = await ask(options, getRepository, path);
    return found.name.toLowerCase() === path.repo.toLowerCase() ? found : undefined;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'not-found') return undefined;
    throw error;
  }
}
