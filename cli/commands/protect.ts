import { type Command, Option } from 'commander';
import { LIMITS } from '../../protocol/core/limits.ts';
import { isOwnCheckName } from '../../protocol/git/checks.ts';
import { isTag } from '../../protocol/git/events.ts';
import type { Protection } from '../../protocol/git/protection.ts';
import * as routes from '../../protocol/git/protection-routes.ts';
import { BadInput } from '../core/bad-input.ts';
import { columns, count } from '../display/text.ts';
import { pathOf } from '../session/hosted-names.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { repeatable, wholeNumber, withRequest } from './options.ts';

interface Options extends RequestOptions {
  repo: string;
  tag?: boolean;
  remove?: boolean;
  approvals?: number;
  check?: string[];
  queue?: boolean;
  codeOwners?: boolean;
}

const RULES = ['approvals', 'check', 'queue', 'codeOwners'];

export function register(program: Command): void {
  withRequest(program.command('protect'))
    .summary('protect branches or tags, or list the rules')
    .description(
      "A protected branch changes only by pull requests, and a protected tag not at all. The command replaces the pattern's whole rule. With no pattern, it lists the rules.",
    )
    .argument('[BRANCH]', 'a name, or a pattern such as "release/*"')
    .requiredOption('--repo <NAME>', 'the repository, as NAME or TENANT/NAME')
    .option('--approvals <N>', 'how many writers must approve', wholeNumber(0, LIMITS.requiredApprovals))
    .option('--check <NAME>', 'a check that must pass, such as "ci.yml / test" (repeatable)', repeatable)
    .option('--queue', 'land changes through the merge queue')
    .option('--code-owners', 'require the approval of an owner of each changed file')
    .addOption(new Option('--tag', 'the pattern is of tags').conflicts(RULES))
    .addOption(new Option('--remove', "remove the pattern's rule").conflicts(RULES))
    .action((name: string | undefined, options: Options) => {
      if (name === undefined) return list(options);
      const pattern = name.startsWith('refs/') ? name : `refs/${options.tag ? 'tags' : 'heads'}/${name}`;
      return options.remove ? remove(pattern, options) : protect(pattern, options);
    });
}

function nameOf({ pattern }: Protection): string {
  return pattern.replace(/^refs\/heads\//, '').replace(/^refs\/tags\//, 'tag ');
}

function demandsOf({ pattern, approvals, checks, queue, codeOwners }: Protection): string {
  if (isTag(pattern)) return 'cannot be moved or deleted';
  const demands = [
    'a pull request',
    ...(approvals > 0 ? [count(approvals, 'approval')] : []),
    ...(codeOwners ? ["the code owners' approval"] : []),
    ...checks.map((check) => `the check "${check}"`),
    ...(queue ? ['the merge queue'] : []),
  ];
  return `needs ${new Intl.ListFormat('en-GB').format(demands)}`;
}

async function protect(pattern: string, options: Options): Promise<void> {
  const { approvals, check: checks, queue, codeOwners } = options;
  const order = { ...pathOf(options, options.repo), pattern, approvals, checks, queue, codeOwners };
  const reply = await ask(options, routes.protect, order);
  const { protection, replaced } = reply;
  const isChanged = replaced && demandsOf(replaced) !== demandsOf(protection);
  answer(options, reply, [
    `Protected ${nameOf(protection)}, which ${demandsOf(protection)}`,
    ...(isChanged ? [`That replaces the rule that it ${demandsOf(replaced)}`] : []),
    ...protection.checks
      .filter((check) => !isOwnCheckName(check))
      .map(
        (check) =>
          `"${check}" waits for a status or a check run from another service. A job's check is named like "ci.yml / test"`,
      ),
  ]);
}

async function remove(pattern: string, options: Options): Promise<void> {
  const removed = await ask(options, routes.unprotect, { ...pathOf(options, options.repo), pattern });
  answer(options, removed, [`Removed the rule for ${nameOf(removed)}`]);
}

async function list(options: Options): Promise<void> {
  const { approvals, check, queue, codeOwners, remove, tag } = options;
  if ([approvals, check, queue, codeOwners, remove, tag].some((given) => given !== undefined))
    throw new BadInput(`name a branch or a pattern, as in "waggle protect main --repo ${options.repo}"`);
  const listed = await ask(options, routes.listProtections, pathOf(options, options.repo));
  const rows = listed.protections.map((rule) => [nameOf(rule), demandsOf(rule)]);
  answer(options, listed, columns(['PATTERN', 'RULE'], rows));
}
