import { once } from 'node:events';
import { extname } from 'node:path';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import type { Backend } from './clients.ts';
import { ThreadLink } from './thread-link.ts';

interface EmulatorOptions {
  /** Without one, everything is held in memory. */
  dataDir: string | undefined;
  /** Two keys, since runners get signed SQS and S3 requests and so learn the second. */
  accessKeys: { dynamodb: string; sqsAndS3: string };
}

export interface ThreadData extends EmulatorOptions {
  ports: Record<keyof EmulatorUrls, MessagePort>;
}

export type EmulatorUrls = EmulatorOptions['accessKeys'];

interface Emulators {
  backend: Promise<Backend>;
  stop(): Promise<void>;
}

/** Starts dynalite and fauxqs on free loopback ports. */
export function startEmulators(options: EmulatorOptions): Emulators {
  const [dynamodb, sqsAndS3] = [new MessageChannel(), new MessageChannel()];
  const workerData: ThreadData = {
    ...options,
    ports: { dynamodb: dynamodb.port2, sqsAndS3: sqsAndS3.port2 },
  };
  // `.ts` beside the source, `.js` beside the bundle.
  const worker = new Worker(new URL(`emulator-thread${extname(import.meta.url)}`, import.meta.url), {
    workerData,
    transferList: Object.values(workerData.ports),
    // Both emulators would otherwise take settings from the user's AWS_* variables.
    env: { XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? '' },
    execArgv: ['--no-warnings'],
    resourceLimits: { maxYoungGenerationSizeMb: 24 },
  });
  const exited = new Promise((resolve) => worker.once('exit', resolve));
  // Once they are up nothing listens for the thread's errors, so a crash ends the process, as it should.
  const backend = once(worker, 'message').then(([message]): Backend => {
    const urls: EmulatorUrls = message;
    const service = (name: keyof EmulatorUrls, { port1 }: MessageChannel) => ({
      url: urls[name],
      accessKey: options.accessKeys[name],
      link: new ThreadLink(port1),
    });
    const fauxqs = service('sqsAndS3', sqsAndS3);
    return { dynamodb: service('dynamodb', dynamodb), sqs: fauxqs, s3: fauxqs };
  });
  return {
    backend,
    async stop() {
      worker.postMessage('stop');
      await exited;
    },
  };
}
