/**
 * Reads Secrets Manager, in whichever account and Region an ARN names. Powertools' cache of parameters would not do:
 * it has no old value to give during an outage, and reads the time itself.
 */
import { timeouts } from '../runtime/aws-timeouts.ts';
import type { Clock } from '../runtime/host.ts';

/** A replaced value takes this long to reach every function. */
const FRESH_MS = 60_000;
/** How long an old value stands in while Secrets Manager cannot give a new one. */
const STALE_MS = 15 * 60_000;

const known = new Map<string, { value: string; at: number }>();

export async function readSecret(arn: string, clock: Pick<Clock, 'now'>): Promise<string> {
  const [last, now] = [known.get(arn), clock.now()];
  if (last && now - last.at < FRESH_MS) return last.value;
  try {
    const value = await fetchSecret(arn);
    known.set(arn, { value, at: now });
    return value;
  } catch (cause) {
    if (last && now - last.at < STALE_MS) return last.value;
    throw new Error(`cannot read the secret ${arn}: ${cause}`, { cause });
  }
}

/** The client loads on first use: most invocations read no secret. */
async function fetchSecret(SecretId: string): Promise<string> {
  const { GetSecretValueCommand, SecretsManagerClient } = await import('@aws-sdk/client-secrets-manager');
  const client = new SecretsManagerClient({
    region: SecretId.split(':')[3],
    requestHandler: timeouts(3000),
  });
  try {
    const { SecretString } = await client.send(new GetSecretValueCommand({ SecretId }));
    if (!SecretString) throw new Error('it holds no text');
    return SecretString;
  } finally {
    client.destroy();
  }
}
