/** The worker thread that holds the emulators, so that they do not compete with the handlers' event loop. */
import { setMaxListeners } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { closeServer, listenOnLoopback } from '../core/loopback.ts';
import { createEmulatorServer } from './server.ts';
import { serve } from './services.ts';
import type { ThreadData } from './start.ts';
import { openStorage } from './storage.ts';
import { serveLink } from './thread-link.ts';

const options: ThreadData = workerData;

const storage = await openStorage(options);
const server = createEmulatorServer(storage, options.credentials);
const { signal: never } = new AbortController();
setMaxListeners(0, never);
for (const [service, port] of Object.entries(options.ports))
  serveLink(port, (request) => serve(storage, service, request, never));
parentPort?.postMessage(await listenOnLoopback(server));

parentPort?.once('message', async () => {
  await closeServer(server);
  await storage.close();
  process.exit();
});
