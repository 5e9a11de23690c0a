/** The refs of a pull request. They are the truth about its commits, and its record follows them. */
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import type { RefMap } from '../../git/log/ref-map.ts';
import { BRANCHES, PULLS } from '../../git/log/ref-names.ts';
import { isFork, type Pull } from './pull.ts';

export const pullHeadRef = (number: number): string => `${PULLS}${number}/head`;
export const testMergeRef = (number: number): string => `${PULLS}${number}/merge`;

/** Leads to every commit that a review or a thread names, while the pull request is open. */
export const reviewedRef = (number: number): string => `${PULLS}${number}/reviewed`;

/** The push that merges a pull request creates this, and it goes once the record says so too. */
export const mergedRef = (number: number): string => `${PULLS}${number}/merged`;

export const baseRefOf = ({ base }: Pull): string => BRANCHES + base.branch;

/** Where its author pushes. */
export function headRefOf({ number, head }: Pull): string {
  return head.branch === undefined ? pullHeadRef(number) : BRANCHES + head.branch;
}

/** Nothing if its branch has been deleted. A proposal is recorded a moment before it has its ref. */
export function headIn(refs: RefMap, pull: Pull): string | undefined {
  return refs.get(headRefOf(pull)) ?? (isFork(pull) ? pull.head.sha : undefined);
}

/** An open pull request with the head and the base that it has now. A branch that is gone stays where it was last seen. */
export function withTips(refs: RefMap, pull: Pull): Pull {
  if (pull.state !== 'open') return pull;
  return {
    ...pull,
    head: { ...pull.head, sha: refs.get(headRefOf(pull)) ?? pull.head.sha },
    base: { ...pull.base, sha: refs.get(baseRefOf(pull)) ?? pull.base.sha },
  };
}

/** What gives a ref that value, or with none deletes it. Nothing if it is so already. */
export function updateTo(refs: RefMap, ref: string, after = NO_OBJECT): RefUpdate[] {
  const before = refs.get(ref) ?? NO_OBJECT;
  return before === after ? [] : [{ ref, before, after }];
}

/** Whether another push has changed one of the refs since the updates were made. */
export function wereOvertaken(refs: RefMap, updates: RefUpdate[]): boolean {
  return updates.some(({ ref, before }) => (refs.get(ref) ?? NO_OBJECT) !== before);
}
