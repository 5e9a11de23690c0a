/** Requests that are a cell's to answer. The router knows none of their routes, so a new one needs no code here. */
import * as z from 'zod';
import { createToken } from '../protocol/admin/admin.ts';
import { listTokens } from '../protocol/admin/tenancy.ts';
import { ApiError } from '../protocol/core/errors.ts';
import { type JsonObject, PoolName, TenantName } from '../protocol/core/names.ts';
import { type Route, route } from '../protocol/core/route.ts';
import { idOf, ownerOf, type TokenOwner } from '../protocol/core/tokens.ts';
import { addressesOf, addressOf, adminOf, namesOf } from './cells.ts';
import { existing, homeOf, notePoolToken, readEntry } from './directory.ts';
import type { Router } from './router.ts';

interface Request {
  method: Route['method'];
  path: `/${string}`;
  /** The body, or the query. */
  input: JsonObject;
  /** The cell that the caller named. */
  cell: string | undefined;
}

/** The token is not checked: only its cell can. So whoever knows a tenant's name can learn its cell's address. */
export async function sendHome(router: Router, owner: TokenOwner, token: string): Promise<never> {
  const cell = await homeOf(router, owner, idOf(token));
  if (!cell) throw new ApiError('unauthenticated', 'the router knows no cell for that token');
  const { url } = await addressOf(router, cell);
  throw new ApiError('moved', `that token's cell is at ${url}`, { url });
}

/** For the platform admin alone, since the cell sees its own admin's token. */
export async function passOn(router: Router, request: Request): Promise<unknown> {
  const cells = request.cell === undefined ? await cellsFor(router, request) : [request.cell];
  const [answer] = await Promise.all(cells.map((cell) => passTo(router, cell, request)));
  return answer;
}

async function passTo(router: Router, cell: string, { method, path, input }: Request): Promise<unknown> {
  const asItCame = route({
    ...{ summary: '', method, access: 'admin', input: z.looseObject({}), reply: z.unknown() },
    path: `/${path.slice(1).replaceAll(':', '%3A')}`,
  });
  const answer = await (await adminOf(router, cell)).call(asItCame, input).catch((error: unknown) => {
    if (!(error instanceof ApiError && error.code === 'unauthenticated')) throw error;
    throw new ApiError('internal', `cell ${cell} refuses the admin token that the router has for it`);
  });
  const made = path === createToken.path ? createToken.reply.safeParse(answer).data : undefined;
  const owner = made && ownerOf(made.token);
  if (made && owner && 'pool' in owner) await notePoolToken(router, made.id, cell);
  return answer;
}

const Subject = z.object({ tenant: TenantName.optional(), pool: PoolName.optional() });

async function cellsFor(router: Router, { method, path, input }: Request): Promise<string[]> {
  const subject = Subject.safeParse(input.grant ?? input);
  if (!subject.success) throw new ApiError('invalid', z.prettifyError(subject.error));
  const { tenant = /^\/v1\/tenants\/([a-z0-9-]{1,39})(\/|$)/.exec(path)?.[1], pool } = subject.data;
  if (tenant) return [existing(tenant, await readEntry(router, tenant)).cell];

  const all = await addressesOf(router);
  // A tenant can move only where its jobs find the same pools.
  const [, named, part] = /^\/v1\/pools\/([^/]+)(\/.*)?$/.exec(path) ?? [];
  if (named) {
    const creates = method === 'PUT' && !part;
    return (creates ? all : await havingPool(router, all, named)).map(({ name }) => name);
  }
  const cells = pool ? await havingPool(router, all, pool) : all;
  if (cells.length === 1) return cells.map(({ name }) => name);
  throw new ApiError('invalid', `this is for one cell: name one of ${namesOf(cells)} with --cell`);
}

async function havingPool<T extends { name: string }>(
  router: Router,
  cells: T[],
  pool: string,
): Promise<T[]> {
  const has = async (cell: T): Promise<T[]> => {
    try {
      await (await adminOf(router, cell.name)).call(listTokens, { pool });
    } catch (error) {
      if (error instanceof ApiError && error.code === 'not-found') return [];
    }
    // One that does not answer may have it.
    return [cell];
  };
  const found = (await Promise.all(cells.map(has))).flat();
  if (found.length === 0) throw new ApiError('not-found', `there is no pool "${pool}"`);
  return found;
}
