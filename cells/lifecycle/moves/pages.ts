/**
 * Walks a leaving tenant's items and objects by their declarations. The comparing passes walk all that should have
 * followed, and send only its keys, until the router names those that the new cell lacks.
 */
import { isDeepStrictEqual } from 'node:util';
import { uniqBy } from 'es-toolkit';
import pMap, { pMapSkip } from 'p-map';
import type * as z from 'zod';
import type { Holding, MovePage, OfferedObject, Pass, packParcel } from '../../../protocol/admin/moves.ts';
import { bucketOf, type Cell } from '../../platform/cell.ts';
import { TABLE } from '../../platform/config/topology.ts';
import { ownedEntries } from '../../platform/owned.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Attributes, keyOf, number } from '../../platform/store/item.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf, tenantFolder } from '../../platform/store/ownership.ts';
import { kindNameOf, kindOf, type ListedKind, PREFIXES, prefixOf } from '../kinds.ts';
import { packItem, plainItem, SENT } from './items.ts';
import { offerObject, packObject } from './objects.ts';

export type PageRequest = z.infer<typeof packParcel.input>;

export const PAGE = 100;
/** What a page's items may weigh, well under a request's limit, and what their objects may, beyond the last. */
const PAGE_BYTES = 1024 ** 2;
export const PAGE_OBJECT_BYTES = 256 * 1024 ** 2;

/**
 * The tenant may delete in the new cell what these passes send, long before the move ends. So that is compared as
 * it arrives, and marked, so that no later pass brings it back.
 */
const isEarly = (pass: Pass) => pass === 'git-items' || pass === 'settings' || pass === 'cache';
const compares = (pass: Pass) => pass === 'compare-items' || pass === 'compare-objects';

function hasKind(pass: Pass, { move, transfer }: ListedKind): boolean {
  if (move === 'never' || move.pass === 'attached') return false;
  if (pass === 'cache') return transfer?.isEarly !== undefined;
  // The history takes any setting that the index was late to show, or that an old run has written since.
  return compares(pass) || move.pass === pass || (pass === 'history' && move.pass === 'settings');
}

function hasItem({ pass, move }: PageRequest, item: Attributes): boolean {
  if (pass === 'cache') return kindOf(keyOf(item)).transfer?.isEarly?.(item) ?? false;
  return isEarly(pass) || Number(item[SENT]?.N) !== move;
}

function hasPrefix(pass: Pass, { move }: Prefix): boolean {
  return compares(pass) ? move !== 'never' && move !== 'attached' : move === pass;
}

function sends({ pass, missing = [] }: PageRequest, holding: Holding): boolean {
  return !compares(pass) || missing.some((each) => isDeepStrictEqual(each, holding));
}

export async function packItems(cell: Cell, request: PageRequest): Promise<MovePage> {
  const { pass, publicKey } = request;
  const { items, next } = await itemsOf(cell, request, (kind) => hasKind(pass, kind));
  const parts = await pMap(items, (item) => partFor(cell, item), FAN_OUT);
  const waiting = parts.find((part) => 'waiting' in part);
  if (waiting) return waiting;
  if (isEarly(pass)) await pMap(items, (item) => markSent(cell, item, request.move), FAN_OUT);

  const following = parts.filter((part) => 'item' in part);
  const sent = following.filter(({ item }) => sends(request, keyOf(item)));
  // The table may delete an expired item at any time, in one cell before the other.
  const lasting = following.filter(({ item }) => !(Number(item.expiresAt?.N) * 1000 <= cell.clock.now()));
  return {
    objects: sent.flatMap(({ object }) => object ?? []),
    items: await pMap(
      sent.flatMap(({ items }) => items),
      (item) => packItem(cell, item, publicKey),
      FAN_OUT,
    ),
    holdings: isEarly(pass) || compares(pass) ? lasting.map(({ item }) => keyOf(item)) : [],
    next,
  };
}

type Part = { item: Attributes; items: Attributes[]; object?: OfferedObject } | { waiting: string };

/** Skips an item that stays behind, or whose object is gone. */
export async function partFor(cell: Cell, item: Attributes): Promise<Part | typeof pMapSkip> {
  const { transfer } = kindOf(keyOf(item));
  const shipment = transfer?.pack ? await transfer.pack(cell, item) : { items: [item] };
  if (!shipment || 'waiting' in shipment) return shipment ?? pMapSkip;
  const { items, object } = shipment;
  if (!object) return { item, items };
  const offered = await offerObject(cell, object.prefix.bucket, object.from);
  return offered
    ? { item, items, object: { ...offered, label: { ...offered.label, key: object.to } } }
    : pMapSkip;
}

export function markSent(cell: Cell, item: Attributes, move: number): Promise<unknown> {
  // The mark is not itself a change that has to follow.
  return cell.table.raw.update({ ...kindOf(keyOf(item)), move: 'never' }, keyOf(item), {
    UpdateExpression: `SET ${SENT} = :move`,
    ConditionExpression: 'attribute_exists(pk)',
    ExpressionAttributeValues: { ':move': number(move) },
  });
}

type Wanted = (kind: ListedKind) => boolean;

/**
 * A page holds one kind. Its cursor is that kind and, unless the kind is done, a place in it. A comparison names no
 * kind and reads the whole index, so it also finds what a pass has stepped over.
 */
export async function itemsOf(
  cell: Cell,
  request: PageRequest,
  wanted: Wanted,
): Promise<{ items: Attributes[]; next?: string }> {
  const { tenant, after = '' } = request;
  const [last = '', place] = after.split(' ');
  const kind = place || compares(request.pass) ? last : await nextKind(cell, tenant, last, wanted);
  if (kind === undefined) return { items: [] };
  const entries = await ownedEntries(cell, tenant, { kind: kind || undefined, after: place, limit: PAGE });
  const read = await cell.table.raw.getMany(
    entries.map(({ key }) => key).filter((key) => wanted(kindOf(key))),
  );
  const byKey = new Map(read.map((item) => [JSON.stringify(keyOf(item)), item]));

  const items: Attributes[] = [];
  let filled = 0;
  for (const [n, { key, cursor }] of entries.entries()) {
    const item = byKey.get(JSON.stringify(key));
    if (item && hasItem(request, item)) {
      items.push(item);
      filled += shareOfPage(item);
    }
    if (filled >= 1 || n === PAGE - 1) return { items, next: `${kind} ${cursor}` };
  }
  return { items, next: kind || undefined };
}

/** The first wanted kind after `last` of which the tenant has an item. One that is not declared stops the move. */
async function nextKind(
  cell: Cell,
  tenant: string,
  last: string,
  wanted: Wanted,
): Promise<string | undefined> {
  for (let name = last; ; ) {
    const [first] = await cell.table.raw.query({
      IndexName: TABLE.ownedIndex.name,
      // `$` follows `#`, and comes before all that a kind's name has.
      KeyConditionExpression: 'ownedBy = :tenant AND listedAs > :past',
      ExpressionAttributeValues: { ':tenant': { S: tenant }, ':past': { S: `${name}$` } },
      Limit: 1,
    });
    if (!first) return undefined;
    name = kindNameOf(keyOf(first));
    if (wanted(kindOf(keyOf(first)))) return name;
  }
}

/** Its JSON is quoted once in the body, and once more in Lambda's payload. */
export function shareOfPage(item: Attributes): number {
  const bytes = Buffer.byteLength(JSON.stringify(JSON.stringify(plainItem(item))));
  return bytes / PAGE_BYTES + (kindOf(keyOf(item)).transfer?.objectBytes?.(item) ?? 0) / PAGE_OBJECT_BYTES;
}

/**
 * A page is of one bucket. Its cursor is that bucket and a key in it. The tenant's whole folder is listed, so that
 * an object under no declared prefix stops the move.
 */
export async function packObjects(cell: Cell, request: PageRequest): Promise<MovePage> {
  const { tenant, pass, after = '', publicKey } = request;
  const buckets = Object.values(PREFIXES)
    .filter((prefixes) => compares(pass) || prefixes.some((prefix) => hasPrefix(pass, prefix)))
    .map(([{ bucket }]) => bucket)
    .filter((bucket) => bucket in cell.buckets);
  const begun = buckets.find((bucket) => after.startsWith(`${bucket} `));
  const bucket = begun ?? buckets[0];
  if (!bucket) return {};
  const place = after.slice(begun ? begun.length + 1 : Infinity) || undefined;
  const { keys, more } = await bucketOf(cell, bucket).firstKeys(tenantFolder(tenant), PAGE, place);
  const listed = keys.map((key) => ({ key, prefix: prefixOf(tenant, bucket, key) }));
  const following = listed.filter(({ prefix }) => hasPrefix(pass, prefix));
  const packed = await pMap(
    following.filter(({ key }) => sends(request, { bucket, key })),
    async ({ prefix, key }) =>
      (await packObject(cell, prefix, key, publicKey)) ??
      // It may have been replaced since it was listed.
      (prefix.successor && (await packObject(cell, prefix, prefix.successor(key), publicKey))) ??
      pMapSkip,
    FAN_OUT,
  );
  const objects = uniqBy(packed, ({ label }) => label.key);
  const page = { objects, holdings: compares(pass) ? following.map(({ key }) => ({ bucket, key })) : [] };
  const fitting = compares(pass) ? objects : withinPage(objects);
  if (fitting.length < objects.length)
    return { objects: fitting, next: `${bucket} ${fitting.at(-1)?.label.key}` };

  const [last, nextBucket] = [listed.at(-1), buckets[buckets.indexOf(bucket) + 1]];
  if (!more || !last) return { ...page, next: nextBucket && `${nextBucket} ` };
  // `0` follows `/`, so the next page starts past the whole of a prefix that this pass has no use for.
  const past = hasPrefix(pass, last.prefix) ? last.key : pathOf(last.prefix, tenant).replace(/\/$/, '0');
  return { ...page, next: `${bucket} ${past}` };
}

/** So that a step ends within its function's time, however large a repository's packs are. */
function withinPage(objects: OfferedObject[]): OfferedObject[] {
  let bytes = 0;
  return objects.filter(({ label }) => {
    const fits = bytes < PAGE_OBJECT_BYTES;
    bytes += label.bytes;
    return fits;
  });
}
