/**
 * The same requests as `fetch` makes of a local cell, for less CPU: the built-in one first compiles a parser, and
 * wraps every body in web streams. These take plain HTTP and whole bodies, and follow no redirect.
 */
import { addAbortListener, once } from 'node:events';
import { type IncomingMessage, request, type Server } from 'node:http';
import type { Reply, Send } from '../../protocol/client/client.ts';
import { exchange } from './exchange.ts';

export const lightFetch: Send = async (url, { method, headers, body, signal }) => {
  const bytes = await whole(body);
  const sent = request(url, { method, headers, signal });
  // Once the response has begun, reading it meets the same error.
  sent.on('error', () => {});
  const [response]: IncomingMessage[] = await once(sent.end(bytes), 'response');
  return replyOf(
    response?.statusCode ?? 0,
    response?.headers ?? {},
    Buffer.concat((await response?.toArray()) ?? []),
  );
};

/** What is meant for `server`, which listens in this thread at `origin`, does not go through a socket. */
export function shortcutTo(server: Server, origin: string): Send {
  const { host } = new URL(origin);
  return async (url, init) => {
    if (!url.startsWith(`${origin}/`)) return lightFetch(url, init);
    const { method = 'GET', headers, signal } = init;
    const body = (await whole(init.body)) ?? '';
    signal?.throwIfAborted();
    const { promise: aborted, reject } = Promise.withResolvers<never>();
    using _ = signal && addAbortListener(signal, () => reject(signal.reason));
    const answering = exchange(server, {
      method,
      url: url.slice(origin.length),
      headers: { ...headers, host },
      body,
    });
    const answer = await Promise.race([answering, aborted]);
    return replyOf(answer.statusCode, answer.headers, Buffer.from(answer.body));
  };
}

async function whole(body: string | Blob | undefined): Promise<string | Uint8Array | undefined> {
  return typeof body === 'object' ? body.bytes() : body;
}

function replyOf(status: number, headers: IncomingMessage['headers'], bytes: Buffer): Reply {
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: { get: (name) => headers[name]?.toString() ?? null },
    text: async () => bytes.toString(),
    arrayBuffer: async () => new Uint8Array(bytes).buffer,
  };
}
