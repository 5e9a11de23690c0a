/** Which pull request a command is about: a number, an address, a branch, or else the current branch. */
import * as z from 'zod';
import type { PullObject, PullSummary } from '../../../protocol/pulls/objects.ts';
import { getPull, listPulls } from '../../../protocol/pulls/routes.ts';
import { BadInput } from '../../core/bad-input.ts';
import { currentBranch, tipOf, upstreamOf } from './clone.ts';
import { Project, type ProjectOptions } from './project.ts';

const NotFound = z.object({ cause: z.object({ status: z.literal('404') }) });

export interface Selected {
  project: Project;
  pull: PullObject;
}

export async function select(given: string | undefined, options: ProjectOptions): Promise<Selected> {
  const { project, number } = await locate(given, options);
  const pull = await project.call(getPull, { number }).catch((error: unknown) => {
    if (!NotFound.safeParse(error).success) throw error;
    throw new BadInput(`${project.repository.full_name} has no pull request #${number}`);
  });
  return { project, pull };
}

async function locate(
  given: string | undefined,
  options: ProjectOptions,
): Promise<{ project: Project; number: number }> {
  if (given !== undefined && /^https?:\/\//.test(given)) return atAddress(given, options);
  const project = await Project.open(options);
  if (given === undefined) return { project, number: await ofCurrentBranch(project, options) };
  const digits = /^#?(\d{1,15})$/.exec(given)?.[1];
  const number = digits ? Number(digits) : await ofBranch(project, given);
  if (number !== undefined) return { project, number };
  const hint =
    options.json && /^\w+(,\w+)+$/.test(given) ? '. --json takes no list of fields, and prints them all' : '';
  throw new BadInput(`${project.repository.full_name} has no pull request for the branch "${given}"${hint}`);
}

/** Only the path is read. The request goes to the configured server, so an address cannot lead the token elsewhere. */
async function atAddress(address: string, options: ProjectOptions) {
  const path = URL.parse(address)?.pathname ?? '';
  const [, name, number] =
    /^(?:\/code|\/api\/v3\/repos)?\/([^/]+\/[^/]+)\/pulls?\/(\d{1,15})(?:[/.]|$)/.exec(path) ?? [];
  if (!name || /(^|\.)github\.com$/.test(new URL(address).hostname))
    throw new BadInput(`${address} is not the address of a pull request on Waggle`);
  return { project: await Project.open(options, name), number: Number(number) };
}

async function ofCurrentBranch(project: Project, { repo }: ProjectOptions): Promise<number> {
  const { full_name, default_branch } = project.repository;
  if (repo !== undefined && !(await project.remote()))
    throw new BadInput(
      `this folder is no clone of ${full_name}. Name a pull request by its number, address or branch`,
    );
  const branch = await currentBranch();
  if (!branch)
    throw new BadInput('HEAD is on no branch. Name a pull request by its number, address or branch');
  const [, kind, followed = ''] = /^refs\/(heads|pull)\/(.+)/.exec((await upstreamOf(branch)) ?? '') ?? [];
  if (kind === 'pull') return Number.parseInt(followed, 10);
  const tip = await tipOf(branch);
  const number =
    (await ofBranch(project, branch)) ??
    // A branch also follows the one that it was started from, whose pull request is not its own.
    (followed && followed !== default_branch ? await ofBranch(project, followed, tip) : undefined) ??
    (await ofBranch(project, `${await project.loginOf('@me')}:${branch}`)) ??
    (await ownProposalAt(project, tip))?.number;
  if (number === undefined)
    throw new BadInput(
      `${full_name} has no pull request for the branch "${branch}". "waggle pr create" opens one`,
    );
  return number;
}

/** Among the caller's open ones. */
export async function ownProposalAt(
  project: Project,
  sha: string | undefined,
  base?: string,
): Promise<PullSummary | undefined> {
  const own = await project.list(listPulls, { creator: await project.loginOf('@me'), base });
  return own.find(({ head }) => head.repo.fork && head.sha === sha);
}

/** The open one, or else the latest. A proposal's `head` is `LOGIN:TOPIC`. With `sha`, only one whose head that is. */
async function ofBranch(project: Project, head: string, sha?: string): Promise<number | undefined> {
  const wanted = (pull: PullSummary) => sha === undefined || pull.head.sha === sha;
  const open = await project.list(listPulls, { head, state: 'open' }, { wanted });
  if (open.length > 1) {
    const each = open.map(({ number, base }) => `#${number} into ${base.ref}`).join(', ');
    throw new BadInput(`"${head}" has several open pull requests: ${each}. Name one by its number`);
  }
  return (open[0] ?? (await project.list(listPulls, { head, state: 'all' }, { wanted, limit: 1 }))[0])
    ?.number;
}
