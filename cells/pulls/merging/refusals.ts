/** Why a request to merge is refused. GitHub answers the two kinds with different statuses. */
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Pull } from '../core/pull.ts';

export class MergeRefused extends ApiError {
  readonly reason: string;

  /** Each of `reasons` is a clause. */
  constructor(number: number, ...reasons: string[]) {
    const reason = reasons.join('; ');
    super('conflict', `Pull request #${number} is not mergeable: ${reason}`);
    this.reason = reason;
  }
}

/** It is merged or closed, although its record may not say so yet. */
export class AlreadyEnded extends MergeRefused {}

/** It no longer has the head or the base that the caller saw. */
export class BranchChanged extends ApiError {
  constructor(side: 'Head' | 'Base') {
    // GitHub's words, which scripts look for.
    super('conflict', `${side} branch was modified. Review and try the merge again.`);
  }
}

/** What no bypass and no waiting gets past. `head` is where its branch is. */
export function requireReady(
  pull: Pull,
  head: string | undefined,
  expected: { sha: string; base: string },
): void {
  if (pull.state !== 'open') throw new AlreadyEnded(pull.number, `it is ${pull.state} already`);
  if (head === undefined) throw new AlreadyEnded(pull.number, 'its branch has been deleted');
  if (head !== expected.sha || pull.head.sha !== expected.sha) throw new BranchChanged('Head');
  if (pull.base.branch !== expected.base) throw new BranchChanged('Base');
  if (pull.draft) throw new MergeRefused(pull.number, 'it is a draft');
}
