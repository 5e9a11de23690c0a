/** Merges a pull request's base into its head. */
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Pusher } from '../../../protocol/git/refs.ts';
import { WAGGLE } from '../../../protocol/git/refs.ts';
import { contains } from '../../git/merge/ancestry.ts';
import { mergeIntoHead } from '../../git/merge/merge.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { changeOf } from '../core/diff-base.ts';
import { wake } from '../core/outbox.ts';
import { headNameOf, isFork, type Pull } from '../core/pull.ts';
import { baseRefOf, headRefOf, withTips } from '../core/refs.ts';
import type { MergeContext } from './context.ts';
import { identityOf } from './pull-commit.ts';
import { pushAnew } from './push-anew.ts';

function refuse(why: string): never {
  throw new ApiError('invalid', why);
}

/** It is a push by `by` like any other: protection holds for it, and it voids approvals. */
export async function updateBranch(
  context: MergeContext,
  repository: RepositoryRecord,
  recorded: Pull,
  { by, expected }: { by: Pusher; expected?: string },
): Promise<void> {
  const { cell } = context;
  if (recorded.state !== 'open') refuse(`pull request #${recorded.number} is ${recorded.state}`);
  const push = { id: randomId(cell.random, 26), pusher: by, allowance: 'reserved' } as const;
  const refusal = await pushAnew(context, repository, push, async (copy) => {
    const pull = withTips(copy.refs, recorded);
    const { head, base } = pull;
    if (!copy.refs.has(headRefOf(pull)) || !copy.refs.has(baseRefOf(pull)))
      refuse('a branch has been deleted');
    // These messages are GitHub's, which scripts look for.
    if (expected && expected !== head.sha) refuse("expected head sha didn't match current head ref.");
    if (await contains(copy, head.sha, base.sha)) refuse('There are no new commits on the base branch.');
    const merged = await mergeIntoHead(copy, {
      ...changeOf(pull),
      message: `Merge branch '${base.branch}' into ${headNameOf(pull)}\n`,
      author: identityOf(cell, repository, by),
      committer: identityOf(cell, repository, WAGGLE),
    });
    if ('refusal' in merged) refuse(`merge conflict between base and head: ${merged.refusal}`);
    return [{ ref: headRefOf(pull), before: head.sha, after: merged.commit }];
  });
  if (refusal !== undefined) refuse(`${headNameOf(recorded)} was not updated: ${refusal}`);
  // A push to `refs/pull/` alone is announced to nobody.
  if (isFork(recorded)) await wake(cell, repository, recorded.number);
}
