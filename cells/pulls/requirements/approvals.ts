/** Whose reviews count for a pull request as it is now. */
import { uniqBy } from 'es-toolkit';
import { contains } from '../../git/merge/ancestry.ts';
import type { LocalCopy } from '../../git/store.ts';
import { diffBaseOf } from '../core/diff-base.ts';
import type { Review } from '../core/entry.ts';
import { isSame, type Pull } from '../core/pull.ts';

/** Each person's last word. A review that only comments leaves their earlier one standing. */
export function verdictsIn(oldestFirst: Review[]): Review[] {
  const verdicts = oldestFirst.filter(
    ({ author, state, byWriter }) => author.kind === 'user' && byWriter && state !== 'commented',
  );
  return uniqBy(verdicts.toReversed(), ({ author }) => author.id).filter(
    ({ state }) => state !== 'dismissed',
  );
}

/** Why an approval does not count, in words that follow its author's name. */
export async function whyVoid(copy: LocalCopy, pull: Pull, review: Review): Promise<string | undefined> {
  const { author, base, commit, submittedAt = 0 } = review;
  const { lastPush } = pull;
  if (isSame(author, pull.author)) return 'is its author';
  if (commit !== pull.head.sha) return 'approved an earlier commit';
  if (lastPush && isSame(author, lastPush.by)) return 'pushed its last commit';
  if (lastPush && submittedAt < lastPush.at) return 'approved it before its last push';
  if (submittedAt < (pull.retargetedAt ?? 0)) return 'approved it for another base';
  // With the same head, it brings more commits once its base has been rewritten or rewound.
  const diffBase = await diffBaseOf(copy, pull);
  if (diffBase !== base && !(await contains(copy, diffBase, base)))
    return 'approved it when it had fewer commits';
  return undefined;
}
