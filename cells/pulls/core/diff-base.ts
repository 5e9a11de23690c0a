/** What is a pull request's own, also after the one that it was stacked on has been squashed or rebased. */
import { EMPTY_TREE } from '../../../protocol/git/refs.ts';
import { type Change, forkPointOf, foundationsOf } from '../../git/merge/landed.ts';
import type { LocalCopy } from '../../git/store.ts';
import type { Pull } from './pull.ts';
import { withTips } from './refs.ts';

/** The record's head, on `onto`. */
export function changeOf({ head, base, landedParents }: Pull, onto = base.sha): Change {
  return { onto, head: head.sha, landed: landedParents?.branch === base.branch ? landedParents : undefined };
}

/** No ref keeps the base of one that has ended, so that may have been collected. Its head keeps the commit at which it began. */
async function changeIn(copy: LocalCopy, pull: Pull): Promise<Change> {
  const change = changeOf(pull, withTips(copy.refs, pull).base.sha);
  if (pull.state === 'open') return change;
  const input = [change.onto, change.landed?.as ?? [], change.landed?.heads ?? [], ''].flat().join('\n');
  const isWhole = !(await copy.git(['cat-file', '--batch-check'], { input })).includes('missing');
  return isWhole ? change : { head: change.head, onto: pull.size?.diff_base_sha ?? change.head };
}

/** Where its own changes begin. For a history that is unrelated to its base's, that is the empty tree. */
export async function diffBaseOf(copy: LocalCopy, pull: Pull): Promise<string> {
  return (await forkPointOf(copy, await changeIn(copy, pull))) ?? EMPTY_TREE;
}

/** The arguments with which `git rev-list` lists its own commits. */
export async function ownCommitsOf(copy: LocalCopy, pull: Pull): Promise<string[]> {
  const foundations = await foundationsOf(copy, await changeIn(copy, pull));
  return [pull.head.sha, ...foundations.map((commit) => `^${commit}`)];
}
