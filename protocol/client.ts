import type * as z from 'zod';
import { ApiError, ErrorBody } from './errors.ts';
import { hasBody, type Route } from './route.ts';

export interface ClientOptions {
  url: string;
  token?: string;
  fetch?: typeof fetch;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** API Gateway gives up after 30 s, so a longer silence is a dead connection. */
const TIMEOUT_MS = 35_000;

/** Calls a cell's routes, once each. Whether and when to try again is the caller's policy. */
export class Client {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = { ...options, url: options.url.replace(/\/+$/, '') };
  }

  withToken(token: string): Client {
    return new Client({ ...this.#options, token });
  }

  async call<R extends Route>(
    route: R,
    input: z.input<R['input']>,
    options?: CallOptions,
  ): Promise<z.output<R['reply']>>;
  async call(route: Route, input: Record<string, unknown>, { signal }: CallOptions = {}): Promise<unknown> {
    const { url, token, fetch: send = fetch } = this.#options;
    const { target, body } = encode(route, input);
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    let response: Response;
    let text: string;
    try {
      response = await send(url + target, {
        method: route.method,
        headers: {
          ...(token && { authorization: `Bearer ${token}` }),
          ...(body && { 'content-type': 'application/json' }),
        },
        body,
        redirect: 'error',
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      throw new ApiError('unavailable', `cannot reach ${url}: ${rootCause(cause)}`, { cause });
    }

    const json = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    if (response.ok && json) return route.reply.parse(json);
    const refusal = ErrorBody.safeParse(json);
    if (refusal.success) throw new ApiError(refusal.data.error.code, refusal.data.error.message);
    // Not the cell's own answer: a gateway's, a proxy's, or the wrong server's.
    const passing = response.status >= 500 || response.status === 429;
    throw new ApiError(
      passing ? 'unavailable' : 'invalid',
      `${url} answered ${response.status}: ${text.slice(0, 200)}`,
    );
  }
}

function encode(route: Route, input: Record<string, unknown>): { target: string; body?: string } {
  const rest = { ...input };
  const path = route.path.replace(/:(\w+)/g, (_, name: string) => {
    delete rest[name];
    return encodeURIComponent(String(input[name]));
  });
  if (hasBody(route)) return { target: path, body: JSON.stringify(rest) };

  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(rest)) if (value !== undefined) query.set(name, String(value));
  return { target: query.size > 0 ? `${path}?${query}` : path };
}

function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootCause(error.cause) : error.message;
}
