/** The record that nobody needs a commit tested on a ref any more, such as a merge group's. */
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';

const Abandoned = z.object({ at: Instant, reason: z.string() });

/** It is kept for as long as an event may wait to be started. */
export const ABANDONED = {
  name: 'abandoned',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Abandoned,
  expiresAt: ({ at }) => at + DAY_MS,
} satisfies Kind<z.infer<typeof Abandoned>>;

export interface CommitOnRef {
  /** In full. */
  ref: string;
  sha: string;
}

function keyOf({ tenant, id }: RepositoryKey, { ref, sha }: CommitOnRef): Key {
  return { pk: `${ABANDONED.name}#${tenant}`, sk: `${id}#${sha}#${ref}` };
}

export function abandon(
  cell: Cell,
  repository: RepositoryKey,
  commit: CommitOnRef,
  reason: string,
): Promise<void> {
  return cell.table.put(ABANDONED, keyOf(repository, commit), { at: cell.clock.now(), reason });
}

/** Nothing for a run that is wanted. One whose event came later is, since the same commit may be queued again. */
export async function whyAbandoned(
  cell: Cell,
  repository: RepositoryKey,
  run: CommitOnRef & { createdAt: number },
): Promise<string | undefined> {
  const abandoned = await cell.table.get(ABANDONED, keyOf(repository, run));
  return abandoned && run.createdAt < abandoned.at ? abandoned.reason : undefined;
}
