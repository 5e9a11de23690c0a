// The job's calls to its cell, and its transfers to and from S3.
import { Readable } from 'node:stream';
import pMap from 'p-map';
import { Agent, type Dispatcher, request } from 'undici';
import type * as z from 'zod';
import {
  type Commit,
  PART_BYTES,
  partCount,
  partLength,
  signParts,
  type Upload,
} from '../../protocol/ci/uploads.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import type { Route } from '../../protocol/core/route.ts';
import { type Connection, connect, proxyDispatcher } from '../core/connection.ts';
import type { Host } from '../core/execution.ts';
import { persist } from '../core/retry.ts';
import type { Download } from './http.ts';
import type { Archive } from './stores.ts';

export const PARTS_AT_ONCE = 6;
const SILENCE_MS = 60_000;

/** `patienceMs` is how long a call that keeps failing is tried again. */
export class CellLink {
  readonly #connection: Connection;
  readonly #dispatcher: Dispatcher;
  readonly #closed: AbortSignal;

  static async open(host: Host, token: string, closed: AbortSignal): Promise<CellLink> {
    const dispatcher = (await proxyDispatcher(host.env)) ?? new Agent();
    closed.addEventListener('abort', () => void dispatcher.destroy());
    return new CellLink(await connect({ ...host, token }, () => {}), dispatcher, closed);
  }

  private constructor(connection: Connection, dispatcher: Dispatcher, closed: AbortSignal) {
    this.#connection = connection;
    this.#dispatcher = dispatcher;
    this.#closed = closed;
  }

  call<R extends Route>(
    route: R,
    input: z.input<R['input']>,
    patienceMs: number,
  ): Promise<z.output<R['reply']>> {
    return this.#persist(
      () => this.#connection.client.call(route, input, { signal: this.#closed }),
      patienceMs,
    );
  }

  async send({ upload, urls: first }: Upload, archive: Archive, patienceMs: number): Promise<Commit> {
    const urls = new Map(first.entries());
    const sendPart = async (part: number): Promise<string> => {
      if (!urls.has(part)) {
        const signed = await this.#connection.client.call(
          signParts,
          { upload, from: part },
          { signal: this.#closed },
        );
        for (const [n, url] of signed.urls.entries()) urls.set(part + n, url);
      }
      const url = urls.get(part) ?? '';
      // It may have expired, so a second try asks for a new one.
      urls.delete(part);
      return this.#put(url, archive, part);
    };
    const parts = Array.from({ length: partCount(archive.bytes) }, (_, part) => part);
    const etags = await pMap(parts, (part) => this.#persist(() => sendPart(part), patienceMs), {
      concurrency: PARTS_AT_ONCE,
    });
    return { upload, etags };
  }

  async download(url: string): Promise<Download> {
    const { statusCode, headers, body } = await request(url, {
      dispatcher: this.#dispatcher,
      headersTimeout: SILENCE_MS,
    });
    if (statusCode === 200) {
      return {
        body,
        headers: Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('content-'))),
      };
    }
    await body.dump();
    throw new ApiError('unavailable', `${URL.parse(url)?.origin} answered ${statusCode}`);
  }

  /** Not `fetch`, which copies what it sends. */
  async #put(url: string, archive: Archive, part: number): Promise<string> {
    const bytes = partLength(archive.bytes, part);
    try {
      const { statusCode, headers, body } = await request(url, {
        method: 'PUT',
        headers: { 'content-length': String(bytes), 'content-type': 'application/octet-stream' },
        body: Readable.from(archive.read(part * PART_BYTES, bytes), { objectMode: false }),
        dispatcher: this.#dispatcher,
        headersTimeout: SILENCE_MS,
        bodyTimeout: SILENCE_MS,
      });
      await body.dump();
      if (statusCode === 200 && typeof headers.etag === 'string') return headers.etag;
      throw new Error(`it answered ${statusCode}`);
    } catch (cause) {
      throw new ApiError('unavailable', `cannot upload to ${URL.parse(url)?.origin}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  async #persist<T>(attempt: () => Promise<T>, patienceMs: number): Promise<T> {
    const exhausted = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    try {
      return await persist(attempt, {
        signal: AbortSignal.any([this.#closed, exhausted.signal]),
        // From the first failure, since a slow upload may take longer than this to fail.
        onRetry: () => {
          timer ??= setTimeout(() => exhausted.abort(), patienceMs);
        },
      });
    } finally {
      clearTimeout(timer);
    }
  }
}
