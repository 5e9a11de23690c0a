/** A whole cell in this process: the real handlers and the real SDK, on emulators. */
import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import * as z from 'zod';
import { CellConfig, type CellConfigInput } from '../cells/config.ts';
import type { Backend, Clients } from './clients.ts';
import { keptSecret, lockDataDir, privateFolder, scratchDataDir } from './data-dir.ts';
import { startEmulators } from './emulators.ts';
import type { HostOptions } from './triggers.ts';

type SettingsInput = NonNullable<CellConfigInput['settings']>;

export interface StackOptions extends HostOptions {
  /** Where everything is kept, safe from `kill -9`. Without it, the cell ends with `stop`. */
  dataDir?: string;
  /** Laid over `LOCAL_SETTINGS`. */
  settings?: SettingsInput;
  /** One URL for DynamoDB, SQS and S3, such as LocalStack's, to use in place of the emulators. */
  endpoint?: string;
}

export interface Stack {
  url: string;
  adminToken: string;
  config: CellConfig;
  /** The host's own, which provision and poll. No function uses them. */
  clients: Clients;
  stop(): Promise<void>;
}

/** Calls cost nothing here and somebody is usually watching. Leases stay long enough for a busy laptop. */
export const LOCAL_SETTINGS = {
  leaseMs: 20_000,
  heartbeatMs: 1000,
  flushMs: 100,
  watchedFlushMs: 100,
  offerVisibilitySeconds: 2,
  spillAfterMs: 500,
  sweepSeconds: 1,
  followUpMs: 3000,
  cacheMs: 1000,
  // An emulator that shares its cores with the jobs is often slow, and never for the breaker's reasons.
  breaker: { slowCallMs: 3000, openMs: 2000, rampMs: 3000 },
} satisfies SettingsInput;

const Identity = z.object({
  cell: z.string(),
  adminToken: z.string(),
  accessKeys: z.object({ dynamodb: z.string(), sqsAndS3: z.string() }),
});

function newIdentity(): z.infer<typeof Identity> {
  const random = (bytes: number) => randomBytes(bytes).toString('hex');
  return {
    // Unique, so that cells can share one external endpoint.
    cell: `local${random(4)}`,
    adminToken: random(32),
    accessKeys: { dynamodb: random(16), sqsAndS3: random(16) },
  };
}

export async function startStack(options: StackOptions = {}): Promise<Stack> {
  // With memory to spare, V8 lets a heap grow fourfold between collections, and a busy cell would take 700 MB.
  setFlagsFromString('--heap-growing-percent=50');
  await using cleanup = new AsyncDisposableStack();
  const dataDir = await (options.dataDir ? lockDataDir(options.dataDir) : scratchDataDir());
  cleanup.defer(dataDir.release);
  const folder = await privateFolder(dataDir.path, 'cell');
  const keyFile = join(folder, 'key');
  await keptSecret(keyFile, async () => randomBytes(32));
  const kept = await keptSecret(join(folder, 'identity.json'), async () => JSON.stringify(newIdentity()));
  const { cell, adminToken, accessKeys } = Identity.parse(JSON.parse(kept.toString()));

  // The emulators' thread starts up while this one loads the SDK and the handlers.
  const emulators = options.endpoint
    ? undefined
    : startEmulators({ dataDir: options.dataDir && folder, accessKeys });
  cleanup.defer(async () => emulators?.stop());
  const [{ createClients, destroyClients, externalBackend }, { provision }, { hostFunctions }, emulated] =
    await Promise.all([
      import('./clients.ts'),
      import('./provision.ts'),
      import('./triggers.ts'),
      emulators?.backend,
    ]);
  const backend: Backend = emulated ?? externalBackend(options.endpoint ?? '');

  const clients = cleanup.adopt(createClients(backend, 'polling'), destroyClients);
  const config = CellConfig.parse({
    ...(await provision(clients, cell, backend.sqs.url)),
    key: { file: keyFile },
    adminToken: { sha256: createHash('sha256').update(adminToken).digest('hex') },
    settings: {
      ...LOCAL_SETTINGS,
      ...options.settings,
      breaker: { ...LOCAL_SETTINGS.breaker, ...options.settings?.breaker },
    },
  });
  const url = await hostFunctions({ options, config, backend, clients, cleanup });

  const running = cleanup.move();
  let stopped: Promise<void> | undefined;
  return { url, adminToken, config, clients, stop: () => (stopped ??= running.disposeAsync()) };
}
