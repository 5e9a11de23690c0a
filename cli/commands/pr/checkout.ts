import { type Command, Option } from 'commander';
import type { PullObject } from '../../../protocol/pulls/objects.ts';
import { BadInput } from '../../core/bad-input.ts';
import { answer } from '../../session/request.ts';
import { ask, isAncestor, isInClone, tipOf } from './clone.ts';
import { onPull, withPull } from './options.ts';
import type { ProjectOptions } from './project.ts';
import type { Selected } from './select.ts';

interface Options extends ProjectOptions {
  branch?: string;
  detach?: boolean;
  force?: boolean;
  recurseSubmodules?: boolean;
}

export function registerCheckout(pr: Command): void {
  onPull(pr, 'checkout')
    .alias('co')
    .description("check out a pull request's head, or bring its local branch up to date")
    .option('-b, --branch <NAME>', "the local branch (default: the head's name, or pr-NUMBER for a proposal)")
    .addOption(new Option('--detach', 'use no branch').conflicts('branch'))
    .option('-f, --force', 'reset the local branch even if it has commits that the pull request lacks')
    .option('--recurse-submodules', 'update the submodules too')
    .action(withPull(checkout));
}

async function checkout(selected: Selected, options: Options): Promise<void> {
  const { project, pull } = selected;
  if (!(await isInClone())) throw new BadInput('this folder is not in a git repository');
  const remote = await project.remote();
  const source = remote ?? project.repository.clone_url;
  // The branch of a closed one may be gone, or may have moved on.
  const followsBranch = remote !== undefined && !pull.head.repo.fork && pull.state === 'open';
  const ref = followsBranch ? `refs/heads/${pull.head.ref}` : `refs/pull/${pull.number}/head`;
  const tracking = followsBranch ? `refs/remotes/${remote}/${pull.head.ref}` : undefined;
  await project.git(
    'fetch',
    '--quiet',
    '--no-tags',
    '--',
    source,
    tracking ? `+${ref}:${tracking}` : pull.head.sha,
  );
  const sha = (tracking && (await ask('rev-parse', '--verify', tracking))) ?? pull.head.sha;

  const branch = options.detach ? undefined : (options.branch ?? (await localNameOf(pull)));
  if (branch === undefined) {
    await project.git('switch', '--quiet', '--detach', sha);
  } else {
    await switchTo(selected, branch, sha, options.force);
    await project.git('config', `branch.${branch}.remote`, source);
    await project.git('config', `branch.${branch}.merge`, ref);
  }
  if (options.recurseSubmodules) await project.git('submodule', 'update', '--init', '--recursive');
  answer(options, { number: pull.number, branch: branch ?? null, sha: await ask('rev-parse', 'HEAD') }, [
    `Checked out #${pull.number} ${branch === undefined ? `at ${sha.slice(0, 7)}` : `as ${branch}`}`,
  ]);
}

/** A proposal's topic is anybody's choice, and could be the name of a branch that matters. */
async function localNameOf({ number, head }: PullObject): Promise<string> {
  return (head.repo.fork ? undefined : await ask('check-ref-format', '--branch', head.ref)) ?? `pr-${number}`;
}

/** Commits that only the local branch has are kept, unless it is forced. Git itself keeps uncommitted changes. */
async function switchTo(
  { project, pull }: Selected,
  branch: string,
  sha: string,
  force = false,
): Promise<void> {
  const tip = force ? undefined : await tipOf(branch);
  const isAhead = tip !== undefined && (await isAncestor(sha, tip));
  if (tip && !isAhead && !(await isAncestor(tip, sha))) {
    throw new BadInput(
      `the local branch ${branch} and #${pull.number} have diverged. Reset it with --force, or name another with --branch`,
    );
  }
  await project.git('switch', '--quiet', '--no-track', `--force-create=${branch}`, isAhead ? tip : sha);
}
