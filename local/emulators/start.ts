import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { extname } from 'node:path';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import type { Backend, Clients } from './clients.ts';
import type { Credentials } from './signature.ts';
import type { StorageOptions } from './storage.ts';
import { ThreadLink } from './thread-link.ts';

interface EmulatorOptions extends StorageOptions {
  /** Random by default. The secret is stored nowhere, so no signed URL outlasts the process. */
  credentials?: Credentials;
}

export interface ThreadData extends StorageOptions {
  credentials: Credentials;
  ports: Record<keyof Clients, MessagePort>;
}

interface Emulators {
  backend: Promise<Backend>;
  stop(): Promise<void>;
}

/** Starts DynamoDB, SQS and S3 on one free loopback port. */
export function startEmulators({
  credentials = { accessKeyId: 'waggle', secretAccessKey: randomBytes(32).toString('hex') },
  ...storage
}: EmulatorOptions): Emulators {
  const [dynamodb, sqs, s3] = [new MessageChannel(), new MessageChannel(), new MessageChannel()];
  const ports = { dynamodb: dynamodb.port2, sqs: sqs.port2, s3: s3.port2 };
  // `.ts` beside the source, `.js` beside the bundle.
  const worker = new Worker(new URL(`emulator-thread${extname(import.meta.url)}`, import.meta.url), {
    workerData: { ...storage, credentials, ports } satisfies ThreadData,
    transferList: Object.values(ports),
    execArgv: ['--no-warnings'],
    resourceLimits: { maxYoungGenerationSizeMb: 24 },
  });
  const exited = new Promise((resolve) => worker.once('exit', resolve));
  return {
    // Once they are up nothing listens for the thread's errors, so a crash ends the process, as it should.
    backend: once(worker, 'message').then(([url]) => ({
      url,
      credentials,
      links: {
        dynamodb: new ThreadLink(dynamodb.port1),
        sqs: new ThreadLink(sqs.port1),
        s3: new ThreadLink(s3.port1),
      },
    })),
    async stop() {
      worker.postMessage('stop');
      await exited;
    },
  };
}
