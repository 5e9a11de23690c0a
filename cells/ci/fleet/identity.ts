/** What a single-use token can do: ask for work, and claim once. It is read afresh for every request. */

import type { MachineName } from '../../../protocol/ci/machines.ts';
import type { OfferPoll } from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { hashesTo } from '../../platform/runtime/ids.ts';
import type { Stored } from '../../platform/store/item.ts';
import type { Attempt } from '../jobs/job.ts';
import { findPool } from '../scheduler/pools.ts';
import { signOfferPoll } from '../scheduler/ready-queue.ts';
import { homeOf, retryQueueOf } from '../scheduler/routing.ts';
import { heard, isSpare, type Machine, retire, retireIfSpare, spend, type Work } from './machine.ts';
import { changeMachine, readMachine } from './machines.ts';
import { markBooted } from './roster.ts';

export async function identifyMachine(cell: Cell, name: MachineName, token: string): Promise<Runner> {
  const machine = await readMachine(cell, name);
  if (!machine || !hashesTo(token, machine.value.sha256)) throw spent();
  const { pool, launch, broughtBy } = machine.value;
  // Or one tenant's machine would be handed the next one's job and secrets.
  if (broughtBy !== undefined && (await findPool(cell, pool))?.tenant !== broughtBy) {
    throw new ApiError('unauthenticated', `pool "${pool}" has changed hands since that token was made`);
  }
  return { pool: launch?.retry ? retryQueueOf(pool) : pool, token, machine };
}

export function spent(): ApiError {
  return new ApiError(
    'unauthenticated',
    'that single-use token has been spent or retired, or is not of this cell',
  );
}

/** The first request registers the machine. Its poll is short-lived, so that the next ones show that it is alive. */
export async function checkIn(cell: Cell, queue: string, known: Stored<Machine>): Promise<OfferPoll> {
  const { state, launch } = known.value;
  if (state === 'booting' && launch) await markBooted(cell, known.value, cell.clock.now() - launch.at);
  if (!isSpare(await changeMachine(cell, known.value, heard, known))) throw spent();
  return { ...(await signOfferPoll(cell, queue)), validMs: cell.settings.heartbeatMs };
}

export async function leave(cell: Cell, { machine }: Runner): Promise<void> {
  if (machine) await changeMachine(cell, machine.value, retireIfSpare, machine);
}

export function mayClaim(machine: Machine | undefined, request: string): boolean {
  return isSpare(machine) || (machine?.state === 'busy' && machine.work.request === request);
}

/** False if another claim or a retirement came first. */
export async function spendOn(cell: Cell, known: Stored<Machine>, work: Work): Promise<boolean> {
  const machine = await changeMachine(cell, known.value, (machine, at) => spend(machine, work, at), known);
  return mayClaim(machine, work.request);
}

/** The attempt is over. */
export async function releaseMachine(cell: Cell, { pool, machine: id }: Attempt): Promise<void> {
  if (id) await changeMachine(cell, { pool: homeOf(pool), id }, retire);
}

export interface Runner {
  pool: string;
  token: string;
  /** If the token is a single-use one. */
  machine?: Stored<Machine>;
}
