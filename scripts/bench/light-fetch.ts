import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';

/**
 * The same HTTP requests as `fetch` makes, for less CPU. Runners and clients have machines of their own, but
 * here they share the cell's thread, and the built-in `fetch` would be an eighth of what is measured.
 */
export const lightFetch: typeof fetch = async (url, { method, headers, body, signal } = {}) => {
  const sent = request(String(url), {
    method,
    headers: Object.fromEntries(new Headers(headers)),
    signal: signal ?? undefined,
  });
  const [response]: IncomingMessage[] = await once(sent.end(body), 'response');
  return new Response(response && (await text(response)), {
    status: response?.statusCode,
    headers: { 'content-type': response?.headers['content-type'] ?? '' },
  });
};
