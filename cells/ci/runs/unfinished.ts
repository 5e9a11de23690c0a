/**
 * The limit on a tenant's runs that have not ended. To count them all would add two writes to every run, so only a
 * sample is counted: a sampled run has an item until it ends, which stands for `sampleWeight` runs. Whoever adds an item
 * that reaches the limit flags the tenant, and nobody else counts unless it is flagged.
 */

import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import { cached } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { shardOf } from '../../platform/runtime/ids.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { editTenant, getTenant } from '../../tenancy/tenants.ts';
import type { Run } from './run.ts';
import { Tree } from './tree.ts';

/** A tenant at its limit has about this many items, which puts the count within a tenth. A lower limit is exact. */
const SAMPLES = 1000;

const Sample = z.object({ weight: z.int(), at: Instant });
export const SAMPLE = {
  name: 'unfinished',
  owner: 'tenant-partition',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Sample,
  expiresAt: ({ at }) => at + RETENTION_MS,
} satisfies Kind<z.infer<typeof Sample>>;
const PREFIX = 'run#';

function sampleKey(tenant: string, run: string): Key {
  return { pk: `${SAMPLE.name}#${tenant}`, sk: PREFIX + run };
}

/** Nothing for a run that is not in the sample. */
export function sampleWeightOf({ settings }: Pick<Cell, 'settings'>, run: Run): number | undefined {
  // Or strangers' pull requests, which wait for a maintainer, could stop all of a tenant's runs.
  if (new Tree(run).root.state === 'approval') return undefined;
  const weight = Math.ceil(settings.tenantUnfinishedRuns / SAMPLES);
  // With the time, since a sender can choose the id.
  return shardOf(`${run.id} ${run.createdAt}`, weight) === 0 ? weight : undefined;
}

/** The run's orchestrator must be woken afterwards: it takes back a repeat for a run that has ended. */
export async function countRun(cell: Cell, { tenant, id, sampleWeight: weight }: Run): Promise<void> {
  if (!weight) return;
  await cell.table.put(SAMPLE, sampleKey(tenant, id), { weight, at: cell.clock.now() });
  if (await isAtLimit(cell, tenant)) await setFlag(cell, tenant, true);
}

export async function uncountIfEnded(cell: Cell, { tenant, id, sampleWeight, endedAt }: Run): Promise<void> {
  if (sampleWeight && endedAt !== undefined) await cell.table.raw.delete(sampleKey(tenant, id));
}

async function isAtLimit(cell: Cell, tenant: string): Promise<boolean> {
  const samples = await cell.table.list(SAMPLE, sampleKey(tenant, '').pk, PREFIX);
  return sum(samples, ({ weight }) => weight) >= cell.settings.tenantUnfinishedRuns;
}

async function setFlag(cell: Cell, name: string, atRunLimit: true | undefined): Promise<void> {
  await editTenant(cell, name, (tenant) =>
    tenant.atRunLimit === atRunLimit ? tenant : { ...tenant, atRunLimit },
  );
}

const isStillAtLimit = cached(async (cell, tenant: string) => {
  const atLimit = await isAtLimit(cell, tenant);
  if (!atLimit) await setFlag(cell, tenant, undefined);
  return atLimit;
});

/** Why the tenant may start no further run now, if it may not. */
export async function whyNoMoreRuns(cell: Cell, tenant: string): Promise<string | undefined> {
  const { atRunLimit, departure } = await getTenant(cell, tenant);
  // A move waits for the events that this cell has accepted, and the runs that it takes along never end here.
  if (!atRunLimit || departure || !(await isStillAtLimit(cell, tenant))) return undefined;
  return `tenant "${tenant}" is at its limit of ${cell.settings.tenantUnfinishedRuns} runs that wait or are under way`;
}

/** `isRepeat` spares a request that has been accepted before, whose answer may have been lost. */
export async function requireRoomForRun(
  cell: Cell,
  tenant: string,
  isRepeat: () => Promise<unknown>,
): Promise<void> {
  const why = await whyNoMoreRuns(cell, tenant);
  if (why && !(await isRepeat())) throw new ApiError('too-large', `${why}. Cancel some, or let them end`);
}
