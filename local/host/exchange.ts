/** Has an HTTP server answer a request with no socket between, whose streams and parsers would cost as much as the rest. */
import { IncomingMessage, type Server, ServerResponse } from 'node:http';
import { Socket } from 'node:net';

export interface WholeRequest {
  method: string;
  /** The path and the query. */
  url: string;
  /** By lower-case names. */
  headers: Record<string, string>;
  body: string | Uint8Array;
}

export interface WholeAnswer {
  statusCode: number;
  headers: Record<string, string>;
  body: string | Uint8Array;
}

const unconnected = new Socket();

/** The server must give its answer to `end` in one piece. */
export function exchange(server: Server, { body, ...head }: WholeRequest): Promise<WholeAnswer> {
  const request = Object.assign(new IncomingMessage(unconnected), { ...head, complete: true });
  request.headersDistinct = Object.fromEntries(
    Object.entries(head.headers).map(([name, text]) => [name, [text]]),
  );
  request.push(body);
  request.push(null);
  return new Promise((resolve) => server.emit('request', request, new KeptResponse(request, resolve)));
}

class KeptResponse extends ServerResponse {
  readonly #deliver: (answer: WholeAnswer) => void;

  constructor(request: IncomingMessage, deliver: (answer: WholeAnswer) => void) {
    super(request);
    this.#deliver = deliver;
  }

  override writeHead(statusCode: number, headers?: unknown): this {
    this.statusCode = statusCode;
    for (const [name, value] of Object.entries(headers ?? {})) this.setHeader(name, value);
    return this;
  }

  override end(body?: unknown): this {
    const headers = Object.entries(this.getHeaders()).map(([name, value]) => [name, String(value)]);
    this.#deliver({
      statusCode: this.statusCode,
      headers: Object.fromEntries(headers),
      body: body instanceof Uint8Array ? body : String(body ?? ''),
    });
    return this;
  }
}
