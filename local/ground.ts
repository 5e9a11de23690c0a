/** What local cells stand on: a data folder, and the emulators or an endpoint in their place. */
import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { Backend, Clients } from './clients.ts';
import { keptSecret, lockDataDir } from './data-dir.ts';
import { startEmulators } from './emulators.ts';

export interface GroundOptions {
  /** Where everything is kept, safe from `kill -9`. Without it, all ends with `stop`. */
  dataDir?: string;
  /** One URL for DynamoDB, SQS and S3, such as LocalStack's, to use in place of the emulators. */
  endpoint?: string;
  /** For one command's runs: the cell does nothing before it must, and its calls take the shortest way. */
  throwaway?: boolean;
}

export interface Ground {
  /** What the names of its router's table, bucket and queues have in them. Unique, so that many can share one endpoint. */
  name: string;
  /** The same before a cell's letter. On emulators of its own there is none, so a cell calls itself what people call it. */
  cellPrefix: string;
  /** For keys and tokens. */
  folder: string;
  backend: Backend;
  /** The host's own, which provision and poll. Only a throwaway cell's functions use them. */
  clients: Clients;
  throwaway: boolean;
}

const Identity = z.object({
  name: z.string(),
  accessKeys: z.object({ dynamodb: z.string(), sqsAndS3: z.string() }),
});

const random = (bytes: number) => randomBytes(bytes).toString('hex');

function newIdentity(): z.infer<typeof Identity> {
  return { name: `local${random(4)}`, accessKeys: { dynamodb: random(16), sqsAndS3: random(16) } };
}

async function openDataDir(path: string, cleanup: AsyncDisposableStack) {
  const { folder } = cleanup.use(await lockDataDir(path));
  const kept = await keptSecret(join(folder, 'identity.json'), async () => JSON.stringify(newIdentity()));
  return { folder, ...Identity.parse(JSON.parse(kept.toString())) };
}

export async function prepareGround(options: GroundOptions, cleanup: AsyncDisposableStack): Promise<Ground> {
  const { folder, name, accessKeys } = options.dataDir
    ? await openDataDir(options.dataDir, cleanup)
    : { folder: cleanup.use(mkdtempDisposableSync(join(tmpdir(), 'waggle-cell-'))).path, ...newIdentity() };

  // The emulators' thread starts up while this one loads the SDK and the handlers.
  const emulators = options.endpoint
    ? undefined
    : startEmulators({ dataDir: options.dataDir && folder, accessKeys });
  cleanup.defer(async () => emulators?.stop());
  const [{ createClients, destroyClients, externalBackend }, emulated] = await Promise.all([
    import('./clients.ts'),
    emulators?.backend,
    import('./provision.ts'),
    import('./triggers.ts').then(({ loadFunctions }) => loadFunctions(options.throwaway)),
  ]);
  const backend = emulated ?? externalBackend(options.endpoint ?? '');
  const clients = cleanup.adopt(
    createClients(backend, options.throwaway ? 'throwaway' : 'polling'),
    destroyClients,
  );
  return {
    name,
    cellPrefix: emulated ? '' : name,
    folder,
    backend,
    clients,
    throwaway: options.throwaway ?? false,
  };
}

export async function keptToken({ folder }: Ground, file: string): Promise<string> {
  return (await keptSecret(join(folder, file), async () => random(32))).toString();
}
