/**
 * How a sealed value changes cells. Its text stays as it is. Its key is unwrapped by the old cell, crosses
 * the router as a JWE for a key pair that the new cell made for this move, and is wrapped again there.
 */
import { createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';
import { CompactEncrypt, compactDecrypt } from 'jose';
import type { BoxedKey } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, type Sealed, seal } from '../../platform/crypto/keyring.ts';
import type { Arrival } from '../../tenancy/move-state.ts';

const SPKI = { type: 'spki', format: 'der' } as const;
const PKCS8 = { type: 'pkcs8', format: 'der' } as const;

const contextOf = (tenant: string) => `move#${tenant}`;

export async function newTransitKeys(
  cell: Cell,
  tenant: string,
): Promise<Pick<Arrival, 'publicKey' | 'privateKey'>> {
  const { publicKey, privateKey } = generateKeyPairSync('x25519');
  return {
    publicKey: publicKey.export(SPKI).toString('base64'),
    privateKey: await seal(cell.keyring, privateKey.export(PKCS8).toString('base64'), contextOf(tenant)),
  };
}

export async function boxKey(cell: Cell, { key, context }: Sealed, publicKey: string): Promise<BoxedKey> {
  const jwe = await new CompactEncrypt(await cell.keyring.unwrap(Buffer.from(key, 'base64'), context))
    .setProtectedHeader({ alg: 'ECDH-ES', enc: 'A256GCM', context })
    .encrypt(createPublicKey({ key: Buffer.from(publicKey, 'base64'), ...SPKI }));
  return { replaces: key, context, box: btoa(jwe) };
}

/** Gives the JSON of an item or a blob, with these keys in it as this cell wraps them. */
export type Rewrap = (json: string, keys: BoxedKey[]) => Promise<string>;

export function rewrapFor(cell: Cell, tenant: string, arrival: Arrival): Rewrap {
  let opened: Promise<string> | undefined;
  return async (json, keys) => {
    let text = json;
    for (const boxed of keys) {
      opened ??= open(cell.keyring, arrival.privateKey, contextOf(tenant));
      const wrapped = await cell.keyring.wrap(await unbox(boxed, await opened), boxed.context);
      text = text.replaceAll(boxed.replaces, Buffer.from(wrapped).toString('base64'));
    }
    return text;
  };
}

async function unbox({ box, context }: BoxedKey, privateKey: string): Promise<Uint8Array> {
  const key = createPrivateKey({ key: Buffer.from(privateKey, 'base64'), ...PKCS8 });
  const opened = await compactDecrypt(atob(box), key).catch(() => undefined);
  if (opened?.protectedHeader.context === context) return opened.plaintext;
  throw new ApiError(
    'conflict',
    'the new cell cannot open a key from the old one. Do both run the same release?',
  );
}
