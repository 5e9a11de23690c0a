/** Stores machines. A machine's item is the truth, and its pool's roster follows it. */

import * as z from 'zod';
import { type MachineName, spellMachineToken } from '../../../protocol/ci/machines.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { HOUR_MS } from '../../../protocol/core/time.ts';
import { SECRET_LENGTH } from '../../../protocol/core/tokens.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId, sha256 } from '../../platform/runtime/ids.ts';
import { type Key, type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { ABSENT } from '../../platform/store/table.ts';
import type { Moment } from '../jobs/lifecycle.ts';
import { momentOf } from '../jobs/store.ts';
import { Machine, type RetiredMachine } from './machine.ts';
import { markSpent, markTaken } from './roster.ts';

/** In place of a machine that has been terminated. Deleted, it could be made afresh by a write that lands late. */
const Gone = z.object({ state: z.literal('gone'), at: Instant });
type Item = Machine | z.infer<typeof Gone>;

const GONE_MS = HOUR_MS;

export const MACHINE = {
  name: 'machine',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  schema: z.union([Machine, Gone]),
  dueAt: (item) => (item.state === 'gone' ? undefined : item.dueAt),
  expiresAt: (item) => (item.state === 'gone' ? item.at + GONE_MS : undefined),
} satisfies Kind<Item>;

function machineKey({ pool, id }: MachineName): Key {
  return soleKey(MACHINE.name, pool, id);
}

/** Returns its token, of which the table keeps only the hash. */
export async function createMachine(
  cell: Cell,
  details: Pick<Machine, 'pool' | 'id' | 'launch' | 'broughtBy' | 'dueAt'>,
): Promise<string> {
  const token = spellMachineToken(details, randomId(cell.random, SECRET_LENGTH));
  const machine: Machine = { state: 'booting', ...details, sha256: sha256(token).toString('hex') };
  await cell.table.change(MACHINE, machineKey(details), (item) => item ?? machine, ABSENT);
  return token;
}

export async function readMachine(cell: Cell, name: MachineName): Promise<Stored<Machine> | undefined> {
  const stored = await cell.table.read(MACHINE, machineKey(name));
  return stored && stored.value.state !== 'gone' ? { ...stored, value: stored.value } : undefined;
}

/** A machine that is retired afterwards is handed to the autoscaler, whoever retired it. */
export async function changeMachine(
  cell: Cell,
  name: MachineName,
  decide: (machine: Machine, at: Moment) => Machine,
  known?: Stored<Machine>,
): Promise<Machine | undefined> {
  const item = await cell.table.change(
    MACHINE,
    machineKey(name),
    (item) => (item && item.state !== 'gone' ? decide(item, momentOf(cell)) : item),
    known,
  );
  if (item?.state === 'retired') await dispose(cell, item);
  return item?.state === 'gone' ? undefined : item;
}

async function dispose(cell: Cell, machine: RetiredMachine): Promise<void> {
  const { pool, id, launch, stillborn } = machine;
  if (!launch) return buryMachines(cell, pool, [id]);
  await markTaken(cell, machine, stillborn);
  await markSpent(cell, pool, { id, provider: launch.provider, ref: launch.ref });
}

export function buryMachines(cell: Cell, pool: string, ids: string[]): Promise<void> {
  const gone: Item = { state: 'gone', at: cell.clock.now() };
  return cell.table.putMany(
    MACHINE,
    ids.map((id): [Key, Item] => [machineKey({ pool, id }), gone]),
  );
}
