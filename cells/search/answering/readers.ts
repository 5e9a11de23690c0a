/** What searches and the status share: who asks, and one state of the index to answer from. */
import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../../protocol/core/errors.ts';
import { listHosted, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { Workspace } from '../core/workspace.ts';
import { IndexDamaged } from '../engine.ts';
import { type IndexState, segmentsOf } from '../state/generations.ts';
import { readIndex, repairIndex } from '../state/store.ts';

/** Gives those of the repositories that the caller may read. */
export type Rights = (repositories: RepositoryRecord[]) => Promise<RepositoryRecord[]>;

const TRIES = 4;

/**
 * Calls `answer` with the readable repositories and the index, and again if it gives nothing. A segment that is missing
 * has mostly just been merged into another. If the index still names it, that is damage, and a rebuild begins.
 */
export async function withIndex<T>(
  workspace: Workspace,
  rights: Rights,
  answer: (repositories: RepositoryRecord[], state: IndexState | undefined) => Promise<T | undefined>,
): Promise<T> {
  const { cell, tenant } = workspace;
  for (let tries = 0; tries < TRIES; tries++) {
    const [repositories, state] = await Promise.all([
      listHosted(cell, tenant).then(rights),
      readIndex(cell, tenant),
    ]);
    try {
      const answered = await answer(repositories, state);
      if (answered !== undefined) return answered;
    } catch (error) {
      if (!(error instanceof IndexDamaged) || !state) throw error;
      const { live } = (await readIndex(cell, tenant)) ?? {};
      if (live && isDeepStrictEqual(segmentsOf(live), segmentsOf(state.live)))
        await repairIndex(workspace, state.live.id, error);
    }
  }
  throw new ApiError('unavailable', 'the index kept changing during the search. Try again');
}
