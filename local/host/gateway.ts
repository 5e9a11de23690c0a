/** What CloudFront and API Gateway do on AWS: the dashboard's files, and HTTP to a Lambda event in format 2.0 and back. */

import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { Streamed } from '../../functions/adapters/stream.ts';
import { destinationOf, SECURITY_HEADERS } from '../../protocol/ci/edge.ts';
import { type ErrorCode, STATUS } from '../../protocol/core/errors.ts';
import { closeServer, isOwnRequest } from '../core/loopback.ts';
import { httpEvent } from './lambda-events.ts';
import { siteFile, WEB_FOLDER } from './site.ts';
import { TokenConcurrency } from './token-concurrency.ts';

export interface Integration {
  /** The longest prefix that matches a path wins. */
  prefix: string;
  invoke(
    event: APIGatewayProxyEventV2,
    gone: AbortSignal,
  ): Promise<APIGatewayProxyStructuredResultV2 | Streamed>;
}

interface Gateway extends Server {
  /** Also waits for the streams, which have seats to give back. */
  stop(): Promise<void>;
}

/** Lambda's limit on an event. */
const MAX_BODY_BYTES = 6 * 1024 * 1024;

/** `integrations` may grow until the first request. `web` is the folder of the dashboard's built files, and `gitUrl` the cell's git service. */
export function createGateway(
  integrations: Integration[],
  onError: (error: unknown) => void,
  web = WEB_FOLDER,
  gitUrl?: string,
): Gateway {
  const streams = new Set<Promise<void>>();
  const concurrency = new TokenConcurrency();

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!isOwnRequest(request.headers)) {
      return refuse(
        response,
        'forbidden',
        'a local cell answers only to 127.0.0.1 or localhost, and to no other site',
      );
    }
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) response.setHeader(name, value);
    const [path = '/'] = (request.url ?? '/').split('?');
    const to = destinationOf(path);
    const reads = request.method === 'GET' || request.method === 'HEAD';
    if ((to === 'page' || to === 'asset') && reads) return reply(response, await siteFile(web, to, path));
    if (to === 'git' && gitUrl) {
      // It has been checked above, and the git service would take it for another site's.
      delete request.headers.origin;
      const [{ proxy }, left] = [await import('../../services/git/relay/proxy.ts'), new AbortController()];
      response.once('close', () => left.abort());
      return proxy(gitUrl, request, response, left.signal).catch((error: unknown) => {
        if (!left.signal.aborted) throw error;
      });
    }
    const [integration] = integrations
      .filter(({ prefix }) => path.startsWith(prefix))
      .sort((a, b) => b.prefix.length - a.prefix.length);
    if (!integration) return refuse(response, 'not-found', 'no such route');

    const body = await readBody(request);
    if (!body) return refuse(response, 'too-large', `a request holds at most ${MAX_BODY_BYTES} bytes`);
    const gone = new AbortController();
    if (to === 'stream') response.once('close', () => gone.abort());
    const result = await concurrency.serve(path, request.headers.authorization, () =>
      integration.invoke(toEvent(request, body), gone.signal),
    );
    if (!result) {
      response.setHeader('retry-after', 1);
      return refuse(
        response,
        'rate-limited',
        'this token has too many requests under way. Try again in 1 s.',
      );
    }
    if (!isStreamed(result)) return reply(response, result);
    const stream = pour(response, result, gone.signal).finally(() => streams.delete(stream));
    streams.add(stream);
    await stream;
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error: unknown) => {
      if (!request.complete) return;
      onError(error);
      if (response.headersSent) response.destroy();
      else refuse(response, 'internal', 'the function failed');
    });
  });
  return Object.assign(server, {
    async stop() {
      await closeServer(server);
      await Promise.allSettled(streams);
    },
  });
}

function isStreamed(result: APIGatewayProxyStructuredResultV2 | Streamed): result is Streamed {
  return typeof result.body === 'object';
}

async function pour(
  response: ServerResponse,
  { statusCode, headers, body }: Streamed,
  gone: AbortSignal,
): Promise<void> {
  response.writeHead(statusCode, headers);
  for await (const text of body) {
    if (!response.write(text)) await once(response, 'drain', { signal: gone }).catch(() => {});
  }
  response.end();
}

/** An oversized body is read to its end and dropped, so that its sender gets to see the refusal. */
async function readBody(request: AsyncIterable<Buffer>): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    bytes += chunk.length;
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return bytes <= MAX_BODY_BYTES ? Buffer.concat(chunks) : undefined;
}

function toEvent(request: IncomingMessage, body: Buffer): APIGatewayProxyEventV2 {
  const { method = 'GET', url: target = '/', headersDistinct } = request;
  return httpEvent({ method, target, headers: { ...headersDistinct, 'x-forwarded-proto': ['http'] }, body });
}

function reply(response: ServerResponse, result: APIGatewayProxyStructuredResultV2): void {
  response.statusCode = result.statusCode ?? 200;
  for (const [name, value] of Object.entries(result.headers ?? {})) response.setHeader(name, String(value));
  if (result.cookies?.length) response.setHeader('set-cookie', result.cookies);
  response.end(result.body ?? '', result.isBase64Encoded ? 'base64' : 'utf8');
}

function refuse(response: ServerResponse, code: ErrorCode, message: string): void {
  reply(response, {
    statusCode: STATUS[code],
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ error: { code, message } }),
  });
}
