/** Secrets and variables, which have the same commands. */

import type { Command } from 'commander';
import { type Scope, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { readStandardInput } from '../core/read-text.ts';
import { columns, moment, oneLine } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { withRequest } from './options.ts';

type Kind = 'secret' | 'variable';

interface ScopeOptions extends RequestOptions {
  repo?: string;
  environment?: string;
}

const ROUTES = { secret: secretRoutes, variable: variableRoutes };

export function register(program: Command): void {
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
      .action((name, value, options) => setValue(kind, name, value, options));
    scoped(group.command('list'))
      .description(`list the ${kind}s of one scope`)
      .action((options) => listValues(kind, options));
    scoped(group.command('rm'))
      .description(`remove a ${kind} from one scope`)
      .argument('<NAME>', `as "${kind} list" prints it`)
      .action((name, options) => removeValue(kind, name, options));
  }
}

function scopeOf({ repo, environment }: ScopeOptions): Scope {
  if (environment && !repo)
    throw new BadInput('an environment belongs to a repository: add --repo OWNER/NAME');
  return { repository: repo, environment };
}

function describeScope({ repository, environment }: Scope): string {
  return environment ? `environment ${environment} of ${repository}` : (repository ?? 'the whole tenant');
}

/** Whoever forgot --repo must not believe that a secret is gone. */
function lacking(what: string, scope: Scope): string {
  return `no ${what} is set for ${describeScope(scope)}. --repo and --environment choose the scope`;
}

async function setValue(
  kind: Kind,
  name: string,
  given: string | undefined,
  options: ScopeOptions,
): Promise<void> {
  const scope = scopeOf(options);
  // Before a value is asked for, or the message would show NAME=VALUE as a name.
  validated(ROUTES[kind].remove.input, { name, ...scope });
  // A terminal would show the value as it is typed.
  if (given === undefined && process.stdin.isTTY) {
    throw new BadInput(`give the value on standard input: waggle ${kind} set ${name} < FILE`);
  }
  // The last line break is that of `echo` or an editor.
  const value = given ?? (await readStandardInput(LIMITS.secretBytes)).replace(/\r?\n$/, '');
  if (given === undefined && value === '')
    throw new BadInput(`standard input is empty, so ${name} was not set`);
  await ask(options, ROUTES[kind].put, { name, value, ...scope });
  answer(options, { name, ...scope }, [`Set the ${kind} ${name} for ${describeScope(scope)}`]);
}

async function listValues(kind: Kind, options: ScopeOptions): Promise<void> {
  const scope = scopeOf(options);
  const listed = await ask(options, ROUTES[kind].list, scope);
  const rows = listed.values.map((entry) => [
    entry.name,
    'value' in entry ? entry.value : moment(entry.updatedAt),
  ]);
  answer(options, listed, columns(['NAME', kind === 'secret' ? 'UPDATED' : 'VALUE'], rows));
  if (rows.length === 0 && !options.json) console.error(oneLine(`Note: ${lacking(kind, scope)}`));
}

async function removeValue(kind: Kind, name: string, options: ScopeOptions): Promise<void> {
  const scope = scopeOf(options);
  const result = await ask(options, ROUTES[kind].remove, { name, ...scope });
  if (!result.removed) throw new BadInput(lacking(`${kind} ${name}`, scope));
  answer(options, result, [`Removed the ${kind} ${name}`]);
}
