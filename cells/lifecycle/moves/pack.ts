/** The old cell's side of each pass: one page at a time, or what that page waits for. */
import pMap from 'p-map';
import * as z from 'zod';
import type { MoveName, MovePage, OfferedObject, Pass } from '../../../protocol/admin/moves.ts';
import { MANIFEST } from '../../ci/archives/manifest.ts';
import { isSuspended } from '../../ci/runs/run.ts';
import { resumedItem } from '../../ci/runs/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { ownedEntries } from '../../platform/owned.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Attributes, decode, keyOf, number } from '../../platform/store/item.ts';
import { tenantFolder } from '../../platform/store/ownership.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { leaving, noteQuiet, notThisMove } from '../../tenancy/whereabouts.ts';
import { packArchive } from './archives.ts';
import { settledEvents } from './events.ts';
import { kindOf, packItem, plainItem, SENT } from './items.ts';
import { nextKind, type Timing, timingOf } from './kinds.ts';
import { ARRIVING, offerObject } from './objects.ts';
import { boxKey } from './transit.ts';
import { firstBusy, openRunsAmong, suspend } from './waiting-runs.ts';

const PAGE = 100;
/** What a page's items may weigh, well under a request's limit, and what its archives may, beyond the last. */
const PAGE_BYTES = 1024 ** 2;
const PAGE_ARCHIVE_BYTES = 256 * 1024 ** 2;

interface Request extends MoveName {
  pass: Pass;
  after?: string;
  publicKey: string;
}

export async function packPage(cell: Cell, request: Request): Promise<MovePage> {
  const {
    phase,
    since,
    quietAt = since,
  } = leaving(await readTenant(cell, request.tenant), request).departure;
  if (phase !== (request.pass === 'settings' ? 'frozen' : 'left')) throw notThisMove(request);
  const { cacheMs, indexLagMs, settleMs } = cell.settings;
  const now = cell.clock.now();
  if ((request.pass === 'numbers' || request.pass === 'archives') && now < quietAt + indexLagMs) {
    return { waiting: 'the index may not show the last runs and jobs yet' };
  }

  switch (request.pass) {
    case 'settings':
      // Briefly, since they are read-only meanwhile. One that the index shows later follows with the history.
      if (now < since + cacheMs) return { waiting: 'the index may not show the last settings yet' };
      return packItems(cell, request, ['setting']);
    case 'cache':
    case 'archives':
      return packArchives(cell, request);
    case 'events':
      if (now < since + settleMs)
        return { waiting: 'a function of the old cell may not have heard of the move yet' };
      return packEvents(cell, request);
    case 'snapshots':
      return packObjects(cell, request, 'runs', 'snapshots/');
    case 'numbers':
      return packItems(cell, request, ['numbers']);
    case 'drain':
    case 'shelve':
      return quieten(cell, request);
    case 'logs':
      return packObjects(cell, request, 'logs', '');
    case 'blobs':
      return packObjects(cell, request, 'runs', '');
    case 'history':
      // With any setting that the index was late to show, or that an old run has written since.
      return packItems(cell, request, ['history', 'setting']);
    case 'runs':
      return packRuns(cell, request);
    case 'groups': {
      const { items, next } = await pageOf(cell, request, ['group']);
      // A group is due for as long as it has a member.
      return { items: items.filter(({ dueAt }) => dueAt).map(plainItem), next };
    }
  }
}

/** In two passes, so that no run is suspended, and closed to its reviewers, while others still have hours to go. */
async function quieten(cell: Cell, request: Request): Promise<MovePage> {
  const { items, next } = await pageOf(cell, request, ['run']);
  const isLast = request.pass === 'shelve';
  const busy = await (isLast ? suspend : firstBusy)(cell, await openRunsAmong(cell, items));
  if (busy) return { waiting: `run ${busy.id} has not ended` };
  if (isLast && next === undefined) await noteQuiet(cell, request, { drained: true });
  return { next };
}

async function packRuns(cell: Cell, request: Request): Promise<MovePage> {
  const { items, next } = await pageOf(cell, request, ['run']);
  const suspended = (await openRunsAmong(cell, items)).filter(isSuspended);
  const carried = new Map(
    suspended.map((run) => resumedItem(cell, run)).map((item) => [keyOf(item).pk, item]),
  );
  const others = items.filter((item) => !carried.has(keyOf(item).pk));
  return waitingFor(others) ?? { items: [...others, ...carried.values()].map(plainItem), next };
}

interface Page {
  items: Attributes[];
  next?: string;
}

/** A page holds one kind. Its cursor is that kind and, unless the kind is done, a place in it. */
async function pageOf(
  cell: Cell,
  { tenant, after = '' }: Request,
  timings: Timing[],
  share: (item: Attributes) => number = (item) => weightOf(item) / PAGE_BYTES,
): Promise<Page> {
  const [last = '', place] = after.split(' ');
  const kind = place ? last : await nextKind(cell, tenant, last, timings);
  if (kind === undefined) return { items: [] };
  const entries = await ownedEntries(cell, tenant, { kind, after: place, limit: PAGE });
  const read = await cell.table.raw.getMany(entries.map(({ key }) => key));
  const byKey = new Map(read.map((item) => [JSON.stringify(keyOf(item)), item]));

  const items: Attributes[] = [];
  let filled = 0;
  for (const [n, { key, cursor }] of entries.entries()) {
    const item = byKey.get(JSON.stringify(key));
    if (item) {
      items.push(item);
      filled += share(item);
    }
    if (filled >= 1 || n === PAGE - 1) return { items, next: `${kind} ${cursor}` };
  }
  return { items, next: kind };
}

/** Its JSON is quoted once in the body, and once more in Lambda's payload. */
function weightOf(item: Attributes): number {
  return Buffer.byteLength(JSON.stringify(JSON.stringify(plainItem(item))));
}

/** A run or a job is in the due index until it has ended and all that follows from its end is done. */
function waitingFor(items: Attributes[]): MovePage | undefined {
  const open = items.find((item) => item.dueAt && ['run', 'job'].includes(kindOf(item)));
  return open && { waiting: `${kindOf(open)} ${keyOf(open).pk.split('#')[2]} has not ended` };
}

async function packItems(cell: Cell, request: Request, timings: Timing[]): Promise<MovePage> {
  const page = await pageOf(cell, request, timings);
  const isFirst = request.pass === 'settings';
  // What the tenant has deleted in the new cell must not come back.
  const items = page.items.filter(
    (item) => isFirst || timingOf(kindOf(item)) !== 'setting' || !wasSent(item, request),
  );
  if (isFirst) await markSent(cell, items, request);
  return (
    waitingFor(items) ?? {
      items: await pMap(items, (item) => packItem(cell, item, request.publicKey), FAN_OUT),
      next: page.next,
    }
  );
}

function wasSent(item: Attributes, { move }: MoveName): boolean {
  return Number(item[SENT]?.N) === move;
}

async function markSent(cell: Cell, items: Attributes[], { move }: MoveName): Promise<void> {
  const mark = {
    UpdateExpression: `SET ${SENT} = :move`,
    ConditionExpression: 'attribute_exists(pk)',
    ExpressionAttributeValues: { ':move': number(move) },
  };
  await pMap(items, (item) => cell.table.raw.update(keyOf(item), mark), FAN_OUT);
}

/** The cache goes early, so that new runs soon find it warm. Artifacts, and what old runs save meanwhile, go late. */
async function packArchives(cell: Cell, request: Request): Promise<MovePage> {
  const isEarly = request.pass === 'cache';
  const manifestIn = (item: Attributes) => decode(MANIFEST, item).value;
  const isDue = (item: Attributes) =>
    isEarly
      ? manifestIn(item).target.kind === 'cache' && manifestIn(item).state === 'kept'
      : !wasSent(item, request);
  const page = await pageOf(cell, request, ['archive'], (item) =>
    isDue(item) ? manifestIn(item).bytes / PAGE_ARCHIVE_BYTES : 0,
  );
  const due = page.items.filter(isDue);
  const manifests = due.map(manifestIn);
  const open = manifests.find(({ state }) => state === 'uploading');
  if (open) return { waiting: `an upload of job ${open.job} has yet to be kept or dropped` };

  const packed = (await pMap(manifests, (manifest) => packArchive(cell, manifest), FAN_OUT)).filter(
    (each) => each !== undefined,
  );
  if (isEarly) await markSent(cell, due, request);
  return {
    objects: packed.map(({ object }) => object),
    items: packed.flatMap(({ items }) => items.map(plainItem)),
    next: page.next,
  };
}

async function packEvents(cell: Cell, request: Request): Promise<MovePage> {
  const { tenant, after } = request;
  const prefix = `${tenantFolder(tenant)}events/`;
  const { keys, more } = await cell.buckets.runs.firstKeys(prefix, PAGE, after);
  const { receipts, open } = await settledEvents(
    cell,
    tenant,
    keys.map((key) => key.slice(prefix.length)),
  );
  if (open) return { waiting: `event ${open} has not started its runs` };
  if (!more) await noteQuiet(cell, request);
  return { items: receipts.map(plainItem), next: more ? keys.at(-1) : undefined };
}

/** An event's receipt stands for it, snapshots have a pass of their own, and an earlier move's landings are spent. */
const NOT_BLOBS = ['events/', 'snapshots/', ARRIVING];

async function packObjects(
  cell: Cell,
  request: Request,
  bucket: 'runs' | 'logs',
  folder: string,
): Promise<MovePage> {
  const prefix = tenantFolder(request.tenant);
  const { keys, more } = await cell.buckets[bucket].firstKeys(prefix + folder, PAGE, request.after);
  const skippedIn = (key = '') =>
    request.pass === 'blobs' ? NOT_BLOBS.find((other) => key.startsWith(prefix + other)) : undefined;
  const offer = async (key: string) => {
    const object = await offerObject(cell, bucket, key);
    return object && key.endsWith('/definition') ? withSecrets(cell, object, request.publicKey) : object;
  };
  const objects = await pMap(
    keys.filter((key) => !skippedIn(key)),
    offer,
    FAN_OUT,
  );
  const skipping = skippedIn(keys.at(-1));
  // `0` follows `/`, so the next page starts past that whole folder.
  const next = skipping ? `${prefix}${skipping.slice(0, -1)}0` : keys.at(-1);
  return { objects: objects.filter((object) => object !== undefined), next: more ? next : undefined };
}

/** Those that came with the event, which a re-run needs. */
async function withSecrets(cell: Cell, object: OfferedObject, publicKey: string): Promise<OfferedObject> {
  const definition = await cell.buckets.runs.find(object.label.key, z.object({ secrets: Sealed.optional() }));
  const boxed = definition?.secrets && (await boxKey(cell, definition.secrets, publicKey));
  return { ...object, label: { ...object.label, boxed } };
}
