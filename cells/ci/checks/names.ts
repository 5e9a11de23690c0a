/**
 * Who has a check's name on a commit. GitHub shows only the check of each name that was created last, so
 * two jobs must not share one, and a check that was held up must not come after a newer run's.
 */

import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { withPlace } from './naming.ts';
import { KEPT_MS } from './store.ts';

const Holder = z.object({
  /** Which job of its workflow, the same in every run. */
  job: z.string(),
  /** When the newest run that has used the name was created. */
  since: Instant,
});
export type Holder = z.infer<typeof Holder>;

export const NAME_HOLDER = {
  name: 'check-name',
  owner: 'tenant',
  move: { pass: 'history', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Holder,
  expiresAt: ({ since }) => since + KEPT_MS,
} satisfies Kind<Holder>;

interface Commit {
  tenant: string;
  repositoryId: number;
  headSha: string;
}

const keyOf = ({ tenant, repositoryId, headSha }: Commit, name: string) =>
  soleKey(NAME_HOLDER.name, tenant, derivedId(26, repositoryId, headSha, name));

export async function isTaken(cell: Cell, commit: Commit, name: string): Promise<boolean> {
  return (await cell.table.get(NAME_HOLDER, keyOf(commit, name))) !== undefined;
}

/** The name to use, which is `name` unless another job has that. `outdated` if a newer run has used it. */
export async function takeName(
  cell: Cell,
  commit: Commit,
  name: string,
  mine: Holder,
): Promise<{ name: string; outdated: boolean }> {
  const holder = await cell.table.change(NAME_HOLDER, keyOf(commit, name), (holder) =>
    holder && (holder.job !== mine.job || holder.since >= mine.since) ? holder : mine,
  );
  if (holder.job === mine.job) return { name, outdated: holder.since > mine.since };
  return takeName(cell, commit, withPlace(name, mine.job), mine);
}
