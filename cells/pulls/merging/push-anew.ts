import { ApiError } from '../../../protocol/core/errors.ts';
import type { RefUpdate } from '../../../protocol/git/refs.ts';
import { ATOMIC_FAILURE } from '../../git/log/judge.ts';
import type { LocalCopy, PushRequest } from '../../git/store.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { wereOvertaken } from '../core/refs.ts';
import type { MergeContext } from './context.ts';

const TRIES = 25;

/**
 * One atomic push of what `make` gives. Whenever another push changes one of its refs first, `make` starts again on the
 * repository as it is then. Returns why the push was refused, if that was for anything else.
 */
export async function pushAnew(
  { store, signal }: MergeContext,
  repository: RepositoryRecord,
  request: Pick<PushRequest, 'id' | 'pusher' | 'allowance'>,
  make: (copy: LocalCopy) => Promise<RefUpdate[]>,
): Promise<string | undefined> {
  for (let tries = 0; tries < TRIES; tries++) {
    let updates: RefUpdate[] = [];
    const { unpackError, results } = await store.write(repository, { ...request, signal }, async (copy) => {
      updates = await make(copy);
      return updates;
    });
    const refusals = results.flatMap(({ refusal }) => refusal ?? []);
    if (refusals.length === 0) return undefined;
    if (!wereOvertaken((await store.readRefs(repository)).refs, updates))
      return unpackError ?? refusals.find((refusal) => refusal !== ATOMIC_FAILURE) ?? ATOMIC_FAILURE;
  }
  throw new ApiError('unavailable', 'the branch kept changing during the merge: try again');
}
