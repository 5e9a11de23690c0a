/** The worker thread that holds the emulators, so that they do not compete with the handlers' event loop. */
import { setMaxListeners } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { createEmulatorServer } from './emulators/server.ts';
import { serve } from './emulators/services.ts';
import { openStorage } from './emulators/storage.ts';
import type { ThreadData } from './emulators.ts';
import { closeServer, listenOnLoopback } from './loopback.ts';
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
