/** The worker thread that holds the emulators, so that they do not compete with the handlers' event loop. */
/// <reference path="./dynalite.d.ts" />
import type { IncomingMessage, Server } from 'node:http';
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import dynalite from 'dynalite';
import type { EmulatorUrls, ThreadData } from './emulators.ts';
import { createFauxqs } from './fauxqs.ts';
import { closeIteratorsAfterUse } from './level-iterators.ts';
import { closeServer, listenOnLoopback } from './loopback.ts';
import { serveLink } from './thread-link.ts';

const { dataDir, accessKeys, ports }: ThreadData = workerData;

/**
 * The emulators check no signature and welcome every origin. The access key id that a signed request
 * names is random, so it serves as a password against web pages and this machine's other users.
 */
function requireAccessKey(server: Server, accessKey: string): void {
  const listeners = server.listeners('request');
  const namesKey = ({ headers, url }: IncomingMessage) =>
    headers.authorization?.includes(`Credential=${accessKey}/`) ||
    url?.includes(`X-Amz-Credential=${accessKey}%2F`);

  server.removeAllListeners('request').on('request', (request, response) => {
    if (!namesKey(request)) {
      response.writeHead(403, { connection: 'close' }).end('This emulator serves only its own cell.\n');
      return;
    }
    for (const listener of listeners) listener.call(server, request, response);
  });
}

closeIteratorsAfterUse();
const table = dynalite({ createTableMs: 0, path: dataDir && join(dataDir, 'dynamodb') });
// dynalite rethrows a request's errors, so a caller that hung up would end this thread.
table.on('request', (request: IncomingMessage) => request.removeAllListeners('error'));
const fauxqs = await createFauxqs(dataDir && join(dataDir, 'sqs-s3'));
requireAccessKey(table, accessKeys.dynamodb);
requireAccessKey(fauxqs.server, accessKeys.sqsAndS3);
serveLink(ports.dynamodb, table);
serveLink(ports.sqsAndS3, fauxqs.server);

const urls: EmulatorUrls = {
  dynamodb: await listenOnLoopback(table),
  sqsAndS3: await listenOnLoopback(fauxqs.server),
};
parentPort?.postMessage(urls);

parentPort?.once('message', async () => {
  await Promise.all([closeServer(table), fauxqs.close()]);
  process.exit();
});
