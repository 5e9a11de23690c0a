import { type Command, InvalidArgumentError, Option } from 'commander';
import {
  cancelMerge,
  MergeMethod,
  type MergeOutcome,
  requestMerge,
} from '../../../protocol/pulls/merging.ts';
import type { PullObject } from '../../../protocol/pulls/objects.ts';
import { BadInput } from '../../core/bad-input.ts';
import { answer } from '../../session/request.ts';
import { deleteLocalBranch } from './branches.ts';
import { type BodyOptions, bodyOf, onPull, withBody, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

interface Options extends ProjectOptions, BodyOptions, Partial<Record<MergeMethod, boolean>> {
  subject?: string;
  auto?: boolean;
  disableAuto?: boolean;
  urgent?: boolean;
  admin?: boolean;
  deleteBranch?: boolean;
  matchHeadCommit?: string;
}

function commitId(text: string): string {
  if (/^[0-9a-f]{7,40}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError("It must be a commit's id, of at least 7 digits.");
}

export function registerMerge(pr: Command): void {
  const command = onPull(pr, 'merge')
    .description('merge a pull request, or put it in the merge queue where its base has one')
    .addOption(new Option('-m, --merge', 'with a merge commit (the default)').conflicts(['squash', 'rebase']))
    .addOption(new Option('-s, --squash', 'as one commit').conflicts('rebase'))
    .option('-r, --rebase', 'by rebasing its commits')
    .option('-t, --subject <TEXT>', "the first line of the commit's message");
  withBody(command, "the rest of the commit's message")
    .option('--auto', 'if it cannot merge yet, have it merge once it can')
    .option('--urgent', 'put it first in the queue')
    .addOption(
      new Option(
        '--admin',
        "as the repository's admin, merge now whatever the rules say. That is audited",
      ).conflicts(['auto', 'urgent']),
    )
    .addOption(
      new Option('--disable-auto', 'turn auto-merge off, or take it out of the queue').conflicts([
        ...MergeMethod.options,
        'auto',
        'urgent',
        'admin',
        'deleteBranch',
      ]),
    )
    .option('-d, --delete-branch', 'delete its branch once it has merged, and the local one if it merges now')
    .option('--match-head-commit <SHA>', 'refuse unless this is its head', commitId)
    .action(
      withPull((selected, options: Options) => (options.disableAuto ? stop : merge)(selected, options)),
    );
}

async function merge(selected: Selected, options: Options): Promise<void> {
  const { project, pull } = selected;
  const { auto, urgent, deleteBranch, matchHeadCommit: expected = '' } = options;
  // A whole id is the server's to judge, since the pull request may have yet to follow a push.
  const sha = expected.length === 40 ? expected : pull.head.sha;
  if (!sha.startsWith(expected))
    throw new BadInput(`the head of #${pull.number} is ${sha}, and not ${expected}`);
  const outcome = await project.call(requestMerge, {
    pull_number: pull.number,
    sha,
    base: pull.base.ref,
    method: MergeMethod.options.find((method) => options[method]),
    title: options.subject,
    message: await bodyOf(options),
    auto,
    urgent,
    bypass: options.admin,
    deleteBranch,
  });
  // First, so that a failure of git's cannot hide that it has merged.
  answer(options, { number: pull.number, ...outcome }, describe(pull, outcome));
  if (deleteBranch && outcome.outcome === 'merged') await deleteLocalBranch(selected);
}

function describe({ number, base }: PullObject, result: MergeOutcome): string[] {
  switch (result.outcome) {
    case 'merged':
      return [`Merged #${number} into ${base.ref} as ${result.sha.slice(0, 7)}`];
    case 'queued':
      return [`#${number} is in place ${result.place} of the merge queue of ${base.ref}`];
    case 'waiting':
      return [`#${number} will merge into ${base.ref} by itself once it can.`, ...result.waitsFor];
  }
}

async function stop({ project, pull: { number } }: Selected, options: Options): Promise<void> {
  const { stopped } = await project.call(cancelMerge, { pull_number: number });
  const said = {
    queue: `Took #${number} out of the merge queue`,
    'auto-merge': `Turned auto-merge off for #${number}`,
    nothing: `#${number} was not waiting to merge`,
  };
  answer(options, { number, stopped }, [said[stopped]]);
}
