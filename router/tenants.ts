/** The platform admin's requests about a tenant that touch the directory, or both cells of a move. */
import type * as z from 'zod';
import { type NewTenant, putTenant } from '../protocol/admin/admin.ts';
import { beginImport } from '../protocol/admin/exports.ts';
import { removeTenant, type TenantView } from '../protocol/admin/tenancy.ts';
import type { Client } from '../protocol/client/client.ts';
import { ApiError } from '../protocol/core/errors.ts';
import { CANARY } from '../protocol/core/names.ts';
import { addressOf, adminOf, viewCells } from './cells.ts';
import { changeEntry, deleteEntry, type Entry, existing, readEntry } from './directory.ts';
import { canRollBack } from './move.ts';
import { chooseCell } from './placement.ts';
import type { Router } from './router.ts';

export async function placeTenant(
  router: Router,
  tenant: string,
  named: string | undefined,
  settings: Omit<NewTenant, 'name'> & { replace?: boolean },
): Promise<Entry> {
  const create = (cell: Client) => cell.call(putTenant, { name: tenant, ...settings });
  return (await place(router, tenant, named, create)).entry;
}

export async function placeImport(
  router: Router,
  request: z.infer<typeof beginImport.input>,
): Promise<z.infer<typeof beginImport.reply>> {
  const create = (cell: Client) => cell.call(beginImport, { ...request, cell: undefined });
  return (await place(router, request.tenant, request.cell, create)).reply;
}

/** The entry comes first, so that a repeat after a lost answer finds the cell that the first try chose. */
async function place<Reply>(
  router: Router,
  tenant: string,
  named: string | undefined,
  create: (cell: Client) => Promise<Reply>,
): Promise<{ entry: Entry; reply: Reply }> {
  if (tenant === CANARY) throw new ApiError('invalid', `the name "${CANARY}" is the canary's`);
  if (named) await addressOf(router, named);
  const known = await readEntry(router, tenant);
  const cell = known?.cell ?? chooseCell(await viewCells(router), tenant, { named });
  const entry = known ?? (await changeEntry(router, tenant, (entry) => entry ?? { tenant, cell }));
  if (named && named !== entry.cell) {
    throw new ApiError('conflict', `tenant "${tenant}" already lives in ${entry.cell}. Move it instead`);
  }
  try {
    return { entry, reply: await create(await adminOf(router, entry.cell)) };
  } catch (error) {
    // A tenant that was not replaced is there: another admin has just made it.
    const notMade = error instanceof ApiError && !error.retryable && !error.fields?.includes('replace');
    if (!known && notMade) await deleteEntry(router, tenant);
    throw error;
  }
}

export async function dropTenant(router: Router, name: string): Promise<TenantView> {
  const { cell, move } = existing(name, await readEntry(router, name));
  if (move) throw new ApiError('conflict', `tenant "${name}" is moving. Remove it when that has ended`);
  try {
    const view = await (await adminOf(router, cell)).call(removeTenant, { name });
    await deleteEntry(router, name);
    return view;
  } catch (error) {
    // An earlier try got as far as the cell, or the tenant's creation never did.
    if (error instanceof ApiError && error.code === 'not-found') await deleteEntry(router, name);
    throw error;
  }
}

/** For what must hold wherever the tenant has jobs. The answer is its own cell's. */
export async function inEachCell<T>(
  router: Router,
  tenant: string,
  call: (cell: Client) => Promise<T>,
): Promise<T> {
  const { cell, move } = existing(tenant, await readEntry(router, tenant));
  if (!move || canRollBack(move) || move.stage === 'undo') return call(await adminOf(router, cell));
  const answer = await call(await adminOf(router, move.to));
  if (move.stage !== 'conclude') await call(await adminOf(router, move.from));
  return answer;
}
