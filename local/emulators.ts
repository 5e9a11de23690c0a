import { once } from 'node:events';
import { getCompileCacheDir } from 'node:module';
import { dirname, extname } from 'node:path';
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
  backend: Promise<Backend>;
  stop(): Promise<void>;
}

/** Starts dynalite and fauxqs on free loopback ports. */
export function startEmulators(options: EmulatorOptions): Emulators {
  const compileCache = getCompileCacheDir();
  // `.ts` beside the source, `.js` beside the bundle.
  const worker = new Worker(new URL(`emulator-thread${extname(import.meta.url)}`, import.meta.url), {
    workerData: options,
    // Both emulators would otherwise take settings from the user's AWS_* variables.
    env: compileCache ? { NODE_COMPILE_CACHE: dirname(compileCache) } : {},
    execArgv: ['--no-warnings'],
    resourceLimits: { maxYoungGenerationSizeMb: 24 },
  });
  const exited = new Promise((resolve) => worker.once('exit', resolve));
  // Once they are up nothing listens for the thread's errors, so a crash ends the process, as it should.
  const backend = once(worker, 'message').then(([message]): Backend => {
    const urls: EmulatorUrls = message;
    const sqsAndS3 = { url: urls.sqsAndS3, accessKey: options.accessKeys.sqsAndS3 };
    return {
      dynamodb: { url: urls.dynamodb, accessKey: options.accessKeys.dynamodb },
      sqs: sqsAndS3,
      s3: sqsAndS3,
    };
  });
  return {
    backend,
    async stop() {
      worker.postMessage('stop');
      await exited;
    },
  };
}
