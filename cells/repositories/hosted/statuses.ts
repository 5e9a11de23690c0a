/** The statuses of a repository's commits. One is never changed: a later one of the same context stands in its place. */
import { uniqBy } from 'es-toolkit';
import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { Instant, JsonObject } from '../../../protocol/core/names.ts';
import { CommitStatus } from '../../../protocol/git/checks.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { CHECKS_KEPT_MS } from './check-runs.ts';
import { nextId, partitionOf, type RepositoryKey } from './keys.ts';

/** The first is GitHub's limit. */
const MOST_OF_A_CONTEXT = 1000;
const MOST_OF_A_COMMIT = 5000;

/** Its event, until that has been raised. */
const Outbox = z.object({ payload: JsonObject, dueAt: Instant });
const StoredStatus = CommitStatus.extend({ outbox: Outbox.optional() });

export type NewStatus = Omit<CommitStatus, 'id' | 'createdAt'>;

export const COMMIT_STATUS = {
  name: 'commit-status',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: ({ outbox }) => outbox?.dueAt,
  schema: StoredStatus,
  expiresAt: ({ createdAt }) => createdAt + CHECKS_KEPT_MS,
} satisfies Kind<z.infer<typeof StoredStatus>>;

export function statusKey(repository: RepositoryKey, sha: string, id: number): Key {
  return { pk: partitionOf(COMMIT_STATUS, repository), sk: `${sha}#${id}` };
}

const contextOf = ({ context }: Pick<CommitStatus, 'context'>): string => context.toLowerCase();

/** The newest first. */
export async function listStatuses(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
): Promise<CommitStatus[]> {
  const statuses = await cell.table.list(COMMIT_STATUS, partitionOf(COMMIT_STATUS, repository), `${sha}#`);
  return statuses.sort((a, b) => b.id - a.id);
}

export function latestStatuses(newestFirst: CommitStatus[]): CommitStatus[] {
  return uniqBy(newestFirst, contextOf);
}

/** A commit with no status is pending. */
export function combinedState(latest: CommitStatus[]): 'failure' | 'pending' | 'success' {
  if (latest.some(({ state }) => state === 'error' || state === 'failure')) return 'failure';
  return latest.length > 0 && latest.every(({ state }) => state === 'success') ? 'success' : 'pending';
}

export async function addStatus(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
  fields: NewStatus,
  outboxOf: (status: CommitStatus) => z.infer<typeof Outbox>,
): Promise<CommitStatus> {
  for (;;) {
    const earlier = await listStatuses(cell, repository, sha);
    const alike = earlier.filter((status) => contextOf(status) === contextOf(fields));
    if (alike.length >= MOST_OF_A_CONTEXT || earlier.length >= MOST_OF_A_COMMIT) {
      const limit = `${MOST_OF_A_COMMIT} statuses, and ${MOST_OF_A_CONTEXT} of one context`;
      throw new ApiError('too-large', `a commit has at most ${limit}`);
    }
    const status = { ...fields, id: nextId(cell, earlier[0]?.id), createdAt: cell.clock.now() };
    const stored = { ...status, outbox: outboxOf(status) };
    if (await cell.table.swap(COMMIT_STATUS, statusKey(repository, sha, status.id), stored, undefined))
      return status;
  }
}
