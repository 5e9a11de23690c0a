/** The commands for the dependency cache and for artifacts. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { withRequest } from './options.ts';

export function archiveCommands(program: Command): void {
  cacheCommands(program.command('cache').description("list, remove or limit a repository's cache entries"));
  artifactCommands(program.command('artifact').description("list or download a run's artifacts"));
}

function cacheCommands(cache: Command): void {
  const load = () => import('./cache.ts');
  const ofRepository = (name: string) =>
    withRequest(cache.command(name)).requiredOption('--repo <OWNER/NAME>', 'the repository');
  const scope = () => new Option('--scope <SCOPE>', 'only this scope, such as refs/heads/main');

  ofRepository('list')
    .description('list the entries, the most recently used first, with the hit rate and bytes saved')
    .argument('[PREFIX]', 'only the keys that start with this')
    .addOption(scope())
    .action(async (prefix, options) => (await load()).list(prefix, options));
  ofRepository('rm')
    .description('remove the entries with a key')
    .argument('[KEY]', 'the whole key')
    .option('--all', 'every key')
    .addOption(scope())
    .action(async (key, options) => (await load()).remove(key, options));
  ofRepository('set')
    .description("change a repository's limits; what is left out stays as it is")
    .option(
      '--max-gb <N>',
      'beyond this many GiB, the least recently used entries go (at first 10)',
      positive,
    )
    .option('--idle-days <N>', 'an entry that goes unused this long is removed (at first 7)', positive)
    .option('--releases', "let tag and release builds restore the default branch's entries")
    .option('--no-releases', 'keep them from it, as at first')
    .option(
      '--default-branch <NAME>',
      'the branch that all fall back to; "" takes it from each event, as at first',
    )
    .action(async (options) => (await load()).set(options));
}

function artifactCommands(artifact: Command): void {
  const load = () => import('./artifacts.ts');
  const onRun = (name: string) =>
    withRequest(artifact.command(name)).argument('<RUN>', 'a run\'s id, as "run" prints it');

  onRun('list')
    .description("list a run's artifacts")
    .action(async (run, options) => (await load()).list(run, options));
  onRun('download')
    .description('save artifacts as they were uploaded, which usually is as NAME.zip')
    .argument('[NAME...]', 'which ones (default: all)')
    .option('--dir <DIR>', 'where to save them', '.')
    .option('--force', 'replace files that are there')
    .action(async (run, names, options) => (await load()).download(run, names, options));
}

function positive(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}
