/**
 * The work of the `pulls` queue. A message only says where to look: each pass compares all of a repository's open pull
 * requests with its refs, so one that comes late or twice does no harm, and many cost no more than one.
 */
import pMap from 'p-map';
import { whyReadOnly } from '../../protocol/git/repositories.ts';
import type { PullsMessage } from '../../protocol/git/work.ts';
import { hostedWithId, type RepositoryRecord } from '../repositories/hosted/catalog.ts';
import { servesRepositories } from '../tenancy/git-writes.ts';
import { isActive } from '../tenancy/standing.ts';
import { findTenant } from '../tenancy/tenants.ts';
import { tryAutoMerge } from './auto-merge.ts';
import { listOpenNumbers, listOpenPulls } from './core/open-pulls.ts';
import type { Pull } from './core/pull.ts';
import { readPulls } from './core/record.ts';
import type { MergeContext } from './merging/context.ts';
import { endPulls, tidyEndedPulls } from './merging/endings.ts';
import { followHeads } from './merging/follow-head.ts';
import { pullMergedBy, recordPendingMerges } from './merging/pending-merges.ts';
import { cancelRunsLeftBehind, suspendQueues } from './queue/interruptions.ts';
import { advanceQueues } from './queue/queues.ts';
import { requestCodeOwners } from './requirements/code-owners.ts';

/** With so many open, a pass takes enough of the machine to be felt by a push. */
const MANY_PULLS = 10;
const LULL_MS = 150;
const MOST_LULLS = 3;

/** One that fails keeps no other waiting. */
const EACH_IN_TURN = { concurrency: 1, stopOnError: false };

/** The messages are of one repository. */
export async function reconcile(
  messages: [PullsMessage, ...PullsMessage[]],
  context: MergeContext,
): Promise<void> {
  const { cell, store } = context;
  const [{ tenant, repositoryId: id }] = messages;
  const { length: openCount } = await listOpenNumbers(cell, { tenant, id });
  const named = new Set(messages.flatMap((message) => pullNamedBy(message) ?? []));
  const kinds = new Set(messages.map(({ kind }) => kind));
  // A queue may have something to clear up after its last pull request has ended.
  if (openCount === 0 && named.size === 0 && !kinds.has('queue-due')) return;

  const repository = await hostedWithId(cell, tenant, id);
  if (!repository) return;
  if (!(await servesRepositories(cell, tenant))) return cancelRunsLeftBehind(cell, repository);
  if (!isActive(await findTenant(cell, tenant))) return suspendQueues(cell, repository);
  // Nothing lands there any more, so its queues let their entries go.
  if (whyReadOnly(repository)) return advanceQueues(context, repository);
  // A busy queue is due every few seconds, which says nothing of the pull requests.
  if (messages.every(({ kind }) => kind === 'queue-due')) return advanceQueues(context, repository);

  if (openCount >= MANY_PULLS && kinds.has('hosted-push')) await awaitLull(context, repository);

  let open = await listOpenPulls(cell, repository);
  for (const { number } of open) named.delete(number);
  const ended = (await readPulls(cell, repository, [...named])).filter(({ state }) => state !== 'open');
  if (await recordPendingMerges(context, repository, await store.readRefs(repository), [...open, ...ended]))
    open = await listOpenPulls(cell, repository);
  await tidyEndedPulls(context, repository, ended);

  let spent: number[] = [];
  const steps = [
    async () => {
      spent = (await followHeads(context, repository, open)).map(({ number }) => number);
    },
    () => followUp(context, repository, open),
    async () => {
      // First, since it alone knows of a squash that it has landed and not yet recorded.
      await advanceQueues(context, repository);
      await endPulls(context, repository, spent);
    },
  ];
  await pMap(steps, (step) => step(), EACH_IN_TURN);
}

/** Pushes come in bursts, and the next would both outdate this work and compete with it. So they go first, for a while. */
async function awaitLull({ cell, store }: MergeContext, repository: RepositoryRecord): Promise<void> {
  let before = await store.readRefs(repository);
  for (let waits = 0; waits < MOST_LULLS; waits++) {
    await cell.clock.sleep(LULL_MS);
    const after = await store.readRefs(repository);
    if (after.sequence === before.sequence) return;
    before = after;
  }
}

function pullNamedBy(message: PullsMessage): number | undefined {
  if (message.kind === 'pull-changed') return message.number;
  return message.kind === 'hosted-push' ? pullMergedBy(message) : undefined;
}

async function followUp(context: MergeContext, repository: RepositoryRecord, pulls: Pull[]): Promise<void> {
  if (pulls.length === 0) return;
  await using copy = await context.store.open(repository, context.signal);
  const visit = async (pull: Pull) => {
    await requestCodeOwners(context.cell, copy, repository, pull);
    if (pull.autoMerge) await tryAutoMerge(context, repository, pull.number);
  };
  await pMap(pulls, visit, EACH_IN_TURN);
}
