/** Stands between a process and the emulators, to count, delay or hold each request that its SDK sends. */
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { omit } from 'es-toolkit';
import { closeServer, listenOnLoopback } from '../../../local/core/loopback.ts';

const LONG_POLL_MS = 20_000;

interface StoreCall {
  /** The operation, such as `PutItem`, or for S3 such as `S3 PUT`. */
  name: string;
  body: Buffer;
  /** Resolves once the store has acted. It works also when the caller has died. */
  send(): Promise<void>;
}

export interface StoreProxy extends AsyncDisposable {
  url: string;
  /** The caller gets the store's answer when this resolves. If the call was not sent, its connection breaks. */
  intercept(call: StoreCall): Promise<void>;
}

export async function startStoreProxy(target: string): Promise<StoreProxy> {
  async function pass(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: path, headers } = incoming;
    const body = await buffer(incoming);
    const name = headers['x-amz-target']?.toString().split('.')[1] ?? `S3 ${method}`;
    // Its workers get no messages, or their calls would mix with those of a push.
    if (name === 'ReceiveMessage') return void setTimeout(() => response.end('{}'), LONG_POLL_MS).unref();
    const reply = Promise.withResolvers<IncomingMessage>();
    let isSent = false;
    await proxy.intercept({
      name,
      body,
      async send() {
        isSent = true;
        // With the host that was signed.
        const options = { method, path, headers: omit(headers, ['expect']) };
        request(target, options, reply.resolve).on('error', reply.reject).end(body);
        await reply.promise;
      },
    });
    if (!isSent) return void response.destroy();
    const answer = await reply.promise;
    await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers));
  }

  const server = createServer((incoming, response) =>
    pass(incoming, response).catch(() => response.destroy()),
  );
  const proxy: StoreProxy = {
    url: await listenOnLoopback(server),
    intercept: (call) => call.send(),
    [Symbol.asyncDispose]: () => closeServer(server),
  };
  return proxy;
}
