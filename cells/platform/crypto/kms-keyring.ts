import type { Keyring } from './keyring.ts';

/** The client loads on first use: most invocations touch no secret. */
export function kmsKeyring(keyId: string): Keyring {
  let connected: Promise<Keyring> | undefined;
  const kms = (): Promise<Keyring> => {
    connected ??= import('./kms.ts').then(({ connectKms }) => connectKms(keyId));
    return connected;
  };
  return {
    wrap: async (plaintext, context) => (await kms()).wrap(plaintext, context),
    unwrap: async (wrapped, context) => (await kms()).unwrap(wrapped, context),
  };
}
