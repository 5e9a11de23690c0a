/** Carries the SDK's requests to an emulator as messages between threads. Both see the same HTTP as over a socket. */
import type { Server } from 'node:http';
import { stringify } from 'node:querystring';
import { Readable } from 'node:stream';
import type { MessagePort } from 'node:worker_threads';
import { exchange, type WholeAnswer, type WholeRequest } from './exchange.ts';

/** A cell sends no streams. */
interface SdkRequest extends Pick<WholeRequest, 'method' | 'headers'> {
  path: string;
  query?: Record<string, string | string[] | null>;
  body?: WholeRequest['body'];
}

/** What the SDK takes as a `requestHandler`. */
export class ThreadLink {
  readonly #port: MessagePort;
  readonly #waiting = new Map<number, (answer: WholeAnswer) => void>();
  #sent = 0;

  constructor(port: MessagePort) {
    this.#port = port.on('message', ([id, answer]: [number, WholeAnswer]) => this.#waiting.get(id)?.(answer));
  }

  async handle(
    { method, path, query, headers, body = '' }: SdkRequest,
    options?: { abortSignal?: object },
  ): Promise<{ response: Omit<WholeAnswer, 'body'> & { body: Uint8Array | Readable } }> {
    const search = stringify(query);
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    const answer = await this.#ask(
      {
        method,
        url: search ? `${path}?${search}` : path,
        headers: Object.fromEntries(named),
        body: own(body),
      },
      options?.abortSignal instanceof AbortSignal ? options.abortSignal : undefined,
    );
    const bytes = Buffer.from(answer.body);
    // Only an object's content has to be a stream.
    return {
      response: { ...answer, body: method === 'GET' ? Readable.from(bytes, { objectMode: false }) : bytes },
    };
  }

  updateHttpClientConfig(): void {}

  httpHandlerConfigs(): Record<string, never> {
    return {};
  }

  async #ask(request: WholeRequest, signal: AbortSignal | undefined): Promise<WholeAnswer> {
    signal?.throwIfAborted();
    const id = this.#sent++;
    const { promise, resolve, reject } = Promise.withResolvers<WholeAnswer>();
    const abort = () => reject(signal?.reason);
    this.#waiting.set(id, resolve);
    signal?.addEventListener('abort', abort);
    try {
      this.#port.postMessage([id, request]);
      return await promise;
    } finally {
      this.#waiting.delete(id);
      signal?.removeEventListener('abort', abort);
    }
  }
}

/** The other end, in the emulator's thread. */
export function serveLink(port: MessagePort, server: Server): void {
  port.on('message', async ([id, request]: [number, WholeRequest]) => {
    const answer = await exchange(server, request);
    port.postMessage([id, { ...answer, body: own(answer.body) }]);
  });
}

/** A Buffer would take its whole pool along. */
function own(body: string | Uint8Array): string | Uint8Array {
  return typeof body === 'string' ? body : new Uint8Array(body);
}
