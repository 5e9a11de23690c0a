/** `repo import --mirror`, and the commands that look after a mirror. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import * as routes from '../../../protocol/git/mirror-routes.ts';
import { getRepository, type RepositoryObject } from '../../../protocol/git/repository-routes.ts';
import { BadInput, EXIT, type ExitCode } from '../../core/bad-input.ts';
import { readStandardInput, readText } from '../../core/read-text.ts';
import { nameIn } from '../../repository/import.ts';
import { newNameOf, pathOf } from '../../session/hosted-names.ts';
import { answer, ask, type RequestOptions } from '../../session/request.ts';
import type { Exit } from '../options.ts';
import { addressesOf, type CreateOptions, onRepository } from './catalog.ts';
import { mirrorLines } from './mirror-status.ts';

export interface SourceOptions extends RequestOptions {
  tokenFile?: string;
  username?: string;
  wait: boolean;
}

const TOKEN_BYTES = 4096;
const POLL = { firstMs: 100, longestMs: 2000 };
const NO_WAIT = ['--no-wait', "do not wait for the mirror's sync to end"] as const;

export function withSourceOptions(command: Command): Command {
  return command
    .option('--token-file <FILE>', "a token or password that reads a mirror's source; - is standard input")
    .option('--username <NAME>', 'the user that goes with it, for a host that cares')
    .option(...NO_WAIT);
}

export function registerMirror(repo: Command, exit: Exit): void {
  const mirror = repo
    .command('mirror')
    .description('look after a repository that "repo import --mirror" made');
  onRepository(mirror, 'sync')
    .description('bring it up to date now')
    .option(...NO_WAIT)
    .action(async (name: string, options: SourceOptions) =>
      exit(await report(await ask(options, routes.syncMirror, pathOf(options, name)), options)),
    );
  withSourceOptions(onRepository(mirror, 'set'))
    .description('replace its source and its credential')
    .argument('<URL>', "the source's address")
    .action(async (name: string, url: string, options: SourceOptions) => {
      const order = { ...pathOf(options, name), source: await sourceOf(url, options) };
      exit(await report(await ask(options, routes.setMirrorSource, order), options));
    });
  onRepository(mirror, 'stop')
    .description('make it an ordinary repository, which takes pushes and runs workflows')
    .option('--yes', 'confirm it: it cannot become a mirror again')
    .action(stop);
}

export async function importMirror(
  url: string,
  name: string | undefined,
  options: CreateOptions & SourceOptions,
): Promise<ExitCode> {
  const source = await sourceOf(url, options);
  const created = await ask(options, routes.createMirror, {
    name: newNameOf(options, name ?? nameIn(url)),
    public: options.public,
    description: options.description,
    inherits: options.inherit,
    requestId: randomUUID(),
    source,
  });
  return await report(created, options);
}

/** A mistake is named without the value, which may hold a secret. */
async function sourceOf(url: string, { tokenFile, username }: SourceOptions): Promise<routes.MirrorSource> {
  if (username !== undefined && tokenFile === undefined)
    throw new BadInput('--username goes with --token-file');
  const token =
    tokenFile &&
    (await (tokenFile === '-' ? readStandardInput(TOKEN_BYTES) : readText(tokenFile, TOKEN_BYTES)));
  const credential = token === undefined ? undefined : { username, password: token.trim() };
  const parsed = routes.MirrorSource.safeParse({ url, credential });
  if (parsed.success) return parsed.data;
  throw new BadInput(parsed.error.issues.map(({ message }) => message).join('\n'));
}

async function report(asked: RepositoryObject, options: SourceOptions): Promise<ExitCode> {
  let repository = asked;
  const isPending = () =>
    ['queued', 'syncing'].includes(repository.mirror?.state ?? '') && !repository.archived;
  if (options.wait && isPending())
    console.error(`Syncing ${repository.full_name}. That goes on if you press Ctrl-C`);
  for (let polls = 0; options.wait && isPending(); polls++) {
    await sleep(backoffMs(polls, POLL));
    repository = await ask(options, getRepository, pathOf(options, repository.full_name));
  }
  answer(options, repository, [...mirrorLines(repository), ...addressesOf(repository)]);
  return !isPending() && repository.mirror?.failure ? EXIT.failure : EXIT.success;
}

async function stop(name: string, options: RequestOptions & { yes?: boolean }): Promise<void> {
  if (!options.yes)
    throw new BadInput(`${name} would stop following its source for good. Add --yes to go on`);
  const stopped = await ask(options, routes.stopMirror, pathOf(options, name));
  answer(options, stopped, [`${stopped.full_name} is an ordinary repository`, ...addressesOf(stopped)]);
}
