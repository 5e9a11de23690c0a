/** Who moved a ref, by the ref log. Messages would not do, since they come in any order or are handled elsewhere. */
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import type { Pusher, RefUpdate } from '../../../protocol/git/refs.ts';
import type { RepositoryKey } from '../../git/core/bucket.ts';
import type { Push } from '../../git/history.ts';
import { pushesIn } from '../../git/log/entry.ts';
import { readDetail, readEntries } from '../../git/log/stored.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Pull } from '../core/pull.ts';
import { headRefOf } from '../core/refs.ts';

/** Longer than the time between reading a ref and opening a pull request on it, with the skew of two clocks. */
const MARGIN_MS = 5 * MINUTE_MS;

/** The latest first, from the entry `sequence` back to the time `since`. */
async function* pushesBack(
  cell: Cell,
  repository: RepositoryKey,
  sequence: number,
  since = 0,
): AsyncGenerator<Push> {
  for await (const entry of readEntries(cell, repository, { to: sequence, backwards: true })) {
    if (entry.at < since) return;
    for (const push of pushesIn(entry).toReversed())
      yield { ...(await readDetail(cell, repository, push)), pusher: push.pusher, at: entry.at };
  }
}

/** The pushes to the repository since the pull request was opened, the latest first, from the entry `sequence` back. */
export function pushesDuring(
  cell: Cell,
  repository: RepositoryKey,
  pull: Pull,
  sequence: number,
): AsyncGenerator<Push> {
  return pushesBack(cell, repository, sequence, pull.createdAt - MARGIN_MS);
}

/** The one that gave `ref` its value as of the entry `sequence`, however long before any pull request that was. */
export async function lastPushTo(
  cell: Cell,
  repository: RepositoryKey,
  ref: string,
  sequence: number,
): Promise<Pull['lastPush']> {
  const push = await lastUpdateOf(pushesBack(cell, repository, sequence), ref);
  return push && { by: push.pusher, at: push.at };
}

/** Those who have pushed to its head since that was at `since`, the latest first. Nothing if the log does not say. */
export async function pushersSince(
  cell: Cell,
  repository: RepositoryKey,
  pull: Pull,
  since: string,
  sequence: number,
): Promise<Pusher[] | undefined> {
  const pushers: Pusher[] = [];
  for await (const { pusher, updates } of pushesDuring(cell, repository, pull, sequence)) {
    const update = updates.find(({ ref }) => ref === headRefOf(pull));
    if (update) pushers.push(pusher);
    if (update?.before === since) return pushers;
  }
  return undefined;
}

export async function lastUpdateOf(
  pushes: AsyncIterable<Push>,
  ref: string,
): Promise<(Push & { update: RefUpdate }) | undefined> {
  for await (const push of pushes) {
    const update = push.updates.find((each) => each.ref === ref);
    if (update) return { ...push, update };
  }
  return undefined;
}
