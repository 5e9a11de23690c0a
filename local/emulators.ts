import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Backend } from './clients.ts';

export interface EmulatorOptions {
  /** Without one, everything is held in memory. */
  dataDir: string | undefined;
  /** Two keys, since runners get signed SQS and S3 requests and so learn the second. */
  accessKeys: { dynamodb: string; sqsAndS3: string };
}

export type EmulatorUrls = EmulatorOptions['accessKeys'];

export interface Emulators {
  backend: Backend;
  stop(): Promise<void>;
}

/** Starts dynalite and fauxqs on free loopback ports. */
export async function startEmulators(
  options: EmulatorOptions,
  onCrash: (error: Error) => void,
): Promise<Emulators> {
  // `.ts` beside the source, `.js` beside the bundle.
  const worker = new Worker(new URL(`emulator-thread${extname(import.meta.url)}`, import.meta.url), {
    workerData: options,
    // Both emulators would otherwise take settings from the user's AWS_* variables.
    env: {},
    execArgv: ['--no-warnings'],
  });
  const exited = new Promise((resolve) => worker.once('exit', resolve));
  const [message] = await once(worker, 'message');
  const urls: EmulatorUrls = message;
  worker.on('error', onCrash);

  const sqsAndS3 = { url: urls.sqsAndS3, accessKey: options.accessKeys.sqsAndS3 };
  return {
    backend: {
      dynamodb: { url: urls.dynamodb, accessKey: options.accessKeys.dynamodb },
      sqs: sqsAndS3,
      s3: sqsAndS3,
    },
    async stop() {
      worker.postMessage('stop');
      await exited;
    },
  };
}
