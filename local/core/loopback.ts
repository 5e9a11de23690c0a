import { once } from 'node:events';
import type { Server } from 'node:http';
import { CannotStart } from './cannot-start.ts';

const LOOPBACK = '127.0.0.1';

/** Every local server listens through here. Port 0 takes a free one. Returns the server's URL. */
export async function listenOnLoopback(server: Server, port = 0): Promise<string> {
  // A server that closes idle connections races with the client that is about to reuse one.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, LOOPBACK), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === 'EADDRINUSE' ? 'it is in use' : cause.message;
    throw new CannotStart(`cannot listen on port ${port}: ${why}. Choose another port`, { cause });
  });
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('the server has no TCP port');
  return `http://${LOOPBACK}:${address.port}`;
}

export function closeServer(server: Server): Promise<void> {
  return new Promise((resolve) => {
    server.close(() => resolve());
    server.closeAllConnections();
  });
}
