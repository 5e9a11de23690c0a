/**
 * Deletes a removed tenant's data, a round at a time. Writers may be late and the index lags, so the name
 * stays taken until nothing has been found for `removalQuietMs`. That is longer than any function runs:
 * no late deletion can reach a later tenant of the same name, and no late write can either.
 */

import { deletePool, readPools } from '../ci/scheduler/pools.ts';
import type { Cell } from '../platform/cell.ts';
import { ownedKeys } from '../platform/owned.ts';
import { type Key, keyOf } from '../platform/store/item.ts';
import { tenantFolder } from '../platform/store/ownership.ts';
import { deleteTenant, editPurge, readTenant, type Tenant } from '../tenancy/tenants.ts';
import { KINDS, kindNameOf } from './kinds.ts';

/** The most that S3 lists or deletes in one call. */
const LOT = 1000;

/** Works until the sweeper's next call is due. */
export async function purge(cell: Cell, name: string): Promise<void> {
  const { clock, settings } = cell;
  const stopAt = clock.now() + settings.followUpMs;
  do {
    const tenant = await readTenant(cell, name);
    if (!tenant?.purge) return;
    const quiet = clock.now() >= tenant.purge.foundAt + settings.removalQuietMs;
    const deleteLot = await nextLot(cell, tenant);
    if (deleteLot === 'not-yet') return;
    if (!deleteLot) return quiet ? deleteTenant(cell, tenant) : undefined;
    if (!(await editPurge(cell, tenant, { foundAt: clock.now() }))) return;
    await deleteLot();
  } while (clock.now() < stopAt);
}

type DeleteLot = () => Promise<void>;

/** Items go before the blobs that they point to. `not-yet` while all that are found must be spared. */
async function nextLot(cell: Cell, { name, departure }: Tenant): Promise<DeleteLot | 'not-yet' | undefined> {
  const pool = (await readPools(cell)).find(({ tenant }) => tenant === name);
  const partitions = KINDS.flatMap((kind) => {
    if (kind.owner === 'tenant-partition') return `${kind.name}#${name}`;
    return kind.owner === 'pool-partition' && pool ? `${kind.name}#${pool.name}` : [];
  });
  const lots = await Promise.all([
    ownedKeys(cell, name, { limit: LOT }).then(({ keys }) => keys),
    ...partitions.map((pk) => keysIn(cell, pk)),
  ]);
  const found = lots.flat();
  // After a move, the new cell has those items too, and finishes their work.
  const spared = new Set(departure ? [] : await sparedAmong(cell, found));
  const items = found.filter(({ pk }) => !spared.has(pk));
  if (items.length > 0) return () => cell.table.raw.deleteMany(items);
  if (spared.size > 0) return 'not-yet';
  if (pool) return () => deletePool(cell, pool.name);

  for (const bucket of Object.values(cell.buckets)) {
    const { keys } = await bucket.firstKeys(tenantFolder(name), LOT);
    if (keys.length > 0) return () => bucket.deleteMany(keys);
  }
  return undefined;
}

async function sparedAmong(cell: Cell, keys: Key[]): Promise<string[]> {
  const byKind = Map.groupBy(keys, kindNameOf);
  const spared = KINDS.map(({ name, spare }) => spare?.(cell, byKind.get(name) ?? []) ?? []);
  return (await Promise.all(spared)).flat().map(({ pk }) => pk);
}

async function keysIn(cell: Cell, pk: string): Promise<Key[]> {
  const items = await cell.table.raw.partition(pk, LOT);
  return items.map(keyOf);
}
