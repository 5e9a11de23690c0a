/** Whose reviews count for a pull request as it is now. Pure. */
import { uniqBy } from 'es-toolkit';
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
export function whyVoid(pull: Pull, { author, commit, submittedAt = 0 }: Review): string | undefined {
  if (isSame(author, pull.author)) return 'is its author';
  if (commit !== pull.head.sha) return 'approved an earlier commit';
  if (pull.lastPusher && isSame(author, pull.lastPusher)) return 'pushed its last commit';
  if (submittedAt < (pull.retargetedAt ?? 0)) return 'approved it for another base';
  return undefined;
}
