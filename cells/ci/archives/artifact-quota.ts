/**
 * The bytes that a tenant's artifacts take, from when an upload begins until its object is deleted. They are too many
 * for a set of holders, so they are counted, by the day on which they expire. A crash or a lost answer can leave a
 * day's count off by one artifact, and no error outlasts its day.
 */

import { ApiError } from '../../../protocol/core/errors.ts';
import { size, sum } from '../../../protocol/core/numbers.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { type Key, number, soleKey } from '../../platform/store/item.ts';
import type { PlainKind } from '../../platform/store/kind.ts';
import type { Manifest } from './manifest.ts';

const dayOf = (at: number) => Math.floor(at / DAY_MS);

export const ARTIFACT_BYTES = {
  name: 'artifact-bytes',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
} satisfies PlainKind;

/** Each of its attributes `dN` is the count of day N. */
const roomKey = (tenant: string): Key => soleKey(ARTIFACT_BYTES.name, tenant);

/** Uploads that begin at once can pass the limit by their size. */
export async function requireRoom(cell: Cell, tenant: string, bytes: number): Promise<void> {
  const counts = Object.entries((await cell.table.raw.get(roomKey(tenant))) ?? {})
    .filter(([name]) => /^d\d+$/.test(name))
    .map(([name, { N }]) => ({ name, day: Number(name.slice(1)), bytes: Math.max(0, Number(N)) }));
  const today = dayOf(cell.clock.now());
  const past = counts.filter(({ day }) => day < today).map(({ name }) => name);
  if (past.length > 0)
    await cell.table.raw.update(ARTIFACT_BYTES, roomKey(tenant), {
      UpdateExpression: `REMOVE ${past.join(', ')}`,
    });

  const taken = sum(counts, ({ day, bytes }) => (day < today ? 0 : bytes));
  const limit = cell.settings.tenantArtifactBytes;
  if (taken + bytes > limit) {
    throw new ApiError(
      'too-large',
      `a tenant's artifacts may take ${size(limit)}. They take ${size(taken)}, and this one has ${size(bytes)}. ` +
        'Room comes back as they expire: lower "retention-days", or ask an admin to raise "tenantArtifactBytes"',
    );
  }
}

/** For a manifest that has just come into this cell. A cache entry's takes none. */
export async function takeRoom(cell: Cell, { tenant, target, bytes }: Manifest): Promise<void> {
  if (target.kind !== 'artifact') return;
  await cell.table.raw.update(ARTIFACT_BYTES, roomKey(tenant), {
    UpdateExpression: `ADD d${dayOf(target.expiresAt)} :bytes SET #format = :format`,
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: { ':bytes': number(bytes), ':format': number(FORMAT) },
  });
}

/** For a manifest that has just been deleted. */
export async function freeRoom(cell: Cell, { tenant, target, bytes }: Manifest): Promise<void> {
  if (target.kind !== 'artifact') return;
  const count = `d${dayOf(target.expiresAt)}`;
  await cell.table.raw.update(ARTIFACT_BYTES, roomKey(tenant), {
    UpdateExpression: `ADD ${count} :bytes`,
    ConditionExpression: `attribute_exists(${count})`,
    ExpressionAttributeValues: { ':bytes': number(-bytes) },
  });
}
