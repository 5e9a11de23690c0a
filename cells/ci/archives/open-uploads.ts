/**
 * The uploads that one attempt of a job has begun. Each open one is work for the sweeper and the storage worker,
 * which tenants share. Nothing is written when one ends: those that have are struck off once the list is full.
 */

import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import type { Cell } from '../../platform/cell.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { decode, expiry, type Key, number, soleKey } from '../../platform/store/item.ts';
import type { PlainKind } from '../../platform/store/kind.ts';
import type { JobCaller } from '../jobs/identity.ts';
import { MANIFEST, manifestKey } from './manifest.ts';

/** An upload's id, and when it was begun. */
const Holder = z.tuple([z.string(), z.coerce.number()]);

export const OPEN_UPLOADS = {
  name: 'uploads',
  owner: 'tenant',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
} satisfies PlainKind;

/** Call it before the upload's manifest is written. `endsBy` is when it is given up. */
export async function holdUpload(cell: Cell, caller: JobCaller, id: string, endsBy: number): Promise<void> {
  const key = soleKey(OPEN_UPLOADS.name, caller.tenant, caller.id, caller.credential.epoch);
  const holder = `${id} ${Math.round(cell.clock.now())}`;
  if (await add(cell, key, holder, endsBy)) return;
  await strikeOffEnded(cell, caller.tenant, key);
  if (await add(cell, key, holder, endsBy)) return;
  throw new ApiError(
    'too-large',
    `a job may have ${LIMITS.openUploads} uploads open at once: finish one before beginning another`,
  );
}

async function add(cell: Cell, key: Key, holder: string, endsBy: number): Promise<boolean> {
  const added = await cell.table.raw.update(OPEN_UPLOADS, key, {
    UpdateExpression: 'ADD holders :holders SET #format = :format, expiresAt = :expiresAt',
    ConditionExpression:
      'attribute_not_exists(holders) OR size(holders) < :most OR contains(holders, :holder)',
    ExpressionAttributeNames: { '#format': 'format' },
    ExpressionAttributeValues: {
      ':holders': { SS: [holder] },
      ':holder': { S: holder },
      ':most': number(LIMITS.openUploads),
      ':format': number(FORMAT),
      ':expiresAt': expiry(endsBy),
    },
  });
  return added !== undefined;
}

async function strikeOffEnded(cell: Cell, tenant: string, key: Key): Promise<void> {
  const holders = ((await cell.table.raw.get(key))?.holders?.SS ?? []).map((text) => {
    const [id, begunAt] = Holder.parse(text.split(' '));
    return { text, id, begunAt };
  });
  const items = await cell.table.raw.getMany(holders.map(({ id }) => manifestKey({ tenant, id })));
  const states = new Map(
    items.map((item) => decode(MANIFEST, item).value).map(({ id, state }) => [id, state]),
  );
  // A young one's manifest may be on its way.
  const ended = holders.filter(({ id, begunAt }) =>
    states.has(id) ? states.get(id) !== 'uploading' : begunAt + cell.settings.followUpMs < cell.clock.now(),
  );
  if (ended.length === 0) return;
  await cell.table.raw.update(OPEN_UPLOADS, key, {
    UpdateExpression: 'DELETE holders :ended',
    ConditionExpression: 'attribute_exists(pk)',
    ExpressionAttributeValues: { ':ended': { SS: ended.map(({ text }) => text) } },
  });
}
