/** Calls to an OpenSearch cluster: signed where it is Amazon's, limited in time, and repeated while it is busy. */
import type { SignatureV4 } from '@smithy/signature-v4';
import { retry } from 'es-toolkit';
import * as z from 'zod';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { messageOf } from '../../../protocol/core/errors.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';

const CALL_MS = 30 * SECOND_MS;
const RETRIES = 3;
const BACKOFF = { firstMs: 200, longestMs: 2 * SECOND_MS };
const BUSY = new Set([429, 502, 503, 504]);

/** How OpenSearch describes the failure of a call, or of one item of a call. */
export const Failure = z.object({ type: z.string(), reason: z.string().nullish() });

export class OpenSearchFailed extends Error {
  override readonly name = 'OpenSearchFailed';
  /** 503 too if there was no answer. */
  readonly status: number;
  readonly type: string;

  constructor(status: number, { type, reason }: z.infer<typeof Failure>) {
    super(`OpenSearch: ${type}: ${reason?.slice(0, 300) ?? status}`);
    this.status = status;
    this.type = type;
  }
}

export interface Call<Reply> {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  path: string;
  query?: Record<string, string>;
  /** A string is JSON, one value to a line. */
  body?: object | string;
  reply: z.ZodType<Reply>;
  /** The failures of single items, which OpenSearch reports under the status 200. */
  failures?(reply: Reply): OpenSearchFailed[];
}

const isBusy = (error: unknown): boolean => error instanceof OpenSearchFailed && BUSY.has(error.status);

export class Connection {
  readonly #url: string;
  readonly #signer?: SignatureV4;

  constructor(url: string, signer?: SignatureV4) {
    this.#url = url.replace(/\/$/, '');
    this.#signer = signer;
  }

  /** Every call must be safe to repeat. */
  call<Reply>(call: Call<Reply>, signal: AbortSignal): Promise<Reply> {
    return retry(() => this.#callOnce(call, signal), {
      retries: RETRIES,
      delay: (attempt) => backoffMs(attempt, BACKOFF),
      shouldRetry: isBusy,
      signal,
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      throw error;
    });
  }

  async #callOnce<Reply>(call: Call<Reply>, signal: AbortSignal): Promise<Reply> {
    const { status, text } = await this.#exchange(call, signal);
    if (status >= 300) throw new OpenSearchFailed(status, failureIn(text, status));
    const reply = call.reply.parse(JSON.parse(text));
    const failures = call.failures?.(reply) ?? [];
    const worst = failures.find((failure) => !isBusy(failure)) ?? failures[0];
    if (worst) throw worst;
    return reply;
  }

  async #exchange(
    { method, path, query = {}, body: given }: Call<unknown>,
    signal: AbortSignal,
  ): Promise<{ status: number; text: string }> {
    const url = new URL(this.#url + path);
    url.search = new URLSearchParams(query).toString();
    const body = typeof given === 'object' ? JSON.stringify(given) : given;
    const type = typeof given === 'string' ? 'application/x-ndjson' : 'application/json';
    const { protocol, hostname, host, pathname } = url;
    const request = {
      method,
      protocol,
      hostname,
      path: pathname,
      query,
      body,
      headers: { host, 'content-type': type },
    };
    const { headers } = (await this.#signer?.sign(request)) ?? request;
    try {
      // The cluster cancels a search whose connection closes.
      const limited = AbortSignal.any([signal, AbortSignal.timeout(CALL_MS)]);
      const response = await fetch(url, { method, headers, body, redirect: 'manual', signal: limited });
      return { status: response.status, text: await response.text() };
    } catch (error) {
      const reason = messageOf((error instanceof Error && error.cause) || error);
      throw new OpenSearchFailed(503, { type: `no answer from ${url.origin}`, reason });
    }
  }
}

/** What stands in front of a cluster, such as Amazon's check of the signature, answers in its own words. */
function failureIn(text: string, status: number): z.infer<typeof Failure> {
  try {
    return z.object({ error: Failure }).parse(JSON.parse(text)).error;
  } catch {
    // Amazon's refusal of a signature goes on to quote the request, with its session token.
    return { type: `status ${status}`, reason: text.split(/\\n|\n/)[0] };
  }
}
