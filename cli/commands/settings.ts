/** What a tenant's admin keeps on a server: secrets, variables and the rules of environments. */

import {
  changeEnvironment,
  type EnvironmentRules,
  listEnvironments,
  putEnvironment,
  type Scope,
  secretRoutes,
  variableRoutes,
} from '../../protocol/ci/secrets.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { readStandardInput } from '../core/read-text.ts';
import { columns, moment, oneLine } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

type Kind = 'secret' | 'variable';

interface ScopeOptions extends RequestOptions {
  repo?: string;
  environment?: string;
}

const ROUTES = { secret: secretRoutes, variable: variableRoutes };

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

export async function setValue(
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

export async function listValues(kind: Kind, options: ScopeOptions): Promise<void> {
  const scope = scopeOf(options);
  const listed = await ask(options, ROUTES[kind].list, scope);
  const rows = listed.values.map((entry) => [
    entry.name,
    'value' in entry ? entry.value : moment(entry.updatedAt),
  ]);
  answer(options, listed, columns(['NAME', kind === 'secret' ? 'UPDATED' : 'VALUE'], rows));
  if (rows.length === 0 && !options.json) console.error(oneLine(`Note: ${lacking(kind, scope)}`));
}

export async function removeValue(kind: Kind, name: string, options: ScopeOptions): Promise<void> {
  const scope = scopeOf(options);
  const result = await ask(options, ROUTES[kind].remove, { name, ...scope });
  if (!result.removed) throw new BadInput(lacking(`${kind} ${name}`, scope));
  answer(options, result, [`Removed the ${kind} ${name}`]);
}

interface RuleOptions extends RequestOptions {
  repo: string;
  branch?: string[];
  tag?: string[];
  approval?: boolean;
  /** False after `--no-branches` and `--no-tags`. */
  branches: boolean;
  tags: boolean;
}

export async function setEnvironment(name: string, options: RuleOptions): Promise<void> {
  const { repo: repository, branch, tag, approval } = options;
  const [branches, tags] = [options.branches ? branch : [], options.tags ? tag : []];
  if ((branches ?? tags ?? approval) === undefined) {
    throw new BadInput(
      'name a rule to change: --branch, --tag or --approval. "waggle environment rm" removes them all',
    );
  }
  const rules = await ask(options, changeEnvironment, { repository, name, branches, tags, approval });
  answer(options, { repository, ...rules }, [describe(rules)]);
}

export async function removeEnvironment(
  name: string,
  options: RequestOptions & { repo: string },
): Promise<void> {
  const { repo: repository } = options;
  const { environments } = await ask(options, listEnvironments, { repository });
  if (!environments.some((each) => each.name.toLowerCase() === name.toLowerCase()))
    throw new BadInput(`${repository} has no environment "${name}" with rules`);
  await ask(options, putEnvironment, { repository, name });
  answer(options, { removed: true }, [
    `Removed the rules of ${name}: every job that names it may run, and gets its secrets`,
  ]);
}

export async function showEnvironments(options: RequestOptions & { repo: string }): Promise<void> {
  const listed = await ask(options, listEnvironments, { repository: options.repo });
  const rows = listed.environments.map((rules) => [
    rules.name,
    refsOf(rules),
    rules.approval ? 'needed' : '-',
  ]);
  answer(options, listed, columns(['ENVIRONMENT', 'FROM', 'APPROVAL'], rows));
}

function describe(rules: EnvironmentRules & { name: string }): string {
  return `${rules.name}: from ${refsOf(rules)}${rules.approval ? ', after approval' : ''}`;
}

function refsOf({ branches, tags }: EnvironmentRules): string {
  const refs = [...branches.map((branch) => `branch ${branch}`), ...tags.map((tag) => `tag ${tag}`)];
  return refs.join(', ') || 'any ref';
}
