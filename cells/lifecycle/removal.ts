/**
 * Deletes a removed tenant's data, a round at a time. Writers may be late and the index lags, so the name
 * stays taken until nothing has been found for `removalQuietMs`. That is longer than any function runs:
 * no late deletion can reach a later tenant of the same name, and no late write can either.
 */

import { spareValidTokens } from '../ci/github-token/store.ts';
import { deletePool, readPools } from '../ci/scheduler/pools.ts';
import { tokensPartition } from '../identity/tokens.ts';
import type { Cell } from '../platform/cell.ts';
import { ownedKeys } from '../platform/owned.ts';
import { type Key, keyOf } from '../platform/store/item.ts';
import { PASSING_KINDS, tenantFolder } from '../platform/store/ownership.ts';
import { deleteTenant, editPurge, readTenant, type Tenant } from '../tenancy/tenants.ts';

/** The most that S3 lists or deletes in one call. */
const LOT = 1000;

/** Called by the sweeper. It hands the removal to the storage worker, and leaves that time to finish before it asks again. */
export async function sweepTenant(cell: Cell, name: string): Promise<void> {
  const [tenant, now] = [await readTenant(cell, name), cell.clock.now()];
  if (!tenant?.purge || tenant.purge.dueAt > now) return;
  await editPurge(cell, tenant, { dueAt: now + cell.settings.followUpMs });
  await cell.queues.send('archives', [{ message: { kind: 'tenant', tenant: name, id: name }, group: name }]);
}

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

/** Items go before the blobs that they point to. `not-yet` while all that are found hold tokens to revoke. */
async function nextLot(cell: Cell, { name, departure }: Tenant): Promise<DeleteLot | 'not-yet' | undefined> {
  const pool = (await readPools(cell)).find(({ tenant }) => tenant === name);
  const partitions = [
    ...PASSING_KINDS.map((kind) => `${kind}#${name}`),
    ...(pool ? [tokensPartition({ pool: pool.name })] : []),
  ];
  const lots = await Promise.all([
    ownedKeys(cell, name, { limit: LOT }).then(({ keys }) => keys),
    ...partitions.map((pk) => keysIn(cell, pk)),
  ]);
  const found = lots.flat();
  // After a move, the new cell has those tokens too, and revokes them.
  const spared = new Set(departure ? [] : (await spareValidTokens(cell, found)).map(({ pk }) => pk));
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

async function keysIn(cell: Cell, pk: string): Promise<Key[]> {
  const items = await cell.table.raw.partition(pk, LOT);
  return items.map(keyOf);
}
