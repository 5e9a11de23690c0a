/**
 * How a sealed value changes cells. Its text stays as it is. Its key is unwrapped by the old cell, crosses
 * the router encrypted for a key pair that the new cell made for this move, and is wrapped again there.
 */
import {
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  generateKeyPairSync,
  hkdfSync,
  type KeyObject,
} from 'node:crypto';
import type { BoxedKey } from '../../../protocol/admin/moves.ts';
import type { Cell } from '../../platform/cell.ts';
import { decrypt, encrypt, open, type Sealed, seal } from '../../platform/crypto/keyring.ts';
import type { Arrival } from '../../tenancy/move-state.ts';

const SPKI = { type: 'spki', format: 'der' } as const;
const PKCS8 = { type: 'pkcs8', format: 'der' } as const;
/** Of an X25519 public key in that form. */
const PUBLIC_KEY_BYTES = 44;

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

function agree(privateKey: KeyObject, theirs: Buffer): Uint8Array {
  const shared = diffieHellman({ privateKey, publicKey: createPublicKey({ key: theirs, ...SPKI }) });
  return new Uint8Array(hkdfSync('sha256', shared, '', 'waggle move', 32));
}

export async function boxKey(cell: Cell, { key, context }: Sealed, publicKey: string): Promise<BoxedKey> {
  const once = generateKeyPairSync('x25519');
  const plain = await cell.keyring.unwrap(Buffer.from(key, 'base64'), context);
  const boxed = encrypt(agree(once.privateKey, Buffer.from(publicKey, 'base64')), plain, context);
  return {
    replaces: key,
    context,
    box: Buffer.concat([once.publicKey.export(SPKI), boxed]).toString('base64'),
  };
}

/** Gives the JSON of an item or a blob, with these keys in it as this cell wraps them. */
export type Rewrap = (json: string, keys: BoxedKey[]) => Promise<string>;

export function rewrapFor(cell: Cell, tenant: string, arrival: Arrival): Rewrap {
  let opened: Promise<string> | undefined;
  const wrap = async ({ box, context }: BoxedKey) => {
    opened ??= open(cell.keyring, arrival.privateKey, contextOf(tenant));
    const privateKey = createPrivateKey({ key: Buffer.from(await opened, 'base64'), ...PKCS8 });
    const bytes = Buffer.from(box, 'base64');
    const key = decrypt(
      agree(privateKey, bytes.subarray(0, PUBLIC_KEY_BYTES)),
      bytes.subarray(PUBLIC_KEY_BYTES),
      context,
    );
    return Buffer.from(await cell.keyring.wrap(key, context)).toString('base64');
  };
  return async (json, keys) => {
    let text = json;
    for (const boxed of keys) text = text.replaceAll(boxed.replaces, await wrap(boxed));
    return text;
  };
}
