/** The routes that merge a pull request, or merge into one. docs/merging.md describes them. */
import { isUndefined, omitBy } from 'es-toolkit';
import { isSame, type Pull } from '../../../../cells/pulls/core/pull.ts';
import { mergePull } from '../../../../cells/pulls/merging/merge-pull.ts';
import { MergeRefused } from '../../../../cells/pulls/merging/refusals.ts';
import { updateBranch } from '../../../../cells/pulls/merging/update-branch.ts';
import { askToMerge, readCurrentPull, stopMerge } from '../../../../cells/pulls/requests.ts';
import { bypassing } from '../../../../cells/repositories/bypass.ts';
import { ObjectId } from '../../../../protocol/git/refs.ts';
import { includesRole } from '../../../../protocol/git/repositories.ts';
import {
  CommitMessage,
  CommitTitle,
  cancelMerge,
  MergeMethod,
  requestMerge,
} from '../../../../protocol/pulls/merging.ts';
import { notFound, RestError } from '../core/errors.ts';
import { omissible } from '../core/input.ts';
import { json, NO_CONTENT } from '../core/replies.ts';
import { reads, repositoryRoute, signedIn } from '../core/route.ts';
import { PUSHES } from '../core/writes.ts';
import { authorOf, OnPull, pullOf, takesPart } from './calls.ts';

const GitHubMerge = OnPull.extend({
  sha: omissible(ObjectId),
  merge_method: omissible(MergeMethod),
  commit_title: omissible(CommitTitle),
  commit_message: omissible(CommitMessage),
});

/** As they are stored, so that they can be compared with what is. */
function optionsOf(given: NonNullable<Pull['mergeOptions']>): Pull['mergeOptions'] {
  const options = omitBy(given, isUndefined);
  return Object.keys(options).length > 0 ? options : undefined;
}

function withGitHubStatus(error: unknown): never {
  throw error instanceof MergeRefused ? new RestError(405, error.message) : error;
}

export const mergingRoutes = [
  repositoryRoute(
    'GET /pulls/:number/merge',
    { ...reads('pull-requests'), input: OnPull },
    async (input, call) => ((await pullOf(call, input.number)).state === 'merged' ? NO_CONTENT : notFound()),
  ),

  repositoryRoute('PUT /pulls/:number/merge', { ...PUSHES, input: GitHubMerge }, async (input, call) => {
    const { context, repository } = call;
    const { number, head, base } = await readCurrentPull(context, repository, input.number);
    const result = await mergePull(context, repository, number, {
      sha: input.sha ?? head.sha,
      base: base.branch,
      method: input.merge_method ?? 'merge',
      by: signedIn(call).pusher,
      options: optionsOf({ title: input.commit_title, message: input.commit_message }),
    }).catch(withGitHubStatus);
    if (result.outcome === 'waiting') return withGitHubStatus(new MergeRefused(number, ...result.waitsFor));
    return json({ sha: result.sha, merged: true, message: 'Pull Request successfully merged' });
  }),

  repositoryRoute(
    `PUT ${requestMerge.path}`,
    { ...PUSHES, input: requestMerge.input },
    async (input, call) => {
      const { context, repository } = call;
      const { pull_number: number, sha, title, message, deleteBranch } = input;
      const pull = await readCurrentPull(context, repository, number);
      const order = {
        ...input,
        base: input.base ?? pull.base.branch,
        by: signedIn(call).pusher,
        options: optionsOf({ title, message, deleteBranch }),
      };
      const ask = () => askToMerge(context, repository, pull, order);
      const details = { pull: number, base: order.base, sha };
      return json(
        await (input.bypass ? bypassing(context.cell, call, details, ask) : ask()).catch(withGitHubStatus),
      );
    },
  ),

  repositoryRoute(
    `DELETE ${cancelMerge.path}`,
    { ...takesPart('pull-requests'), input: cancelMerge.input },
    async (input, call) => {
      const [by, pull] = [signedIn(call).pusher, await pullOf(call, input.pull_number)];
      if (!includesRole(call.role, 'write') && !isSame(authorOf(signedIn(call)), pull.author))
        throw new RestError(
          403,
          'Only its author, or somebody who may write, can stop a pull request from merging',
        );
      return json({ stopped: await stopMerge(call.context, call.repository, pull, by) });
    },
  ),

  repositoryRoute(
    'PUT /pulls/:number/update-branch',
    { ...PUSHES, input: OnPull.extend({ expected_head_sha: omissible(ObjectId) }) },
    async ({ number, expected_head_sha: expected }, call) => {
      const pull = await pullOf(call, number);
      await updateBranch(call.context, call.repository, pull, { by: signedIn(call).pusher, expected });
      return json({ message: 'Updating pull request branch.', url: call.links.web('pull', number) }, 202);
    },
  ),
];
