/** Bearer tokens of people and runners. Each has 200 random bits, so a plain hash is enough to keep. */
import { timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import { Grant } from '../../protocol/admin.ts';
import { Instant } from '../../protocol/names.ts';
import type { Cell } from '../cell.ts';
import { randomId, sha256 } from '../ids.ts';
import { getPool } from '../scheduler/pools.ts';
import { cached } from '../store/cached.ts';
import { type Kind, soleKey } from '../store/item.ts';
import { getTenant } from './tenants.ts';

const Token = z.object({ grant: Grant, createdAt: Instant });
const TOKEN: Kind<z.infer<typeof Token>> = { schema: Token };

export async function createToken(cell: Cell, grant: Grant): Promise<string> {
  await (grant.role === 'runner' ? getPool(cell, grant.pool) : getTenant(cell, grant.tenant));
  const token = `wgl_${randomId(cell.random, 40)}`;
  const key = soleKey('token', sha256(token).toString('hex'));
  await cell.table.put(TOKEN, key, { grant, createdAt: cell.clock.now() });
  return token;
}

const tokenByHash = cached((cell, hash: string) => cell.table.get(TOKEN, soleKey('token', hash)));

/** The admin's token needs no table, so that an operator can act while the table is sick. */
export async function grantOf(cell: Cell, token: string): Promise<Grant | { role: 'admin' } | undefined> {
  const hash = sha256(token);
  if (timingSafeEqual(hash, Buffer.from(cell.config.adminTokenSha256, 'hex'))) return { role: 'admin' };
  if (!/^wgl_[0-9a-z]{40}$/.test(token)) return undefined;
  return (await tokenByHash(cell, hash.toString('hex')))?.grant;
}
