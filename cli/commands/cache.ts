/** A repository's dependency cache on a server. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import {
  type CachePolicy,
  getCacheUsage,
  listCache,
  removeCache,
  setCachePolicy,
} from '../../protocol/ci/cache.ts';
import { size } from '../../protocol/core/numbers.ts';
import { BadInput } from '../core/bad-input.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { withRequest } from './options.ts';

interface CacheOptions extends RequestOptions {
  repo: string;
  scope?: string;
}

interface PolicyOptions extends CacheOptions {
  maxGb?: number;
  idleDays?: number;
  releases?: boolean;
  defaultBranch?: string;
}

const entriesText = (count: number) => `${count} ${count === 1 ? 'entry' : 'entries'}`;

export function register(program: Command): void {
  const cache = program.command('cache').description("list, remove or limit a repository's cache entries");
  const ofRepository = (name: string) =>
    withRequest(cache.command(name)).requiredOption('--repo <OWNER/NAME>', 'the repository');
  const scope = () => new Option('--scope <SCOPE>', 'only this scope, such as refs/heads/main');

  ofRepository('list')
    .description('list the entries, the most recently used first, with the hit rate and bytes saved')
    .argument('[PREFIX]', 'only the keys that start with this')
    .addOption(scope())
    .action(list);
  ofRepository('rm')
    .description('remove the entries with a key')
    .argument('[KEY]', 'the whole key')
    .option('--all', 'every key')
    .addOption(scope())
    .action(remove);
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
    .action(set);
}

function positive(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

async function list(prefix: string | undefined, options: CacheOptions): Promise<void> {
  const { repo: repository, scope } = options;
  const [{ entries, total }, usage] = await Promise.all([
    ask(options, listCache, { repository, prefix, scope }),
    ask(options, getCacheUsage, { repository }),
  ]);
  const rate = usage.hitRate === null ? 'no look-ups yet' : `${Math.round(usage.hitRate * 100)}% hits`;
  answer(options, { entries, total, usage }, [
    ...entries.map(
      (entry) =>
        `${entry.key}  ${entry.scope}  ${size(entry.bytes)}  used ${new Date(entry.usedAt).toISOString()}`,
    ),
    ...(total > entries.length ? [`and ${total - entries.length} more: name a prefix to see them`] : []),
    `${entriesText(usage.entries)}, ${size(usage.bytes)} of ${size(usage.policy.maxBytes)}, ${rate}, ${size(usage.bytesSaved)} saved`,
  ]);
}

async function remove(key: string | undefined, options: CacheOptions & { all?: boolean }): Promise<void> {
  if ((key === undefined) !== Boolean(options.all)) throw new BadInput('name either a key or --all');
  let removed = 0;
  for (let left = 1; left > 0; ) {
    const lot = await ask(options, removeCache, {
      repository: options.repo,
      key: key ?? null,
      scope: options.scope,
    });
    removed += lot.removed;
    left = lot.left;
  }
  answer(options, { removed }, [`Removed ${entriesText(removed)}`]);
}

async function set(options: PolicyOptions): Promise<void> {
  const { repo: repository, maxGb, idleDays, releases, defaultBranch } = options;
  const policy = await ask(options, setCachePolicy, {
    repository,
    maxBytes: maxGb && Math.ceil(maxGb * 1024 ** 3),
    idleDays,
    releases,
    defaultBranch: defaultBranch === '' ? null : defaultBranch,
  });
  answer(options, policy, [describe(policy)]);
}

function describe({ maxBytes, idleDays, releases, defaultBranch }: CachePolicy): string {
  const trunk = defaultBranch ?? 'the default branch';
  return `Up to ${size(maxBytes)}, for ${idleDays} days unused. Releases ${releases ? 'restore' : 'do not restore'} from ${trunk}`;
}
