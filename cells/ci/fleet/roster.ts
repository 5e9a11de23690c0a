/**
 * What the autoscaler reads in place of a pool's machines. Those that were ordered together are a cohort, and a
 * machine's id is its cohort's and its place in it.
 *
 * - `spare` has the cohorts with a machine that is booting or idle. Its sets only grow, so late marks do no harm.
 * - `alive` has the places of every cohort that have not been terminated. It holds the pool to its maximum.
 * - `spent` has the machines that wait to be terminated.
 */

import pMap from 'p-map';
import * as z from 'zod';
import { MACHINE_ID_LENGTH, type MachineName } from '../../../protocol/ci/machines.ts';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import { FORMAT } from '../../platform/store/format.ts';
import {
  type Attributes,
  decode,
  encode,
  type Key,
  keyAttributes,
  number,
} from '../../platform/store/item.ts';
import type { Kind, PlainKind } from '../../platform/store/kind.ts';
import { Launch } from './machine.ts';

/** Keeps an item under the kilobyte that one write unit buys. */
export const COHORT_SIZE = 100;
const PLACE_DIGITS = 2;
const SPENT_AT_ONCE = 1000;

/** It is listed as `FLEET`, whose name it shares. */
export const ROSTER = {
  name: 'fleet',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
} satisfies PlainKind;

export const Cohort = z.object({
  id: z.string(),
  size: z.int(),
  at: Instant,
  /** Names the provision that it was ordered under. */
  source: z.string(),
  retry: z.boolean(),
});
export type Cohort = z.infer<typeof Cohort>;
const COHORT: Kind<Cohort> = { ...ROSTER, schema: Cohort };

export interface OpenCohort extends Cohort {
  /** Machines' ids. */
  booting: string[];
  idle: string[];
  /** How many have asked for work, and how long their boots took in all. */
  booted: number;
  bootMs: number;
  stillborn: number;
}

const Spent = Launch.pick({ provider: true, ref: true }).partial().extend({ id: z.string() });
type Spent = z.infer<typeof Spent>;
const SPENT: Kind<Spent> = { ...ROSTER, schema: Spent };

type List = 'spare' | 'alive' | 'spent';

const keyIn = (pool: string, list: List, sk: string): Key => ({ pk: `${ROSTER.name}#${pool}#${list}`, sk });
const cohortOf = (id: string) => id.slice(0, -PLACE_DIGITS);
const placeOf = (id: string) => id.slice(-PLACE_DIGITS);

export function newCohortId(cell: Cell): string {
  return randomId(cell.random, MACHINE_ID_LENGTH - PLACE_DIGITS);
}

export function membersOf({ id, size }: Cohort): string[] {
  return Array.from({ length: size }, (_, place) => id + String(place).padStart(PLACE_DIGITS, '0'));
}

export async function enrol(cell: Cell, pool: string, cohort: Cohort): Promise<void> {
  const places = { SS: membersOf(cohort).map(placeOf) };
  await cell.table.raw.create(ROSTER, {
    ...keyAttributes(keyIn(pool, 'alive', cohort.id)),
    format: number(FORMAT),
    places,
  });
  await cell.table.raw.create(ROSTER, encode(COHORT, keyIn(pool, 'spare', cohort.id), cohort, cohort.id));
}

export async function markBooted(cell: Cell, { pool, id }: MachineName, bootMs: number): Promise<void> {
  await cell.table.raw.update(ROSTER, keyIn(pool, 'spare', cohortOf(id)), {
    UpdateExpression: 'ADD booted :places, bootMs :bootMs',
    ConditionExpression: 'attribute_exists(pk) AND NOT contains(booted, :place)',
    ExpressionAttributeValues: {
      ':places': { SS: [placeOf(id)] },
      ':place': { S: placeOf(id) },
      ':bootMs': number(bootMs),
    },
  });
}

/** It has a job, or will never have one. */
export async function markTaken(cell: Cell, { pool, id }: MachineName, stillborn = false): Promise<void> {
  await cell.table.raw.update(ROSTER, keyIn(pool, 'spare', cohortOf(id)), {
    UpdateExpression: `ADD taken :places${stillborn ? ', stillborn :places' : ''}`,
    ConditionExpression: 'attribute_exists(pk)',
    ExpressionAttributeValues: { ':places': { SS: [placeOf(id)] } },
  });
}

export function markSpent(cell: Cell, pool: string, spent: Spent): Promise<void> {
  return cell.table.put(SPENT, keyIn(pool, 'spent', spent.id), spent);
}

/** The oldest first. */
export async function readSpare(cell: Cell, pool: string): Promise<OpenCohort[]> {
  const cohorts = (await itemsIn(cell, pool, 'spare')).map((item): OpenCohort => {
    const cohort = decode(COHORT, item).value;
    const [booted, taken] = [new Set(item.booted?.SS), new Set(item.taken?.SS)];
    const spare = membersOf(cohort).filter((id) => !taken.has(placeOf(id)));
    return {
      ...cohort,
      booting: spare.filter((id) => !booted.has(placeOf(id))),
      idle: spare.filter((id) => booted.has(placeOf(id))),
      booted: booted.size,
      bootMs: Number(item.bootMs?.N ?? 0),
      stillborn: item.stillborn?.SS?.length ?? 0,
    };
  });
  return cohorts.sort((a, b) => a.at - b.at);
}

export function isUsedUp({ booting, idle }: OpenCohort): boolean {
  return booting.length + idle.length === 0;
}

export function closeCohorts(cell: Cell, pool: string, cohorts: Cohort[]): Promise<void> {
  return cell.table.raw.deleteMany(cohorts.map(({ id }) => keyIn(pool, 'spare', id)));
}

/** Machines' ids, by their cohort's. */
export async function readAlive(cell: Cell, pool: string): Promise<Map<string, string[]>> {
  return new Map(
    (await itemsIn(cell, pool, 'alive')).map(({ sk, places }) => [
      sk?.S ?? '',
      (places?.SS ?? []).map((place) => sk?.S + place),
    ]),
  );
}

export function readSpent(cell: Cell, pool: string): Promise<Spent[]> {
  return itemsIn(cell, pool, 'spent', SPENT_AT_ONCE).then((items) =>
    items.map((item) => decode(SPENT, item).value),
  );
}

/** They have been terminated. */
export async function strikeOff(cell: Cell, pool: string, ids: string[]): Promise<void> {
  await pMap(
    Map.groupBy(ids, cohortOf),
    async ([cohort, members]) => {
      const key = keyIn(pool, 'alive', cohort);
      const left = await cell.table.raw.update(ROSTER, key, {
        UpdateExpression: 'DELETE places :places',
        ConditionExpression: 'attribute_exists(pk)',
        ExpressionAttributeValues: { ':places': { SS: members.map(placeOf) } },
        ReturnValues: 'ALL_NEW',
      });
      if (left && !left.places) await cell.table.raw.delete(key);
    },
    FAN_OUT,
  );
  await cell.table.raw.deleteMany(ids.map((id) => keyIn(pool, 'spent', id)));
}

function itemsIn(cell: Cell, pool: string, list: List, limit?: number): Promise<Attributes[]> {
  return cell.table.raw.partition(keyIn(pool, list, '').pk, limit);
}
