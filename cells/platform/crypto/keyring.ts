/** Envelope encryption: each value has a key of its own, which only the cell's key can unwrap. */
import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import * as z from 'zod';

/** `context` is kept for a move, which wraps `key` anew wherever a declaration says that there is one. It opens nothing. */
export const Sealed = z.object({ key: z.base64(), text: z.base64(), context: z.string() });
export type Sealed = z.infer<typeof Sealed>;

/** `context` says whose value it is and where it belongs. A value copied elsewhere does not open. */
export interface Keyring {
  wrap(key: Uint8Array, context: string): Promise<Uint8Array>;
  unwrap(wrapped: Uint8Array, context: string): Promise<Uint8Array>;
}

export async function seal(keyring: Keyring, text: string, context: string): Promise<Sealed> {
  const key = randomBytes(32);
  return {
    key: Buffer.from(await keyring.wrap(key, context)).toString('base64'),
    text: encrypt(key, Buffer.from(text), context).toString('base64'),
    context,
  };
}

export async function open(keyring: Keyring, sealed: Sealed, context: string): Promise<string> {
  const key = await keyring.unwrap(Buffer.from(sealed.key, 'base64'), context);
  return decrypt(key, Buffer.from(sealed.text, 'base64'), context).toString();
}

export function fileKeyring(path: string): Keyring {
  return {
    wrap: async (key, context) => encrypt(await readFile(path), key, context),
    unwrap: async (wrapped, context) => decrypt(await readFile(path), wrapped, context),
  };
}

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

export function encrypt(key: Uint8Array, plain: Uint8Array, context: string): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(context));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

export function decrypt(key: Uint8Array, sealed: Uint8Array, context: string): Buffer {
  const decipher = createDecipheriv('aes-256-gcm', key, sealed.subarray(0, NONCE_BYTES), {
    authTagLength: TAG_BYTES,
  });
  decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
}
