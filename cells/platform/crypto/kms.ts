import { DecryptCommand, EncryptCommand, KMSClient } from '@aws-sdk/client-kms';
import { timeouts } from '../runtime/aws-timeouts.ts';
import type { Keyring } from './keyring.ts';

export function connectKms(KeyId: string): Keyring {
  // Its three tries fit within the time of a runner's request.
  const client = new KMSClient({ requestHandler: timeouts(3000) });
  return {
    async wrap(Plaintext, context) {
      const { CiphertextBlob } = await client.send(
        new EncryptCommand({ KeyId, Plaintext, EncryptionContext: { context } }),
      );
      if (!CiphertextBlob) throw new Error('KMS answered without a ciphertext');
      return CiphertextBlob;
    },
    async unwrap(CiphertextBlob, context) {
      const { Plaintext } = await client.send(
        new DecryptCommand({ KeyId, CiphertextBlob, EncryptionContext: { context } }),
      );
      if (!Plaintext) throw new Error('KMS answered without a key');
      return Plaintext;
    },
  };
}
