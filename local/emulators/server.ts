/** One endpoint for DynamoDB, SQS and S3, which serves only what is signed. */
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { AwsRequest } from './request.ts';
import { errorReply, serve } from './services.ts';
import { type Credentials, claimOf, verify } from './signature.ts';
import type { Storage } from './storage.ts';

/** It does not listen yet. */
export function createEmulatorServer(storage: Storage, credentials: Credentials): Server {
  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.once('close', () => response.writableFinished || gone.abort(null));
    const request = requestOf(incoming);
    const claim = claimOf(request);
    const { service } = claim;
    const { status, headers, body } = await verify(request, claim, credentials).then(
      (verified) => serve(storage, service, verified, gone.signal),
      (error: unknown) => errorReply(service, error),
    );
    // A sender that is refused half-way sees the answer only if the rest is read.
    incoming.resume();
    response.statusCode = status;
    response.setHeaders(new Map(Object.entries(headers ?? {})));
    if (typeof body === 'object') await pipeline(body, response);
    else response.end(body);
  }

  return createServer((incoming, response) => answer(incoming, response).catch(() => response.destroy()));
}

export function requestOf(incoming: IncomingMessage): AwsRequest {
  const [path = '', ...search] = (incoming.url ?? '').split('?');
  return {
    method: incoming.method ?? '',
    path,
    // Of a name that is repeated, the signature and the emulator both see only the last value.
    query: new Map(new URLSearchParams(search.join('?'))),
    headers: Object.fromEntries(
      Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]),
    ),
    body: incoming.iterator({ destroyOnReturn: false }),
  };
}
