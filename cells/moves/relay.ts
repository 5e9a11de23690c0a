/** Reads the other cell's letter, and writes this cell's. A letter may come twice, late or never. */
import pMap from 'p-map';
import type { Letter, MoveName, PackedItem } from '../../protocol/moves.ts';
import type { Cell } from '../cell.ts';
import { exchangeBatons } from '../groups/store.ts';
import { FAN_OUT } from '../store/batches.ts';
import { type Attributes, keyOf } from '../store/item.ts';
import { readTenant } from '../tenants/tenants.ts';
import { tokensPartition } from '../tenants/tokens.ts';
import { lentSlots, takeLentSlots } from './cap.ts';
import { heed, judge, openAsks } from './events.ts';
import { attributesOf, plainItem } from './items.ts';
import { lendRunners, releaseRunners } from './runners.ts';
import { type Arriving, arriving, type Leaving, leaving, notThisMove } from './whereabouts.ts';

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
  const [verdicts, groups, lent, busyPools] = await Promise.all([
    pMap(letter.events, (ask) => judge(cell, tenant.name, url, ask), FAN_OUT),
    exchangeBatons(cell, tenant, letter.groups),
    lentSlots(cell, tenant, name.move),
    releaseRunners(cell, tenant.name),
    mirrorTokens(cell, tenant.name, letter.tokens),
  ]);
  return { verdicts: verdicts.flat(), groups, lent, busyPools };
}

async function inNewCell(
  cell: Cell,
  tenant: Arriving,
  name: MoveName,
  letter: Letter,
): Promise<Partial<Letter>> {
  const { lent, busyPools } = letter;
  const [groups, tokens] = await Promise.all([
    exchangeBatons(cell, tenant, letter.groups),
    tokenItems(cell, tenant.name),
    pMap(letter.verdicts, (verdict) => heed(cell, name, verdict), FAN_OUT),
    lent.length > 0 && takeLentSlots(cell, name, (shard) => lent[shard] ?? 0),
    busyPools && lendRunners(cell, name, busyPools),
  ]);
  const events = tenant.arrival.phase === 'tethered' ? await openAsks(cell, name) : [];
  return { groups, events, tokens: tokens.map(plainItem) };
}

function tokenItems(cell: Cell, tenant: string): Promise<Attributes[]> {
  return cell.table.raw.query({
    KeyConditionExpression: 'pk = :pk',
    ExpressionAttributeValues: { ':pk': { S: tokensPartition({ tenant }) } },
  });
}

async function mirrorTokens(cell: Cell, tenant: string, tokens: PackedItem[]): Promise<void> {
  const revisions = new Map(
    (await tokenItems(cell, tenant)).map((item) => [keyOf(item).sk, item.revision?.S]),
  );
  const items = tokens.map((token) => attributesOf(tenant, token));
  await cell.table.raw.putMany(items.filter((item) => revisions.get(keyOf(item).sk) !== item.revision?.S));
}
