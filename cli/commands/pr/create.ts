import { type Command, Option } from 'commander';
import { compare, getCommit } from '../../../protocol/git/browse.ts';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import {
  addLabels,
  createPull,
  getPull,
  requestReviewers,
  updatePull,
} from '../../../protocol/pulls/routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { oneLine } from '../../display/text.ts';
import { answer } from '../../session/request.ts';
import { currentBranch, tipOf } from './clone.ts';
import { type BodyOptions, bodyOf, names, onProject, reviewersNamed, withBody } from './options.ts';
import { Project, type ProjectOptions } from './project.ts';
import { ownProposalAt } from './select.ts';

interface Options extends ProjectOptions, BodyOptions {
  title?: string;
  base?: string;
  head?: string;
  draft?: boolean;
  fill?: boolean;
  fillFirst?: boolean;
  label?: string[];
  reviewer?: string[];
}

type Order = Options & { base: string };

export function registerCreate(pr: Command): void {
  withBody(onProject(pr, 'create').alias('new').option('-t, --title <TEXT>', 'its title'), 'its description')
    .summary('open a pull request')
    .description(
      'Opens a pull request, and prints its address. Without --head, it pushes the current branch first, which for somebody who may only read makes a proposal.',
    )
    .option('-B, --base <BRANCH>', "the branch to merge into (default: the repository's default branch)")
    .option(
      '-H, --head <BRANCH>',
      'a branch on the server that has the changes (default: the current branch)',
    )
    .option('-d, --draft', 'open it as a draft')
    .option('-f, --fill', 'take the title and the description from the commits')
    .addOption(new Option('--fill-first', 'take them from the first commit').conflicts('fill'))
    .option('-l, --label <NAME>', 'add a label (repeatable)', names)
    .option('-r, --reviewer <LOGIN>', 'ask a person or a TENANT/TEAM for a review (repeatable)', names)
    .action(create);
}

async function create(options: Options): Promise<void> {
  const { title, fill, fillFirst, label: labels, reviewer } = options;
  if (title === undefined && !fill && !fillFirst)
    throw new BadInput('give it a title with --title, or take one from its commits with --fill');
  const body = await bodyOf(options);
  const project = await Project.open(options);
  const { default_branch, permissions } = project.repository;
  const order = { ...options, body, base: options.base ?? default_branch };
  const { number, html_url } = await (permissions.push || options.head ? open : propose)(project, order);
  try {
    if (labels) await project.call(addLabels, { number, labels });
    if (reviewer) await project.call(requestReviewers, { number, ...reviewersNamed(reviewer) });
  } catch (error) {
    console.error(oneLine(`Opened ${html_url}. "waggle pr edit ${number}" can add what is refused here:`));
    throw error;
  }
  answer(options, await project.call(getPull, { number }), [html_url]);
}

async function open(project: Project, order: Order): Promise<PullSummary> {
  const { base, draft, fill, fillFirst } = order;
  const head = order.head ?? (await pushCurrentBranch(project, base));
  const filled = fill || fillFirst ? await describeCommits(project, base, head, fillFirst) : undefined;
  const [title, body] = [order.title ?? filled?.title ?? head, order.body ?? filled?.body];
  return project.call(createPull, { base, head, draft, title, body });
}

/** For somebody who may push no branch. What is not given comes from the first commit. */
async function propose(project: Project, { base, title, body, draft }: Order): Promise<PullSummary> {
  const { remote, branch } = await currentSource(project);
  const pushOptions = [
    branch !== base && `topic=${branch}`,
    title && `title=${oneLine(title)}`,
    draft && 'draft',
  ];
  const given = pushOptions.flatMap((option) => (option ? ['--push-option', option] : []));
  await project.git('push', '--quiet', ...given, '--', remote, `refs/heads/${branch}:refs/for/${base}`);
  const proposal = await ownProposalAt(project, await tipOf(branch), base);
  if (!proposal)
    throw new BadInput('the proposal was pushed, but has changed since. "waggle pr list" shows it');
  return body === undefined ? proposal : project.call(updatePull, { number: proposal.number, body });
}

async function currentSource(project: Project): Promise<{ remote: string; branch: string }> {
  const [remote, branch] = [await project.remote(), await currentBranch()];
  if (remote && branch) return { remote, branch };
  const why = remote ? 'HEAD is on no branch' : `this folder is no clone of ${project.repository.full_name}`;
  throw new BadInput(`${why}. Name the branch that has the changes with --head`);
}

/** It forces nothing. Returns the branch. */
async function pushCurrentBranch(project: Project, base: string): Promise<string> {
  const { remote, branch } = await currentSource(project);
  if (branch === base)
    throw new BadInput(
      `the current branch is the base, ${base}. Move your commits to a branch with "git switch -c NAME"`,
    );
  await project.git(
    'push',
    '--quiet',
    '--set-upstream',
    '--',
    remote,
    `refs/heads/${branch}:refs/heads/${branch}`,
  );
  return branch;
}

/** As `gh` does: one commit's message, or else the branch's name and a list of the subjects. */
async function describeCommits(project: Project, base: string, head: string, firstOnly = false) {
  const { commits } = await project.call(compare, { base: `refs/heads/${base}`, head: `refs/heads/${head}` });
  const oldestFirst = commits.toReversed();
  const [first, second] = oldestFirst;
  if (!first) throw new BadInput(`${head} has no commits that ${base} lacks`);
  if (second && !firstOnly)
    return {
      title: head.replace(/[-_]+/g, ' '),
      body: oldestFirst.map(({ subject }) => `- ${subject}`).join('\n'),
    };
  const { message } = await project.call({ ...getCommit, path: '/waggle/commits/:ref' }, { ref: first.sha });
  return {
    title: first.subject,
    body: message
      .split(/\n\s*\n/)
      .slice(1)
      .join('\n\n')
      .trim(),
  };
}
