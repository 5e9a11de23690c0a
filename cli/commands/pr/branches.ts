/** Deletes a pull request's branch once it has ended. What becomes of it is told on standard error. */
import * as z from 'zod';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import { listPulls } from '../../../protocol/pulls/routes.ts';
import { oneLine } from '../../display/text.ts';
import { currentBranch, isAncestor, tipOf, upstreamOf } from './clone.ts';
import type { Selected } from './select.ts';

const getBranch = {
  path: '/git/matching-refs/:ref',
  input: z.object({ ref: z.string() }),
  reply: z.array(z.object({ ref: z.string(), object: z.object({ sha: z.string() }) })),
} satisfies BrowserRoute;

const deleteRef = {
  method: 'DELETE',
  path: '/git/refs/:ref',
  input: z.object({ ref: z.string() }),
  reply: z.unknown(),
} satisfies BrowserRoute;

const tell = (text: string) => console.error(oneLine(text));

/** Only at the pull request's head, which `refs/pull/` keeps, and only if that closes no other pull request. */
export async function deleteServerBranch({ project, pull: { head } }: Selected): Promise<void> {
  const ref = `heads/${head.ref}`;
  const found = head.repo.fork
    ? undefined
    : (await project.call(getBranch, { ref })).find((each) => each.ref === `refs/${ref}`);
  if (!found) return;
  if (found.object.sha !== head.sha) return tell(`Kept the branch ${head.ref}, which has moved on`);
  const isOnBranch = (open: PullSummary) =>
    open.base.ref === head.ref || (!open.head.repo.fork && open.head.ref === head.ref);
  const [needing] = await project.list(listPulls, {}, { limit: 1, wanted: isOnBranch });
  if (needing) return tell(`Kept the branch ${head.ref}, which #${needing.number} needs`);
  await project.call(deleteRef, { ref });
  tell(`Deleted the branch ${head.ref}`);
}

/** Only in a clone of the repository, and only if the pull request has all of its commits. */
export async function deleteLocalBranch({ project, pull }: Selected): Promise<void> {
  const { number, head, base } = pull;
  const [remote, current] = [await project.remote(), await currentBranch()];
  const isCheckedOut = current !== undefined && (await upstreamOf(current)) === `refs/pull/${number}/head`;
  const usual = head.repo.fork ? `pr-${number}` : head.ref;
  const branch = isCheckedOut ? current : usual;
  const tip = remote && branch !== base.ref && (await tipOf(branch));
  if (!remote || !tip) return;
  if (tip !== head.sha) await project.git('fetch', '--quiet', '--no-tags', '--', remote, head.sha);
  if (!(await isAncestor(tip, head.sha)))
    return tell(`Kept the local branch ${branch}, which has commits that #${number} lacks`);
  if (branch === current) {
    const tracking = `refs/remotes/${remote}/${base.ref}`;
    await project.git('fetch', '--quiet', '--no-tags', '--', remote, `+refs/heads/${base.ref}:${tracking}`);
    await project.git('switch', '--quiet', '--end-of-options', base.ref);
    if (await isAncestor((await tipOf(base.ref)) ?? '', tracking))
      await project.git('merge', '--quiet', '--ff-only', tracking);
  }
  await project.git('branch', '--quiet', '--delete', '--force', '--', branch);
  tell(`Deleted the local branch ${branch}${branch === current ? `, and switched to ${base.ref}` : ''}`);
}
