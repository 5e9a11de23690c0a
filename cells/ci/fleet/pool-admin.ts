/** What an admin, or the deployment's config, does to pools. */
import { isDeepStrictEqual } from 'node:util';
import { MACHINE_ID_LENGTH } from '../../../protocol/ci/machines.ts';
import {
  type ContainerLimits,
  haveSameSettings,
  type PoolChange,
  PoolOrder,
} from '../../../protocol/ci/pools.ts';
import { ApiError, notReplaced } from '../../../protocol/core/errors.ts';
import type { TokenOwner } from '../../../protocol/core/tokens.ts';
import type { AnyAdmin } from '../../identity/callers.ts';
import { revoke, tokensOf } from '../../identity/tokens.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { deletePool, readPools, tidy } from '../scheduler/pools.ts';
import type { Pool } from '../scheduler/routing.ts';
import { createMachine } from './machines.ts';
import { editPool } from './pool-setup.ts';

/** How long a machine that somebody brings has to present its token. Less than a removed tenant's name stays taken. */
const JOIN_MS = 15 * 60_000;

export async function orderPool(
  cell: Cell,
  { replace = true, ...order }: PoolOrder & { replace?: boolean },
): Promise<void> {
  await editPool(cell, order.name, (pool) => {
    refuseDeclared(pool);
    refuseLackingProviders(cell, order);
    if (pool && !replace && !haveSameSettings(pool, order)) throw notReplaced(`pool "${order.name}"`);
    return order;
  });
}

export function changePool(cell: Cell, { name, ...change }: PoolChange): Promise<Pool> {
  const { containerChanges, ...replaced } = change;
  return editPool(cell, name, (pool) => {
    if (!pool) throw new ApiError('not-found', `there is no pool "${name}"`);
    // Draining is for emergencies too, which cannot wait for a deployment.
    if (Object.keys(change).some((setting) => setting !== 'draining')) refuseDeclared(pool);
    const { declared, ...settings } = { ...pool, ...replaced };
    if (containerChanges) settings.containers = withChanges(settings.containers, containerChanges);
    const order = PoolOrder.safeParse(settings);
    if (!order.success)
      throw new ApiError('invalid', order.error.issues.map(({ message }) => message).join('; '));
    if (change.providers) refuseLackingProviders(cell, order.data);
    return { ...order.data, declared };
  });
}

function withChanges(limits: ContainerLimits | undefined, changes: ContainerLimits): ContainerLimits {
  return { ...limits, ...changes, ...(changes.io && { io: { ...limits?.io, ...changes.io } }) };
}

export async function removePool(cell: Cell, name: string): Promise<boolean> {
  const pool = await find(cell, name);
  refuseDeclared(pool);
  if (pool) await remove(cell, pool);
  return pool !== undefined;
}

/** Makes the cell's declared pools those of the config. One that fails, such as for want of its tenant, holds up no other. */
export async function declarePools(cell: Cell, orders: PoolOrder[]): Promise<void> {
  const known = new Map((await readPools(cell)).map((pool) => [pool.name, pool]));
  for (const order of orders) {
    const declared = (before: Pool | undefined) =>
      tidy({ ...order, declared: true, draining: order.draining || before?.draining === true });
    const before = known.get(order.name);
    if (isDeepStrictEqual(declared(before), before)) continue;
    await editPool(cell, order.name, declared).catch((error: unknown) =>
      cell.log.error('pool not declared', { pool: order.name, error }),
    );
  }
  for (const pool of known.values()) {
    if (pool.declared && !orders.some(({ name }) => name === pool.name)) await remove(cell, pool);
  }
}

/** A tenant's admin brings machines only to that tenant's own pools. */
export async function createMachineToken(
  cell: Cell,
  caller: AnyAdmin,
  name: string,
): Promise<{ token: string; id: string; expiresAt: number }> {
  const pool = await find(cell, name);
  if (!pool || (caller.tenant !== undefined && pool.tenant !== caller.tenant)) {
    const whose = caller.tenant === undefined ? 'there is' : `tenant "${caller.tenant}" has`;
    throw new ApiError('not-found', `${whose} no pool "${name}"`);
  }
  const [id, expiresAt] = [randomId(cell.random, MACHINE_ID_LENGTH), cell.clock.now() + JOIN_MS];
  const token = await createMachine(cell, { pool: name, id, broughtBy: pool.tenant, dueAt: expiresAt });
  return { token, id, expiresAt };
}

/** Not `readPool`, which also knows a pool by the name of its queue of retries. */
async function find(cell: Cell, name: string): Promise<Pool | undefined> {
  return (await readPools(cell)).find((pool) => pool.name === name);
}

/** The tokens go first, or they would be good for a later pool of that name. Its autoscaler sees to the machines. */
async function remove(cell: Cell, { name, tenant }: Pool): Promise<void> {
  const owners: TokenOwner[] = [{ pool: name }, ...(tenant ? [{ tenant }] : [])];
  for (const owner of owners) {
    for (const { view } of await tokensOf(cell, owner)) {
      if ('pool' in view.grant && view.grant.pool === name) await revoke(cell, owner, view.id);
    }
  }
  await deletePool(cell, name);
}

function refuseDeclared(pool: Pool | undefined): void {
  if (!pool?.declared) return;
  throw new ApiError(
    'conflict',
    `pool "${pool.name}" comes from the deployment's config: change it there, and deploy`,
  );
}

export function refuseLackingProviders(cell: Cell, { providers }: Pick<Pool, 'providers'>): void {
  const own = Object.keys({ ...cell.config.providers, ...cell.providers });
  const lacking = providers.find(({ provider }) => !own.includes(provider));
  if (!lacking) return;
  const has = own.length > 0 ? `It has ${own.join(' and ')}` : "The deployment's config gives it none";
  throw new ApiError('invalid', `cell ${cell.config.name} has no provider "${lacking.provider}". ${has}`);
}
