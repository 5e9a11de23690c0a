/** What the rest of the cell asks of a repository's merge queues. */
import { ForgeUnavailable } from '../../../forge/errors.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Pusher } from '../../../protocol/git/refs.ts';
import type { MergeMethod } from '../../../protocol/pulls/merging.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { mergeabilityOf } from '../core/mergeability.ts';
import type { Pull } from '../core/pull.ts';
import { headRefOf, withTips } from '../core/refs.ts';
import type { MergeContext } from '../merging/context.ts';
import type { Queue } from './decisions/queue.ts';
import { withoutRequest, withRequest } from './decisions/requests.ts';
import { requiredOf } from './hosted/checks.ts';
import { hostedQueue } from './hosted/hosted.ts';
import { advance, sendOutbox } from './worker/advance.ts';
import { listQueues, readQueue, wakeQueues } from './worker/store.ts';

/** All entries are one item. */
const TITLE_CHARACTERS = 120;

/**
 * The caller has found that the pull request meets its requirements. Returns its place. It is refused if the queue is
 * full, or if its required checks could never pass there.
 */
export async function enqueue(
  context: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
  { by, method, urgent = false }: { by: Pusher; method: MergeMethod; urgent?: boolean },
): Promise<number> {
  const { number, title, author, head, base } = pull;
  await requireReportable(context, repository, pull);
  const request = {
    number,
    title: title.slice(0, TITLE_CHARACTERS).toWellFormed(),
    author: author.login,
    head: { ref: headRefOf(pull), sha: head.sha },
    method,
    by,
    urgent,
    enqueuedAt: context.cell.clock.now(),
  };
  const { entries } = await change(context, repository, base.branch, (queue) => withRequest(queue, request));
  const place = entries.findIndex((entry) => entry.number === number) + 1;
  if (place === 0) throw new ApiError('conflict', `#${number} has been merged already`);
  return place;
}

/** By its test merge. If that is not there yet or cannot be read now, the queue finds out from its merge group. */
export async function requireReportable(
  { cell, store }: MergeContext,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<void> {
  await using copy = await store.open(repository);
  const [{ commit }, { base }] = [await mergeabilityOf(copy, pull), withTips(copy.refs, pull)];
  if (!commit) return;
  const required = await requiredOf(cell, repository, base.branch, { sha: commit, base: base.sha }).catch(
    (error: unknown) => (error instanceof ForgeUnavailable ? undefined : Promise.reject(error)),
  );
  if (required && 'never' in required)
    throw new ApiError('conflict', `#${pull.number} cannot enter the merge queue, since ${required.never}`);
}

/** False if it was not in the queue. */
export async function dequeue(
  context: MergeContext,
  repository: RepositoryRecord,
  { number, base }: Pull,
  by: Pusher,
): Promise<boolean> {
  const { cell } = context;
  const { entries } = await readQueue(cell, repository, base.branch);
  if (!entries.some((entry) => entry.number === number)) return false;
  const { ended } = await change(context, repository, base.branch, (queue) =>
    withoutRequest(queue, number, by, cell.clock.now()),
  );
  return ended.find((entry) => entry.number === number)?.reason !== 'merged';
}

/** The timeline shows the change by the time that it is answered. Should that fail, the queue is due, and tries again. */
async function change(
  context: MergeContext,
  repository: RepositoryRecord,
  branch: string,
  decide: (queue: Queue) => Queue,
): Promise<Queue> {
  const host = hostedQueue(context, repository, branch);
  const queue = await host.store.change(decide);
  await sendOutbox(host, queue)
    .then(() => wakeQueues(context.cell, repository))
    .catch((error: unknown) =>
      context.cell.log.warn('a merge queue was left to the sweeper', { repository: repository.id, error }),
    );
  return queue;
}

/** One queue that fails holds up no other. */
export async function advanceQueues(context: MergeContext, repository: RepositoryRecord): Promise<void> {
  const busy = (await listQueues(context.cell, repository)).filter(({ dueAt }) => dueAt !== undefined);
  const errors: unknown[] = [];
  for (const { branch } of busy)
    await advance(hostedQueue(context, repository, branch), context.signal).catch((error: unknown) =>
      errors.push(error),
    );
  if (errors.length > 0) throw errors[0];
}
