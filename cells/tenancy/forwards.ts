/** Where a tenant went. It outlives the tenant's data, so that an old address keeps working. */

import * as z from 'zod';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Cell } from '../platform/cell.ts';
import type { Key } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';

const Forward = z.object({ url: z.string() });
export const FORWARD = {
  name: 'forwards',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Forward,
} satisfies Kind<z.infer<typeof Forward>>;

const forwardKey = (tenant: string): Key => ({ pk: FORWARD.name, sk: tenant });

export function putForward(cell: Cell, tenant: string, url: string): Promise<void> {
  return cell.table.put(FORWARD, forwardKey(tenant), { url });
}

export async function readForward(cell: Cell, tenant: string): Promise<string | undefined> {
  return (await cell.table.get(FORWARD, forwardKey(tenant)))?.url;
}

export async function deleteForward(cell: Cell, tenant: string): Promise<void> {
  await cell.table.raw.delete(forwardKey(tenant));
}

export function movedTo(tenant: string, url: string): ApiError {
  return new ApiError('moved', `tenant "${tenant}" has moved to ${url}`, { url });
}
