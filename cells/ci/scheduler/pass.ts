/** One scheduler pass over a pool: the reads and writes around `accounting.ts` and `window.ts`. */
import pMap from 'p-map';
import { TenantSettings } from '../../../protocol/admin/admin.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import type { Stored } from '../../platform/store/item.ts';
import { isActive, isGone } from '../../tenancy/standing.ts';
import { findTenant, readTenant } from '../../tenancy/tenants.ts';
import { fold, needsRecount, recounted, type SettingsOf, tenantsIn } from './accounting.ts';
import { takeNews } from './inbox.ts';
import { type Ledger, type OpenOffer, readLedger, recallLedger, replaceLedger } from './ledger.ts';
import { readPool } from './pools.ts';
import { sendOffers } from './ready-queue.ts';
import { homeOf } from './routing.ts';
import { listSlots } from './slots.ts';
import { firstTickets } from './tickets.ts';
import { chooseWindow, type Front, type WindowInput } from './window.ts';

const TRIES = 6;
/** The least time between two evaluations that the scheduler asks of the autoscaler. SQS delays by whole seconds. */
const EVALUATION_GAP_MS = 1000;

/** Safe beside another pass over the same pool: the loser's offers are at worst refused. */
export async function schedule(cell: Cell, pool: string, takes?: number): Promise<void> {
  try {
    for (let tries = 0; tries < TRIES; tries++) {
      const stored = await (tries === 0 ? recallLedger(cell, pool, takes) : readLedger(cell, pool));
      if (await pass(cell, pool, stored)) return;
    }
  } catch (error) {
    if (error instanceof Corrupt && (await isDeleted(cell, pool))) return;
    throw error;
  }
  throw new Error(`pool "${pool}": other passes keep changing the ledger`);
}

/** A wake-up can outlive a pool, which goes with its tenant. */
async function isDeleted(cell: Cell, name: string): Promise<boolean> {
  const pool = await readPool(cell, name);
  return !pool || (pool.tenant !== undefined && isGone(await readTenant(cell, pool.tenant)));
}

/** True when all the news is in the ledger and the wake-up flag is clear. */
async function pass(cell: Cell, pool: string, stored: Stored<Ledger>): Promise<boolean> {
  const taken = await takeNews(cell, pool, stored.value.folded);
  if (!taken) return false;

  const settingsOf = await loadSettings(cell, tenantsIn(stored.value, taken.news));
  const folded = fold(stored.value, taken.news, settingsOf, cell.clock.now());
  const lanes = await pMap(
    folded.lanes,
    async (lane) =>
      needsRecount(lane, taken.news, settingsOf(lane.tenant).cap, folded.at)
        ? recounted(folded, lane, pool, await listSlots(cell, lane.tenant))
        : lane,
    FAN_OUT,
  );
  const claimed = stored.value.offers.flatMap(({ id, ticket }) =>
    taken.news.count('started', id) ? ticket : [],
  );
  const { ledger, send } = await fillWindow(cell, pool, {
    ledger: { ...folded, lanes },
    settingsOf,
    claimed,
  });

  // Offers go first: one that the ledger never hears of does no harm, and one that was never sent would block the window.
  await sendOffers(cell, pool, send);
  const lookAt = taken.scaled ? nextEvaluation(ledger) : undefined;
  if (!(await replaceLedger(cell, pool, { ...ledger, lookAt: lookAt ?? ledger.lookAt }, stored)))
    return false;
  if (lookAt !== undefined) {
    const message = { kind: 'look', pool: homeOf(pool) } as const;
    await cell.queues.send('fleet', [{ message, delaySeconds: lookAt > ledger.at ? 1 : 0 }]);
  }
  return !taken.leftover;
}

/** When the autoscaler should evaluate the pool. Nothing if an evaluation that is still to come will see this pass. */
function nextEvaluation({ at, lookAt: last = 0 }: Ledger): number | undefined {
  if (last > at) return undefined;
  return at - last < EVALUATION_GAP_MS ? at + EVALUATION_GAP_MS : at;
}

export async function loadSettings(cell: Cell, names: string[]): Promise<SettingsOf> {
  const settings = new Map<string, TenantSettings>();
  for (const name of names) {
    // A lane outlasts its removed tenant, until a pass has found it empty.
    const tenant = await findTenant(cell, name);
    if (tenant) settings.set(name, isActive(tenant) ? tenant : { ...tenant, cap: 0 });
  }
  return (tenant) => settings.get(tenant) ?? TenantSettings.parse({});
}

async function fillWindow(
  cell: Cell,
  pool: string,
  known: Pick<WindowInput, 'ledger' | 'settingsOf' | 'claimed'>,
): Promise<{ ledger: Ledger; send: OpenOffer[] }> {
  const { spillAfterMs, followUpMs: idleMs } = cell.settings;
  const fronts = new Map<string, Front>();
  for (;;) {
    const choice = chooseWindow({ ...known, fronts, spillAfterMs, idleMs });
    if (choice.kind === 'chosen') return choice;
    await pMap(
      choice.limits,
      async ([tenant, limit]) => {
        const tickets = await firstTickets(cell, pool, tenant, limit);
        fronts.set(tenant, { tickets, more: tickets.length === limit });
      },
      FAN_OUT,
    );
  }
}
