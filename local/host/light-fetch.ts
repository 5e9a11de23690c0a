/**
 * The same requests as `fetch` makes of a local cell, for less CPU: the built-in one first compiles a parser, and
 * wraps every body in web streams. These take plain HTTP and whole bodies, and follow no redirect.
 */
import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import type { Send } from '../../protocol/client/client.ts';

/** Like Node's global agent, which the environment could send through a proxy. */
const agent = new Agent({ keepAlive: true, timeout: 5000 });

export const lightFetch: Send = async (url, { method, headers, body, signal }) => {
  const content = typeof body === 'object' ? await body.bytes() : body;
  const sent = request(url, { method, headers, signal, agent });
  // Once the response has begun, reading it meets the same error.
  sent.on('error', () => {});
  const [response]: IncomingMessage[] = await once(sent.end(content), 'response');
  const status = response?.statusCode ?? 0;
  const bytes = Buffer.concat((await response?.toArray()) ?? []);
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: { get: (name) => response?.headers[name]?.toString() ?? null },
    text: async () => bytes.toString(),
    arrayBuffer: async () => new Uint8Array(bytes).buffer,
  };
};
