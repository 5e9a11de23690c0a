/**
 * Each tenant signs with a key of its own, sealed in the table. So one tenant's jobs can never pass for
 * another's, the key can move with its tenant, and a token costs no KMS signature.
 */

import { calculateJwkThumbprint, exportJWK, exportPKCS8, generateKeyPair, importPKCS8 } from 'jose';
import * as z from 'zod';
import { JsonObject } from '../../../protocol/core/names.ts';
import { cached } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, Sealed, seal } from '../../platform/crypto/keyring.ts';
import { soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { getTenant } from '../../tenancy/tenants.ts';

export const ALGORITHM = 'RS256';

const KeyPair = z.object({ id: z.string(), publicKey: JsonObject, privateKey: Sealed });
type KeyPair = z.infer<typeof KeyPair>;

export const KEY_PAIR = {
  name: 'oidc',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: ({ privateKey }) => [privateKey],
  dueAt: 'never',
  schema: KeyPair,
} satisfies Kind<KeyPair>;
const contextOf = (tenant: string) => `oidc#${tenant}`;

/** Made when it is first wanted. */
export const keyPairOf = cached(async (cell, tenant: string) => {
  await getTenant(cell, tenant);
  return cell.table.change(
    KEY_PAIR,
    soleKey(KEY_PAIR.name, tenant),
    (pair) => pair ?? generate(cell, tenant),
  );
});

export const signingKeyOf = cached(async (cell, tenant: string) => {
  const { id, privateKey } = await keyPairOf(cell, tenant);
  return { id, key: await importPKCS8(await open(cell.keyring, privateKey, contextOf(tenant)), ALGORITHM) };
});

async function generate(cell: Cell, tenant: string): Promise<KeyPair> {
  const pair = await generateKeyPair(ALGORITHM, { extractable: true });
  const publicKey = await exportJWK(pair.publicKey);
  const id = await calculateJwkThumbprint(publicKey);
  return {
    id,
    publicKey: { ...publicKey, kid: id, alg: ALGORITHM, use: 'sig' },
    privateKey: await seal(cell.keyring, await exportPKCS8(pair.privateKey), contextOf(tenant)),
  };
}
