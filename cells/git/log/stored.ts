/** Reads and writes a ref log: its entries in the table, and its checkpoints and long lists of refs in the bucket. */
import pMap from 'p-map';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { sha256 } from '../../platform/runtime/ids.ts';
import { decode, type Key } from '../../platform/store/item.ts';
import {
  gitBucket,
  newUploadId,
  type RepositoryKey,
  repositoryFolder,
  uploadsFolder,
} from '../core/bucket.ts';
import { type Entry, GIT_LOG, type LoggedPush, PushDetail, pushesIn } from './entry.ts';
import { Checkpoint, EMPTY_LOG, type LogState, replayed, restored } from './state.ts';

const PAGE = 200;
const LAST_SEQUENCE = 10 ** 12 - 1;

/** About 25 refs. */
const INLINE_DETAIL_BYTES = 4096;

export function entryKey({ tenant, id }: RepositoryKey, sequence: number): Key {
  return { pk: `${GIT_LOG.name}#${tenant}#${id}`, sk: String(sequence).padStart(12, '0') };
}

export function readEntry(
  cell: Cell,
  repository: RepositoryKey,
  sequence: number,
): Promise<Entry | undefined> {
  return cell.table.get(GIT_LOG, entryKey(repository, sequence));
}

/** Both ends are included. */
interface Range {
  from?: number;
  to?: number;
  backwards?: boolean;
}

async function readPage(cell: Cell, repository: RepositoryKey, range: Range, limit = PAGE): Promise<Entry[]> {
  const { from = 1, to = LAST_SEQUENCE, backwards } = range;
  if (to < from) return [];
  const [first, last] = [entryKey(repository, from), entryKey(repository, to)];
  const items = await cell.table.raw.query({
    KeyConditionExpression: 'pk = :pk AND sk BETWEEN :first AND :last',
    ExpressionAttributeValues: { ':pk': { S: first.pk }, ':first': { S: first.sk }, ':last': { S: last.sk } },
    ScanIndexForward: !backwards,
    Limit: limit,
  });
  return items.map((item) => decode(GIT_LOG, item).value);
}

export async function readLastEntry(cell: Cell, repository: RepositoryKey): Promise<Entry | undefined> {
  return (await readPage(cell, repository, { backwards: true }, 1))[0];
}

export async function* readEntries(
  cell: Cell,
  repository: RepositoryKey,
  range: Range,
): AsyncGenerator<Entry> {
  for (let left = range; ; ) {
    const page = await readPage(cell, repository, left);
    yield* page;
    const last = page[PAGE - 1];
    if (!last) return;
    left = range.backwards ? { ...range, to: last.sequence - 1 } : { ...range, from: last.sequence + 1 };
  }
}

function detailKey(repository: RepositoryKey, hash: string): string {
  return `${repositoryFolder(repository)}updates/${hash}`;
}

/** The keys of what an entry brings into the bucket. An upload that a later entry has replaced may be gone. */
export function objectsOf(repository: RepositoryKey, { change }: Entry): string[] {
  const uploaded = (id: string | undefined) => (id ? [uploadsFolder(repository) + id] : []);
  if (change.kind === 'compaction') {
    return [...change.added.map(({ id }) => id), change.index?.id, change.checkpoint].flatMap(uploaded);
  }
  return (change.kind === 'pushes' ? change.pushes : []).flatMap(({ pack, detail }) =>
    uploaded(pack?.id).concat('sha256' in detail ? detailKey(repository, detail.sha256) : []),
  );
}

export async function readDetail(
  cell: Cell,
  repository: RepositoryKey,
  { detail }: LoggedPush,
): Promise<PushDetail> {
  return 'sha256' in detail ? gitBucket(cell).get(detailKey(repository, detail.sha256), PushDetail) : detail;
}

/** Returns what the entry is to hold. `stored` has the hashes that earlier tries have stored, and gains this one. */
export async function storeDetail(
  cell: Cell,
  repository: RepositoryKey,
  detail: PushDetail,
  stored: Set<string>,
): Promise<LoggedPush['detail']> {
  const json = JSON.stringify(detail);
  if (Buffer.byteLength(json) <= INLINE_DETAIL_BYTES) return detail;
  const hash = sha256(json).toString('hex');
  if (!stored.has(hash)) await gitBucket(cell).put(detailKey(repository, hash), detail);
  stored.add(hash);
  return { sha256: hash };
}

/** Returns its upload id. It counts once an entry names it. */
export async function storeCheckpoint(
  cell: Cell,
  repository: RepositoryKey,
  state: LogState,
): Promise<string> {
  const id = newUploadId(cell);
  const checkpoint: Checkpoint = { ...state, refs: [...state.refs] };
  await gitBucket(cell).put(uploadsFolder(repository) + id, checkpoint);
  return id;
}

export async function replay(
  cell: Cell,
  repository: RepositoryKey,
  start: LogState,
  entries: Iterable<Entry> | AsyncIterable<Entry>,
): Promise<LogState> {
  let state = start;
  const updatesOf = async (push: LoggedPush) => (await readDetail(cell, repository, push)).updates;
  for await (const entry of entries)
    state = replayed(state, entry, await pMap(pushesIn(entry), updatesOf, FAN_OUT));
  return state;
}

/** From the last checkpoint. It has every entry that was committed before the call, or those up to `to`. */
export async function readState(cell: Cell, repository: RepositoryKey, to?: number): Promise<LogState> {
  const last = await (to === undefined ? readLastEntry(cell, repository) : readEntry(cell, repository, to));
  if (!last) return EMPTY_LOG;
  const start = last.checkpoint
    ? restored(await gitBucket(cell).get(uploadsFolder(repository) + last.checkpoint, Checkpoint))
    : EMPTY_LOG;
  return replay(cell, repository, start, readEntries(cell, repository, { from: start.sequence + 1, to }));
}

export interface CaughtUp {
  state: LogState;
  /** The id of the entry that follows the state that was known. */
  successor?: string;
  /** The table does not have the entry that was known, as after it has been restored from a backup. */
  diverged: boolean;
}

/** As `readState`, but usually with one query, which also reads the last known entry again. */
export async function catchUp(cell: Cell, repository: RepositoryKey, known: LogState): Promise<CaughtUp> {
  const page = await readPage(cell, repository, { from: known.sequence });
  const diverged = known.sequence > 0 && page[0]?.id !== known.id;
  const news = page.filter(({ sequence }) => sequence > known.sequence);
  const state = await (diverged || page.length === PAGE
    ? readState(cell, repository)
    : replay(cell, repository, known, news));
  return { state, successor: news[0]?.id, diverged };
}
