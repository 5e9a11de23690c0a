/** Does what the changes of a pull request still owe. Their writer does it at once, and the sweeper after a crash. */
import pMap from 'p-map';
import { Links } from '../../../protocol/git/links.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { gitAddressesOf } from '../../repositories/hosted/addresses.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { raiseEvent } from '../../sources/hosted/raise.ts';
import { changeGitItem, servesRepositories } from '../../tenancy/git-writes.ts';
import { readEntry, storeEntries } from './entries.ts';
import { listLabels } from './labels.ts';
import { indexMerged } from './merged.ts';
import { releaseClaims } from './open-pulls.ts';
import { ENTRY_TYPES, payloadOf } from './payloads.ts';
import type { Pull } from './pull.ts';
import { AUTO_MERGE_MS, type Owed, PULL, type PullEvent, type PullRecord, pullKey } from './record.ts';

export function linksOf(cell: Cell, repository: RepositoryRecord): Links {
  return new Links(gitAddressesOf(cell, repository.tenant), repository);
}

/** The pull request as a change left it, with what has been found out about that head since. */
function asOf({ pull: then }: Owed, now: Pull): Pull {
  const isTested = now.base.branch === then.base.branch && now.testMerge?.head === then.head.sha;
  const { testMerge, size } = isTested ? now : then;
  return {
    ...then,
    body: now.body,
    size,
    testMerge: testMerge?.head === then.head.sha ? testMerge : undefined,
  };
}

/** Workflows run on the test merge, so the events of a change that came before it must wait. */
export function precedesTestMerge({ pull, events }: Owed): boolean {
  const isUntested = pull.state === 'open' && pull.testMerge?.head !== pull.head.sha;
  return isUntested && events.some(({ event }) => event !== 'issue_comment');
}

/** The test merge of a head or a base that has been replaced will never be made. */
function awaitsTestMerge(owed: Owed, now: Pull): boolean {
  const { head, base, testMerge } = asOf(owed, now);
  const isCurrent = now.state === 'open' && now.head.sha === head.sha && now.base.branch === base.branch;
  return precedesTestMerge(owed) && isCurrent && !testMerge;
}

async function raiseEvents(cell: Cell, repository: RepositoryRecord, owed: Owed, now: Pull): Promise<void> {
  const pull = asOf(owed, now);
  const labels = pull.labels.length > 0 ? await listLabels(cell, repository) : [];
  const view = { links: linksOf(cell, repository), repository, labels };
  const raise = async (each: PullEvent, n: number) => {
    const { event, entry: id = 0 } = each;
    const own = [...owed.entries, ...owed.deleted].find((entry) => entry.id === id);
    const entry = event && (own ?? (await readEntry(cell, repository, ENTRY_TYPES[event], id)));
    // It has been deleted since, which has an event of its own.
    if (event && !entry) return;
    await raiseEvent(cell, repository, {
      id: `${pull.number} ${owed.id} ${n}`,
      event: event ?? 'pull_request',
      sender: owed.by,
      payload: payloadOf(view, pull, each, entry),
    });
  };
  await pMap(owed.events, raise, FAN_OUT);
}

/** Has the git service look at a pull request. */
export async function wake(cell: Cell, { tenant, id }: RepositoryKey, number: number): Promise<void> {
  const message = { kind: 'pull-changed', tenant, repositoryId: id, number } as const;
  await cell.queues.send('pulls', [{ message, group: tenant }]);
}

/** Safe to repeat, also in the other cell of a move. */
export async function sendOutbox(
  cell: Cell,
  repository: RepositoryRecord,
  record: PullRecord,
): Promise<void> {
  const { pull, outbox } = record;
  const ready = outbox.filter((owed) => !awaitsTestMerge(owed, pull));
  for (const owed of outbox) await storeEntries(cell, repository, owed);
  if (outbox.some(({ events }) => events.some(({ action }) => action === 'closed')))
    await indexMerged(cell, repository, pull);
  if (outbox.some(({ releases }) => releases)) await releaseClaims(cell, repository, record);
  if (ready.length < outbox.length || outbox.some(({ wakes }) => wakes))
    await wake(cell, repository, pull.number);
  if (ready.length === 0) return;
  for (const owed of ready) await raiseEvents(cell, repository, owed, pull);
  const isSent = ({ id }: Owed) => ready.some((owed) => owed.id === id);
  await changeGitItem(cell, PULL, pullKey(repository, pull.number), (stored) =>
    stored?.outbox.some(isSent)
      ? { ...stored, outbox: stored.outbox.filter((owed) => !isSent(owed)) }
      : stored,
  );
}

export async function sweepPull(cell: Cell, key: RepositoryKey, number: number): Promise<void> {
  const record = await putOff(cell, PULL, pullKey(key, number), ({ outbox }) =>
    outbox.length > 0 ? cell.settings.followUpMs : AUTO_MERGE_MS,
  );
  if (!record || !(await servesRepositories(cell, key.tenant))) return;
  const repository = await hostedWithId(cell, key.tenant, key.id);
  if (!repository) return;
  await sendOutbox(cell, repository, record);
  if (record.pull.autoMerge) await wake(cell, repository, number);
}
