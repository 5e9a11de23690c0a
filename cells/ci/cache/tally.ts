/** A repository's hits and misses. Bare counters, which a lost answer makes count twice: nothing is decided by them. */

import type { Cell } from '../../platform/cell.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { type Key, number, soleKey } from '../../platform/store/item.ts';
import type { PlainKind } from '../../platform/store/kind.ts';

export const TALLY = {
  name: 'cache-tally',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
} satisfies PlainKind;

function tallyKey(tenant: string, repository: string): Key {
  return soleKey(TALLY.name, tenant, repository.toLowerCase());
}

export async function countLookUp(
  cell: Cell,
  tenant: string,
  repository: string,
  hit: { bytes: number } | undefined,
): Promise<void> {
  await cell.table.raw.update(TALLY, tallyKey(tenant, repository), {
    UpdateExpression: `ADD ${hit ? 'hits' : 'misses'} :one, bytesSaved :bytes SET #format = :format`,
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: {
      ':one': number(1),
      ':bytes': number(hit?.bytes ?? 0),
      ':format': number(FORMAT),
    },
  });
}

export async function readTally(
  cell: Cell,
  tenant: string,
  repository: string,
): Promise<{ hits: number; misses: number; bytesSaved: number }> {
  const item = await cell.table.raw.get(tallyKey(tenant, repository));
  const count = (name: string) => Number(item?.[name]?.N ?? 0);
  return { hits: count('hits'), misses: count('misses'), bytesSaved: count('bytesSaved') };
}
