/**
 * Carries a throwaway cell's calls to one emulator as messages between threads. Only this process holds the port, so
 * they need no signature.
 */
import { Readable } from 'node:stream';
import type { MessagePort } from 'node:worker_threads';
import type { AwsReply, AwsRequest } from './request.ts';

/** A cell sends no streams. */
interface Call extends Pick<AwsRequest, 'method' | 'path' | 'headers'> {
  query?: Record<string, string | string[] | null>;
  body?: string | Uint8Array;
}

interface Answer<Body = string | Uint8Array> {
  statusCode: number;
  headers: Record<string, string>;
  body: Body;
}

/** What the SDK takes as a `requestHandler`. */
export class ThreadLink {
  readonly #port: MessagePort;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #sent = 0;

  constructor(port: MessagePort) {
    this.#port = port.on('message', ([id, answer]: [number, Answer]) => this.#waiting.get(id)?.(answer));
  }

  async handle(
    { method, path, query, headers, body = '' }: Call,
    options?: { abortSignal?: object },
  ): Promise<{ response: Answer<Uint8Array | Readable> }> {
    const answer = await this.#ask(
      { method, path, query, headers, body: own(body) },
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

  async #ask(call: Call, signal: AbortSignal | undefined): Promise<Answer> {
    signal?.throwIfAborted();
    const id = this.#sent++;
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const abort = () => reject(signal?.reason);
    this.#waiting.set(id, resolve);
    signal?.addEventListener('abort', abort);
    try {
      this.#port.postMessage([id, call]);
      return await promise;
    } finally {
      this.#waiting.delete(id);
      signal?.removeEventListener('abort', abort);
    }
  }
}

/** The other end, in the emulators' thread. */
export function serveLink(port: MessagePort, serve: (request: AwsRequest) => Promise<AwsReply>): void {
  port.on('message', async ([id, call]: [number, Call]) => {
    const {
      status,
      headers,
      body = '',
    } = await serve({
      ...call,
      query: new Map(Object.entries(call.query ?? {}).map(([name, value]) => [name, String(value ?? '')])),
      headers: lowerCased(call.headers),
      body: [Buffer.from(call.body ?? '')],
    });
    const whole = typeof body === 'string' ? body : own(Buffer.concat(await body.toArray()));
    port.postMessage([id, { statusCode: status, headers: lowerCased(headers), body: whole }]);
  });
}

function lowerCased(headers: AwsReply['headers'] = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]),
  );
}

/** A Buffer would take its whole pool along. */
function own(body: string | Uint8Array): string | Uint8Array {
  return typeof body === 'string' ? body : new Uint8Array(body);
}
