import type { KMS } from '@aws-sdk/client-kms';
import type { Keyring } from './keyring.ts';

/** The client loads on first use: most invocations touch no secret. */
export function kmsKeyring(KeyId: string): Keyring {
  let client: Promise<KMS> | undefined;
  const kms = (): Promise<KMS> => {
    client ??= import('@aws-sdk/client-kms').then(({ KMS }) => new KMS({}));
    return client;
  };
  return {
    async wrap(Plaintext, context) {
      const { CiphertextBlob } = await (await kms()).encrypt({
        KeyId,
        Plaintext,
        EncryptionContext: { context },
      });
      if (!CiphertextBlob) throw new Error('KMS answered without a ciphertext');
      return CiphertextBlob;
    },
    async unwrap(CiphertextBlob, context) {
      const { Plaintext } = await (await kms()).decrypt({
        KeyId,
        CiphertextBlob,
        EncryptionContext: { context },
      });
      if (!Plaintext) throw new Error('KMS answered without a key');
      return Plaintext;
    },
  };
}
