/** Keeps the commits that reviews and threads name from being collected after a force-push. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { NO_OBJECT, WAGGLE } from '../../../protocol/git/refs.ts';
import type { Git } from '../../git/disk/git.ts';
import { contains } from '../../git/merge/ancestry.ts';
import { writeStandIn } from '../../git/merge/commits.ts';
import type { GitStore } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { reviewedRef } from '../core/refs.ts';

const TRIES = 10;

async function containingBoth(git: Git, kept: string, commit: string): Promise<string> {
  if (await contains(git, kept, commit)) return kept;
  return (await contains(git, commit, kept)) ? commit : writeStandIn(git, commit, [kept, commit]);
}

/** One ref for each pull request leads to them all. Safe to repeat. */
export async function keepCommit(
  { cell, store, signal }: { cell: Cell; store: GitStore; signal: AbortSignal },
  repository: RepositoryRecord,
  number: number,
  commit: string,
): Promise<void> {
  const ref = reviewedRef(number);
  let refusal: string | undefined;
  for (let tries = 0; tries < TRIES; tries++) {
    const request = { id: randomId(cell.random, 26), pusher: WAGGLE, allowance: 'reserved', signal } as const;
    const { unpackError, results } = await store.write(repository, request, async (copy) => {
      const before = copy.refs.get(ref);
      const after = before ? await containingBoth(copy, before, commit) : commit;
      return after === before ? [] : [{ ref, before: before ?? NO_OBJECT, after }];
    });
    refusal = unpackError ?? results[0]?.refusal;
    if (refusal === undefined) return;
  }
  throw new ApiError('conflict', `the reviewed commit could not be kept in ${ref}: ${refusal}`);
}
