/** Terminates machines: those that have been retired, and those that nothing knows of. */
import pMap from 'p-map';
import type { ProviderName } from '../../../protocol/ci/provisions.ts';
import type { Cell } from '../../platform/cell.ts';
import { batches, FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Provider } from '../../platform/runtime/provider.ts';
import type { Moment } from '../jobs/lifecycle.ts';
import { deleteFleet, readFleet } from './fleet.ts';
import { giveUp, type Machine, unansweredAt } from './machine.ts';
import { buryMachines, changeMachine, readMachine } from './machines.ts';
import { markSpent, markTaken, readAlive, readSpare, readSpent, strikeOff } from './roster.ts';

/**
 * Machines to a call, since AWS limits the calls. It also limits the machines that they name, so each lot is struck off
 * by itself: repeated from its start, a long list would spend every token on machines that are gone.
 */
const LOT = 100;
/** Leaves time for the rest of the evaluation. */
const REAPING_MS = 10_000;

/** Those that a provider does not take wait for the next evaluation. */
export async function reap(cell: Cell, pool: string): Promise<void> {
  const stopAt = cell.clock.now() + REAPING_MS;
  const reapFrom = async (name: ProviderName | undefined, spent: { id: string; ref?: string }[]) => {
    for (const lot of batches(spent, LOT)) {
      const refs = lot.flatMap(({ ref }) => ref ?? []);
      try {
        if (name && refs.length > 0) await cell.providers[name]?.terminate(refs);
      } catch (error) {
        cell.log.warn('machines not terminated', { pool, provider: name, error });
        return;
      }
      const ids = lot.map(({ id }) => id);
      await buryMachines(cell, pool, ids);
      await strikeOff(cell, pool, ids);
      if (cell.clock.now() >= stopAt) return;
    }
  };
  for (const [name, spent] of Map.groupBy(await readSpent(cell, pool), ({ provider }) => provider))
    await reapFrom(name, spent);
}

/** Compares the roster with what the providers list, both ways. The lists only nominate, and each machine's item decides. */
export async function audit(cell: Cell, pool: string): Promise<void> {
  const { clock, settings } = cell;
  const startedAt = clock.now();
  // So that the graph tells no leaks from no audits.
  cell.metrics?.addMetric('LeakedMachines', 'Count', 0);
  const [fleet, spare, alive] = await Promise.all([
    readFleet(cell, pool),
    readSpare(cell, pool),
    readAlive(cell, pool),
  ]);
  const known = new Set([
    ...[...alive.values()].flat(),
    ...spare.flatMap(({ booting, idle }) => [...booting, ...idle]),
  ]);
  const listed = await Promise.all(
    Object.values(cell.providers).map((provider) => endLeaks(cell, pool, provider, known)),
  );
  if (listed.includes(undefined)) return;

  const there = new Set(listed.flatMap((ids) => ids ?? []));
  // A list lags behind a launch.
  const giveUpIfLost = (machine: Machine, at: Moment) =>
    unansweredAt({ ...at, now: machine.launch?.at ?? 0 }) <= startedAt ? giveUp(machine, at) : machine;
  await pMap(
    known.difference(there),
    async (id) => {
      if (await changeMachine(cell, { pool, id }, giveUpIfLost)) return;
      // A late write has put it back in the roster.
      await markTaken(cell, { pool, id });
      await markSpent(cell, pool, { id });
    },
    FAN_OUT,
  );
  if (fleet && known.size + there.size === 0 && startedAt - fleet.value.neededAt >= settings.bootTimeoutMs) {
    await deleteFleet(cell, pool, fleet);
  }
}

/** Returns the ids that the provider lists, unless it fails. */
async function endLeaks(
  cell: Cell,
  pool: string,
  provider: Provider,
  known: Set<string>,
): Promise<string[] | undefined> {
  try {
    const instances = await provider.list(pool);
    const leaked = await pMap(
      instances.filter(({ id }) => !known.has(id)),
      async ({ id, ref }) => ((await readMachine(cell, { pool, id })) ? [] : [ref]),
      FAN_OUT,
    ).then((refs) => refs.flat());
    if (leaked.length > 0) {
      cell.log.warn('machines leaked', { pool, refs: leaked.slice(0, 20) });
      cell.metrics?.addMetric('LeakedMachines', 'Count', leaked.length);
      await provider.terminate(leaked);
    }
    return instances.map(({ id }) => id);
  } catch (error) {
    cell.log.warn('machines not audited', { pool, error });
    return undefined;
  }
}
