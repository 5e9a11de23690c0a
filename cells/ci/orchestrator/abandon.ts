/** Cancels the runs of a merge group that nobody needs tested any more. */
import pMap from 'p-map';
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { latestAttempt, runsOfCommit } from '../runs/of-commit.ts';
import { isSuspended, type Run } from '../runs/run.ts';
import { cancelRun } from './commands.ts';

const Abandoned = z.object({ at: Instant, reason: z.string() });

/** It is kept for as long as the group's event may wait to be started. */
export const ABANDONED = {
  name: 'abandoned',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Abandoned,
  expiresAt: ({ at }) => at + DAY_MS,
} satisfies Kind<z.infer<typeof Abandoned>>;

/** `ref` is in full, and no other group ever has it. */
interface Group {
  ref: string;
  sha: string;
}

function keyOf({ tenant, id }: RepositoryKey, { ref, sha }: Group): Key {
  return { pk: `${ABANDONED.name}#${tenant}`, sk: `${id}#${sha}#${ref}` };
}

/** Safe to repeat. A run that does not exist yet is created later than the record, which `cancelIfAbandoned` then finds. */
export async function cancelRunsOf(
  cell: Cell,
  repository: RepositoryKey,
  group: Group,
  reason: string,
): Promise<void> {
  await cell.table.put(ABANDONED, keyOf(repository, group), { at: cell.clock.now(), reason });
  const entries = (await runsOfCommit(cell, repository, group.sha)).filter(({ ref }) => ref === group.ref);
  await pMap(entries, ({ run }) => cancel(cell, repository.tenant, run, reason), FAN_OUT);
}

/** For a run that has just been created. */
export async function cancelIfAbandoned(cell: Cell, repository: RepositoryKey, run: Run): Promise<void> {
  const abandoned = await cell.table.get(ABANDONED, keyOf(repository, run));
  if (abandoned) await cancel(cell, run.tenant, run.id, abandoned.reason);
}

async function cancel(cell: Cell, tenant: string, id: string, reason: string): Promise<void> {
  const run = await latestAttempt(cell, tenant, id);
  if (run && run.endedAt === undefined && !isSuspended(run)) await cancelRun(cell, run, false, reason);
}
