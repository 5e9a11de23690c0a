/**
 * A push over HTTP is two requests: the listing of refs, and the commands. When the second follows at once on the same
 * connection, it goes by the first one's authorization. That gives a client nothing that it would not have by sending
 * its commands first and its pack slowly.
 */
import type { Socket } from 'node:net';
import type { GitAccess } from '../../../cells/access/git-access.ts';
import { authorizeContents, noteAccess } from '../core/access.ts';
import type { Exchange } from '../core/call.ts';
import { credentialOf } from '../core/credentials.ts';

/** From the start of the listing. A round trip and a small pack fit in it. */
export const SAME_PUSH_MS = 200;

const listings = new WeakMap<Socket, { key: string; at: number; access: GitAccess }>();

export async function authorizePush({ call, request }: Exchange, name: string): Promise<GitAccess> {
  const { socket, method } = request;
  const credential = credentialOf(request);
  // A proxy may send several clients' requests over one connection.
  const [key, at] = [JSON.stringify([credential, name]), call.cell.clock.now()];
  const listing = listings.get(socket);
  listings.delete(socket);
  if (method === 'POST' && listing?.key === key && at - listing.at < SAME_PUSH_MS) {
    noteAccess(call, listing.access);
    return listing.access;
  }
  const access = await authorizeContents(call, credential, name, 'push');
  if (method === 'GET') listings.set(socket, { key, at, access });
  return access;
}
