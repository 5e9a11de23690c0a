import { type Command, Option } from 'commander';
import {
  changeEnvironment,
  type EnvironmentRules,
  listEnvironments,
  putEnvironment,
} from '../../protocol/ci/secrets.ts';
import { BadInput } from '../core/bad-input.ts';
import { columns } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { repeatable, withRequest } from './options.ts';

interface RuleOptions extends RequestOptions {
  repo: string;
  branch?: string[];
  tag?: string[];
  approval?: boolean;
  /** False after `--no-branches` and `--no-tags`. */
  branches: boolean;
  tags: boolean;
}

export function register(program: Command): void {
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
    .action(setEnvironment);
  ofRepository('rm')
    .description("remove all of an environment's rules; its secrets and variables stay")
    .argument('<NAME>', 'as "environment list" prints it')
    .action(removeEnvironment);
  ofRepository('list').description('list the environments that have rules').action(showEnvironments);
}

async function setEnvironment(name: string, options: RuleOptions): Promise<void> {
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

async function removeEnvironment(name: string, options: RequestOptions & { repo: string }): Promise<void> {
  const { repo: repository } = options;
  const { environments } = await ask(options, listEnvironments, { repository });
  if (!environments.some((each) => each.name.toLowerCase() === name.toLowerCase()))
    throw new BadInput(`${repository} has no environment "${name}" with rules`);
  await ask(options, putEnvironment, { repository, name });
  answer(options, { removed: true }, [
    `Removed the rules of ${name}: every job that names it may run, and gets its secrets`,
  ]);
}

async function showEnvironments(options: RequestOptions & { repo: string }): Promise<void> {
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
