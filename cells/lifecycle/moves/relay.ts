/** Reads the other cell's letter, and writes this cell's. A letter may come twice, late or never. */
import pMap from 'p-map';
import type { Letter, MoveName } from '../../../protocol/admin/moves.ts';
import { exchangeBatons } from '../../ci/groups/store.ts';
import { exchangeSlots } from '../../ci/scheduler/shared-cap.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { type Arriving, arriving, type Leaving, leaving, notThisMove } from '../../tenancy/whereabouts.ts';
import { heed, judge, openAsks } from './events.ts';
import { lendRunners, releaseRunners } from './runners.ts';
import { changedTokens, mirrorTokens } from './tokens.ts';

export async function relayLetter(cell: Cell, name: MoveName, letter: Letter): Promise<Partial<Letter>> {
  const tenant = await readTenant(cell, name.tenant);
  return tenant?.arrival
    ? inNewCell(cell, arriving(tenant, name), name, letter)
    : inOldCell(cell, leaving(tenant, name), name, letter);
}

async function inOldCell(
  cell: Cell,
  tenant: Leaving,
  name: MoveName,
  letter: Letter,
): Promise<Partial<Letter>> {
  const { phase, url } = tenant.departure;
  if (phase !== 'left') throw notThisMove(name);
  const [verdicts, groups, slots] = await Promise.all([
    pMap(letter.events, (ask) => judge(cell, tenant.name, url, ask), FAN_OUT),
    exchangeBatons(cell, tenant, letter),
    exchangeSlots(cell, tenant, name.move, letter.slots),
    mirrorTokens(cell, tenant.name, letter.tokens),
  ]);
  return { verdicts: verdicts.flat(), ...groups, slots, busyPools: await releaseRunners(cell, tenant) };
}

async function inNewCell(
  cell: Cell,
  tenant: Arriving,
  name: MoveName,
  letter: Letter,
): Promise<Partial<Letter>> {
  const { busyPools } = letter;
  const [groups, slots, tokens] = await Promise.all([
    exchangeBatons(cell, tenant, letter),
    exchangeSlots(cell, tenant, name.move, letter.slots),
    changedTokens(cell, tenant),
    pMap(letter.verdicts, (verdict) => heed(cell, name, verdict), FAN_OUT),
    busyPools && lendRunners(cell, name, busyPools),
  ]);
  const events = tenant.arrival.phase === 'tethered' ? await openAsks(cell, name) : [];
  return { ...groups, slots, events, tokens };
}
