/** The items of conversations. Each is a copy of what a pull request's outbox held, and so may lag behind that. */
import pMap from 'p-map';
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { decode, type Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { partitionOf, type RepositoryKey } from '../../repositories/hosted/keys.ts';
import { changeGitItem } from '../../tenancy/git-writes.ts';
import { Entry, type EntryOf, idRangeOf, pullNumberOf } from './entry.ts';
import { type Owed, readRecord, sortable } from './record.ts';

/** `version` is that of the pull request which wrote it. A deleted entry leaves its item, so that no late write brings it back. */
const EntryItem = z.object({ repositoryId: z.int(), id: z.int(), version: z.int(), entry: Entry.optional() });
type EntryItem = z.infer<typeof EntryItem>;

export const EntryFacets = z.object({ id: z.int(), updatedAt: Instant });
export type EntryFacets = z.infer<typeof EntryFacets>;

export const PULL_ENTRY = {
  name: 'pull-entry',
  owner: 'tenant',
  move: { pass: 'git-items', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: EntryItem,
  packed: true,
  // By this, the comments of a whole repository are listed in the order in which they were written.
  listing: ({ repositoryId, entry }) => ({
    as: entry ? `${entry.type}#${repositoryId}#${sortable(Math.floor(entry.createdAt))}` : 'deleted',
    facets: JSON.stringify(EntryFacets.safeParse(entry).data),
  }),
} satisfies Kind<EntryItem>;

function entryKey(repository: RepositoryKey, type: Entry['type'], id: number): Key {
  return { pk: partitionOf(PULL_ENTRY, repository), sk: `${type}#${sortable(id)}` };
}

type Writes = Pick<Owed, 'pull' | 'version' | 'entries' | 'deleted'>;

function itemsOf({
  pull: { repositoryId },
  version,
  entries,
  deleted,
}: Writes): (EntryItem & Pick<Entry, 'type'>)[] {
  return [
    ...entries.map((entry) => ({ type: entry.type, repositoryId, id: entry.id, version, entry })),
    ...deleted.map(({ type, id }) => ({ type, repositoryId, id, version })),
  ];
}

/** Safe to repeat, in any order. */
export async function storeEntries(cell: Cell, repository: RepositoryKey, writes: Writes): Promise<void> {
  const store = ({ type, ...item }: EntryItem & Pick<Entry, 'type'>) =>
    changeGitItem(cell, PULL_ENTRY, entryKey(repository, type, item.id), (stored) =>
      stored && stored.version >= item.version ? stored : item,
    );
  await pMap(itemsOf(writes), store, FAN_OUT);
}

/** Those with an id in the range, the oldest first, with the changes that are still in `outbox`. */
async function entriesBetween<Type extends Entry['type']>(
  cell: Cell,
  repository: RepositoryKey,
  type: Type,
  [first, last]: [number, number],
  outbox: Owed[] = [],
): Promise<EntryOf<Type>[]> {
  const [from, to] = [entryKey(repository, type, first), entryKey(repository, type, last)];
  const stored = await cell.table.raw.query({
    KeyConditionExpression: 'pk = :pk AND sk BETWEEN :from AND :to',
    ExpressionAttributeValues: { ':pk': { S: from.pk }, ':from': { S: from.sk }, ':to': { S: to.sk } },
  });
  const owed = outbox
    .flatMap(itemsOf)
    .filter((item) => item.type === type && item.id >= first && item.id <= last);
  const items = [...stored.map((item) => decode(PULL_ENTRY, item).value), ...owed];
  const latest = new Map(
    items.sort((a, b) => a.id - b.id || a.version - b.version).map(({ id, entry }) => [id, entry]),
  );
  return [...latest.values()].filter((entry): entry is EntryOf<Type> => entry?.type === type);
}

/** The oldest first. */
export async function listEntries<Type extends Entry['type']>(
  cell: Cell,
  repository: RepositoryKey,
  number: number,
  type: Type,
): Promise<EntryOf<Type>[]> {
  // The outbox is read first: what has left it by then is among the items.
  const record = await readRecord(cell, repository, number);
  return entriesBetween(cell, repository, type, idRangeOf(number), record?.outbox);
}

export async function readEntry<Type extends Entry['type']>(
  cell: Cell,
  repository: RepositoryKey,
  type: Type,
  id: number,
): Promise<EntryOf<Type> | undefined> {
  const record = await readRecord(cell, repository, pullNumberOf(id));
  return (await entriesBetween(cell, repository, type, [id, id], record?.outbox))[0];
}
