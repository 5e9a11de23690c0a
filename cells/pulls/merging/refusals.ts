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

export class HeadChanged extends ApiError {
  constructor() {
    // GitHub's words, which scripts look for.
    super('conflict', 'Head branch was modified. Review and try the merge again.');
  }
}

/** What no bypass and no waiting gets past. `head` is where its branch is. */
export function requireReady(pull: Pull, head: string | undefined, expected: string): void {
  if (pull.state !== 'open') throw new AlreadyEnded(pull.number, `it is ${pull.state} already`);
  if (head === undefined) throw new AlreadyEnded(pull.number, 'its branch has been deleted');
  if (head !== expected || pull.head.sha !== expected) throw new HeadChanged();
  if (pull.draft) throw new MergeRefused(pull.number, 'it is a draft');
}
