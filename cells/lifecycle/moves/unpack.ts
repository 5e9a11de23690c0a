/** The new cell's side of each pass. */
import pMap from 'p-map';
import type { MoveName, ObjectLabel, PackedItem, Uploaded } from '../../../protocol/admin/moves.ts';
import { takeRoom } from '../../ci/archives/artifact-quota.ts';
import { MANIFEST } from '../../ci/archives/manifest.ts';
import { unlessRemoved } from '../../ci/cache/removals.ts';
import { adoptGroup } from '../../ci/groups/store.ts';
import type { Cell } from '../../platform/cell.ts';
import { raise } from '../../platform/counter.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Attributes, decode, keyOf } from '../../platform/store/item.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { arriving } from '../../tenancy/whereabouts.ts';
import { resumeDeliveries } from '../../webhooks/log.ts';
import { kindOf, unpackItem } from './items.ts';
import { beginObject, finishObject, type Upload } from './objects.ts';
import { rewrapFor } from './transit.ts';

export async function beginObjects(cell: Cell, name: MoveName, labels: ObjectLabel[]): Promise<Upload[]> {
  arriving(await readTenant(cell, name.tenant), name);
  return pMap(labels, (label) => beginObject(cell, name.tenant, label), FAN_OUT);
}

export async function unpackPage(
  cell: Cell,
  name: MoveName,
  uploaded: Uploaded[],
  packed: PackedItem[],
): Promise<void> {
  const { tenant } = name;
  const rewrap = rewrapFor(cell, tenant, arriving(await readTenant(cell, tenant), name).arrival);
  await pMap(uploaded, (object) => finishObject(cell, tenant, object, rewrap), FAN_OUT);
  const items = await pMap(packed, (item) => unpackItem(tenant, item, rewrap), FAN_OUT);
  const storeAll = (lot: Attributes[]) => pMap(lot, (item) => store(cell, item), FAN_OUT);
  // Kinds in the order that they came in, since a later one may point to an earlier.
  for (const [kind, lot] of Map.groupBy(items, kindOf))
    await (kind === 'cache' ? unlessRemoved(cell, name, lot, storeAll) : storeAll(lot));
  await resumeDeliveries(
    cell,
    items.filter((item) => kindOf(item) === 'delivery'),
  );
}

async function store(cell: Cell, item: Attributes): Promise<void> {
  switch (kindOf(item)) {
    case 'runs':
      return raise(cell, keyOf(item), Number(item.tally?.N));
    case 'manifest':
      if (await cell.table.raw.put(item, { ConditionExpression: 'attribute_not_exists(pk)' }))
        await takeRoom(cell, decode(MANIFEST, item).value);
      return;
    case 'event':
      // Only the cell that started an event has a receipt that says so. One here can only say that it waits.
      await cell.table.raw.put(item);
      return;
    case 'group':
      return adoptGroup(cell, item);
    default:
      // What this cell has under the key is newer, or is this very item.
      await cell.table.raw.put(item, { ConditionExpression: 'attribute_not_exists(pk)' });
  }
}
