/** A whole cell in this process: the real handlers and the real SDK, on emulators. */
import { createHash, randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import type { APIGatewayProxyEventV2, SQSEvent } from 'aws-lambda';
import * as z from 'zod';
import { CellConfig, type CellConfigInput } from '../cells/config.ts';
import { FUNCTIONS, type FunctionName, QUEUES, queueName } from '../cells/topology.ts';
import { connectCell } from '../functions/connect.ts';
import { type Backend, type Clients, createClients, externalBackend } from './clients.ts';
import { keptSecret, lockDataDir, privateFolder, scratchDataDir } from './data-dir.ts';
import { startEmulators } from './emulators.ts';
import { consume } from './event-source.ts';
import { createGateway, type Integration } from './gateway.ts';
import { HANDLERS, lambdaContext, oneAtATime } from './handlers.ts';
import { createLogger, type LogRecord } from './logger.ts';
import { closeServer, listenOnLoopback } from './loopback.ts';
import { provision, queueArn } from './provision.ts';

type SettingsInput = NonNullable<CellConfigInput['settings']>;

export interface StackOptions {
  /** Where everything is kept, safe from `kill -9`. Without it, the cell ends with `stop`. */
  dataDir?: string;
  /** The API's port. A free one by default. */
  port?: number;
  /** Laid over `LOCAL_SETTINGS`. */
  settings?: SettingsInput;
  /** One URL for DynamoDB, SQS and S3, such as LocalStack's, to use in place of the emulators. */
  endpoint?: string;
  /** The functions to host. All by default. One that is left out answers 503, or leaves its queue alone. */
  functions?: FunctionName[];
  /** Called with each function's own clients before their first use, to add SDK middleware. */
  instrument?: (clients: Clients, functionName: FunctionName) => void;
  /** Wraps every invocation. A throw counts as a crash of the function. */
  aroundInvoke?: <Result>(
    invoke: () => Promise<Result>,
    functionName: FunctionName,
    event: APIGatewayProxyEventV2 | SQSEvent,
  ) => Promise<Result>;
  /** When a message that failed comes back. By default after 1 s, then 2 s, 4 s and so on. */
  retrySeconds?: number;
  onLog?: (record: LogRecord) => void;
  /** The emulators have died, and with them the cell. */
  onCrash?: (error: Error) => void;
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

const INVOCATIONS_PER_QUEUE = 4;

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
  await using cleanup = new AsyncDisposableStack();
  const dataDir = await (options.dataDir ? lockDataDir(options.dataDir) : scratchDataDir());
  cleanup.defer(dataDir.release);
  const folder = await privateFolder(dataDir.path, 'cell');
  const keyFile = join(folder, 'key');
  await keptSecret(keyFile, async () => randomBytes(32));
  const kept = await keptSecret(join(folder, 'identity.json'), async () => JSON.stringify(newIdentity()));
  const { cell, adminToken, accessKeys } = Identity.parse(JSON.parse(kept.toString()));

  let backend: Backend;
  if (options.endpoint) {
    backend = externalBackend(options.endpoint);
  } else {
    const emulators = await startEmulators({ dataDir: options.dataDir && folder, accessKeys }, (error) => {
      if (!options.onCrash) throw error;
      options.onCrash(error);
    });
    cleanup.defer(emulators.stop);
    backend = emulators.backend;
  }

  const clients = cleanup.adopt(createClients(backend, 'polling'), destroyClients);
  const config = CellConfig.parse({
    ...(await provision(clients, cell, backend.sqs.url)),
    key: { file: keyFile },
    adminTokenSha256: createHash('sha256').update(adminToken).digest('hex'),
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

interface Hosting {
  options: StackOptions;
  config: CellConfig;
  backend: Backend;
  clients: Clients;
  cleanup: AsyncDisposableStack;
}

/** Connects each function to its triggers. Returns the API's URL. */
async function hostFunctions({ options, config, backend, clients, cleanup }: Hosting): Promise<string> {
  const { onLog = () => {}, aroundInvoke = (invoke) => invoke() } = options;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const hostLogger = createLogger('host', onLog);
  const report = (what: string) => (error: unknown) => {
    if (!stopping.signal.aborted) hostLogger.error(what, { error });
  };
  const integrations: Integration[] = [];
  const starts: (() => Promise<void>)[] = [];

  for (const name of Object.keys(FUNCTIONS).filter((key): key is FunctionName => key in FUNCTIONS)) {
    const { triggers } = FUNCTIONS[name];
    const prefixes = triggers.flatMap((trigger) => (trigger.kind === 'http' ? trigger.prefixes : []));
    if (options.functions && !options.functions.includes(name)) {
      integrations.push(...prefixes.map((prefix) => ({ prefix, invoke: async () => ({ statusCode: 503 }) })));
      continue;
    }
    const own = cleanup.adopt(createClients(backend, 'function'), destroyClients);
    options.instrument?.(own, name);
    const cell = connectCell(config, { clients: own, logger: createLogger(name, onLog) });
    const entry = HANDLERS[name];

    if (entry.kind === 'http') {
      const handler = entry.create(cell);
      const invoke: Integration['invoke'] = (event) =>
        aroundInvoke(() => handler(event, lambdaContext(name)), name, event);
      integrations.push(...prefixes.map((prefix) => ({ prefix, invoke })));
      continue;
    }
    const handler = oneAtATime(() => entry.create(cell));
    for (const trigger of triggers) {
      if (trigger.kind === 'http') continue;
      const queue = queueName(config.name, trigger.queue);
      const queueUrl = config.queueUrlPrefix + queue;
      if (trigger.kind === 'every-minute') {
        const message = { QueueUrl: queueUrl, MessageBody: JSON.stringify(trigger.message) };
        const send = () =>
          clients.sqs.send(new SendMessageCommand(message)).catch(report('the timer failed'));
        starts.push(async () => {
          cleanup.adopt(setInterval(send, 60_000), clearInterval);
          await send();
        });
        continue;
      }
      const { visibilitySeconds } = QUEUES[trigger.queue];
      starts.push(() =>
        consume(
          {
            sqs: clients.sqs,
            queueUrl,
            queueArn: queueArn(queue),
            batchSize: trigger.batchSize,
            concurrency: Math.min(trigger.maxConcurrency, INVOCATIONS_PER_QUEUE),
            retrySeconds: (receives) =>
              options.retrySeconds ?? Math.min(2 ** (receives - 1), visibilitySeconds),
            invoke: (event) => aroundInvoke(() => handler(event, lambdaContext(name)), name, event),
            onError: report(`${name} failed`),
          },
          stopping.signal,
        ),
      );
    }
  }

  const gateway = createGateway(integrations, report('a request failed'));
  const url = await listenOnLoopback(gateway, options.port);
  const loops = starts.map((start) => start());
  cleanup.defer(async () => {
    stopping.abort();
    await Promise.all([closeServer(gateway), ...loops]);
  });
  return url;
}

function destroyClients({ dynamodb, sqs, s3 }: Clients): void {
  for (const client of [dynamodb, sqs, s3]) client.destroy();
}
