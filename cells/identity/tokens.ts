/** Bearer tokens of people and runners. Each has 200 random bits, so a plain hash is enough to keep. */

import * as z from 'zod';
import { TokenView } from '../../protocol/admin/tenancy.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { idOf, ownerOf, SECRET_LENGTH, spellToken, type TokenOwner } from '../../protocol/core/tokens.ts';
import { cached } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import { RETENTION_MS } from '../platform/config/topology.ts';
import { hashesTo, randomId, sha256 } from '../platform/runtime/ids.ts';
import type { Key } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';

const Token = z.object({ view: TokenView, sha256: z.string() });

export const TOKEN = {
  name: 'tokens',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Token,
  // A dead token stays listed for a while, so that the audit log's ids can be looked up.
  expiresAt: ({ view }) => (endOf(view) === Infinity ? undefined : endOf(view) + RETENTION_MS),
} satisfies Kind<z.infer<typeof Token>>;
export const POOL_TOKEN = { ...TOKEN, name: 'pool-tokens', owner: 'pool-partition', move: 'never' } as const;

const kindOf = (owner: TokenOwner) => ('tenant' in owner ? TOKEN : POOL_TOKEN);

function endOf({ revokedAt, expiresAt }: TokenView): number {
  return revokedAt ?? expiresAt ?? Infinity;
}

const PREFIX = 'token#';

export function tokensPartition(owner: TokenOwner): string {
  return 'tenant' in owner ? `${TOKEN.name}#${owner.tenant}` : `${POOL_TOKEN.name}#${owner.pool}`;
}

function tokenKey(owner: TokenOwner, id: string): Key {
  return { pk: tokensPartition(owner), sk: PREFIX + id };
}

export async function mintToken(
  cell: Cell,
  owner: TokenOwner,
  details: Pick<TokenView, 'name' | 'grant' | 'createdBy' | 'expiresAt'>,
  id: string,
): Promise<string> {
  await makeRoom(cell, owner);
  const token = spellToken(owner, id, randomId(cell.random, SECRET_LENGTH));
  await cell.table.put(kindOf(owner), tokenKey(owner, id), {
    view: { id, ...details, createdAt: cell.clock.now() },
    sha256: sha256(token).toString('hex'),
  });
  return token;
}

/** Keeps a listing within one reply. Tokens that are made at once can pass the limit by their number. */
async function makeRoom(cell: Cell, owner: TokenOwner): Promise<void> {
  const all = (await tokensOf(cell, owner)).map(({ view }) => view);
  const now = cell.clock.now();
  const dead = all.filter((view) => view.revokedAt !== undefined || endOf(view) <= now);
  if (all.length - dead.length >= LIMITS.tokens) {
    throw new ApiError(
      'too-large',
      `${'tenant' in owner ? 'a tenant' : 'a pool'} may have ${LIMITS.tokens} tokens: revoke one that is no longer needed`,
    );
  }
  const longestDead = dead.sort((a, b) => endOf(b) - endOf(a)).slice(LIMITS.tokens);
  await cell.table.raw.deleteMany(longestDead.map(({ id }) => tokenKey(owner, id)));
}

export async function tokensOf(cell: Cell, owner: TokenOwner): Promise<KnownToken[]> {
  const tokens = await cell.table.list(TOKEN, tokensPartition(owner), PREFIX);
  return tokens.map((token) => ({ owner, ...token }));
}

export async function revoke(cell: Cell, owner: TokenOwner, id: string): Promise<TokenView | undefined> {
  const token = await cell.table.change(kindOf(owner), tokenKey(owner, id), (token) =>
    !token || token.view.revokedAt
      ? token
      : { ...token, view: { ...token.view, revokedAt: cell.clock.now() } },
  );
  return token?.view;
}

const readToken = cached((cell, pk: string, id: string) => cell.table.get(TOKEN, { pk, sk: PREFIX + id }));

export interface KnownToken {
  owner: TokenOwner;
  view: TokenView;
  sha256: string;
}

/** For a caller that has shown something other than the token itself. */
export async function tokenWithId(
  cell: Cell,
  owner: TokenOwner,
  id: string,
): Promise<KnownToken | undefined> {
  const stored = await readToken(cell, tokensPartition(owner), id);
  return stored && { owner, ...stored };
}

/** Also one that has expired or been revoked. */
export async function findToken(cell: Cell, token: string): Promise<KnownToken | undefined> {
  const [owner, id] = [ownerOf(token), idOf(token)];
  if (!owner || !id) return undefined;
  const stored = await readToken(cell, tokensPartition(owner), id);
  if (!stored || !hashesTo(token, stored.sha256)) return undefined;
  return { owner, ...stored };
}
