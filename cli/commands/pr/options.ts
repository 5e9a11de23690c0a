/** What the subcommands of `pr` share. */
import { type Command, Option } from 'commander';
import { readStandardInput, readText } from '../../core/read-text.ts';
import { withRequest } from '../options.ts';
import type { ProjectOptions } from './project.ts';
import { type Selected, select } from './select.ts';

/** The server takes 65,536 characters, of up to four bytes each. */
const BODY_BYTES = 256 * 1024;

export function onProject(pr: Command, name: string): Command {
  return withRequest(pr.command(name)).option(
    '-R, --repo <NAME>',
    'the repository, as NAME or TENANT/NAME (default: the one that this folder is a clone of)',
  );
}

export function onPull(pr: Command, name: string): Command {
  return onProject(pr, name).argument(
    '[PULL]',
    "a number, an address or a branch (default: the current branch's)",
  );
}

/** The action of a command that `onPull` made. */
export function withPull<Options extends ProjectOptions>(
  act: (selected: Selected, options: Options) => Promise<void>,
) {
  return async (given: string | undefined, options: Options) => act(await select(given, options), options);
}

export interface BodyOptions {
  body?: string;
  bodyFile?: string;
}

export function withBody(command: Command, what: string): Command {
  return command
    .option('-b, --body <TEXT>', what)
    .addOption(
      new Option(
        '-F, --body-file <FILE>',
        'read that from a file, or with "-" from standard input',
      ).conflicts('body'),
    );
}

export async function bodyOf({ body, bodyFile }: BodyOptions): Promise<string | undefined> {
  if (bodyFile === undefined) return body;
  return bodyFile === '-' ? readStandardInput(BODY_BYTES) : readText(bodyFile, BODY_BYTES);
}

/** For an option that can be repeated, or given several names with commas between them. */
export function names(value: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...value
      .split(',')
      .map((name) => name.trim())
      .filter(Boolean),
  ];
}

/** A team is written `TENANT/TEAM`. */
export function reviewersNamed(given: string[]): { reviewers: string[]; team_reviewers: string[] } {
  const handles = given.map((name) => name.replace(/^@/, ''));
  return {
    reviewers: handles.filter((handle) => !handle.includes('/')),
    team_reviewers: handles.flatMap((handle) => handle.split('/')[1] ?? []),
  };
}
