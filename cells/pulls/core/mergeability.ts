/**
 * Whether a pull request merges into its base as that is now. A test merge's parents say what it was made of, so a push
 * to a base need not rewrite the record of each pull request that still merges.
 */
import { parentsOf } from '../../git/merge/ancestry.ts';
import type { Merged } from '../../git/merge/merge.ts';
import type { LocalCopy } from '../../git/store.ts';
import type { Pull } from './pull.ts';
import { testMergeRef, withTips } from './refs.ts';

export interface Mergeability {
  /** Null until the test merge has caught up with the last push. */
  mergeable: boolean | null;
  commit?: string;
  conflicts: string[];
  /** Why it does not merge, as a clause. */
  refusal?: string;
}

/** By number, for those whose test merge is of the head and the base that they have now. */
export async function currentTestMerges(copy: LocalCopy, pulls: Pull[]): Promise<Map<number, Merged>> {
  const commitOf = ({ number }: Pull) => copy.refs.get(testMergeRef(number));
  const parents = await parentsOf(
    copy,
    pulls.flatMap((pull) => commitOf(pull) ?? []),
  );
  const current = new Map<number, Merged>();
  for (const pull of pulls) {
    const { number, head, base, testMerge } = withTips(copy.refs, pull);
    const commit = commitOf(pull);
    if (commit && parents.get(commit)?.join() === [base.sha, head.sha].join())
      current.set(number, { commit });
    else if (testMerge?.refusal && testMerge.head === head.sha && testMerge.base === base.sha)
      current.set(number, { refusal: testMerge.refusal, conflicts: testMerge.conflicts ?? [] });
  }
  return current;
}

export async function mergeabilityOf(copy: LocalCopy, pull: Pull): Promise<Mergeability> {
  const isCurrent = pull.state === 'open' && withTips(copy.refs, pull).head.sha === pull.head.sha;
  const merged = isCurrent && (await currentTestMerges(copy, [pull])).get(pull.number);
  if (!merged) return { mergeable: null, conflicts: [] };
  return { mergeable: 'commit' in merged, conflicts: [], ...merged };
}
