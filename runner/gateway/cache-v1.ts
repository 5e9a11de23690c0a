// The REST protocol of older versions of `@actions/cache`, and of newer ones that take us for GitHub Enterprise Server.
import * as z from 'zod';
import { CacheName, CacheQuery } from '../../protocol/ci/cache.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { WRITE_DENIED } from './cache-v2.ts';
import { type Exchange, parsed, type Reply, readJson } from './http.ts';
import { Pending } from './pending.ts';
import type { Spool } from './spool.ts';
import type { CacheStore } from './stores.ts';

export const V1_PATH = '/_apis/artifactcache/';

const Reservation = z.object({ ...CacheName.shape, cacheSize: z.int().min(0).nullish() });

export class CacheV1 {
  readonly #store: CacheStore;
  readonly #scratch: string;
  /** An upload's id is its place here, from 1. */
  readonly #uploads: { name: CacheName; pending: Pending<void> }[] = [];

  constructor(store: CacheStore, scratch: string) {
    this.#store = store;
    this.#scratch = scratch;
  }

  async answer(exchange: Exchange): Promise<Reply> {
    const { request, url } = exchange;
    const call = `${request.method} ${url.pathname.slice(V1_PATH.length)}`;
    if (call === 'GET cache') return this.#lookUp(url.searchParams);
    if (call === 'POST caches') return this.#reserve(parsed(Reservation, await readJson(request)));

    const [, verb, id] = /^(PATCH|POST) caches\/(\d+)$/.exec(call) ?? [];
    const upload = this.#uploads[Number(id) - 1];
    if (!upload) throw new ApiError('not-found', `the cache has no ${call}`);
    const { name, pending } = upload;
    if (verb === 'PATCH') {
      await receiveRange(pending, exchange);
    } else {
      const { size } = parsed(z.object({ size: z.int() }), await readJson(request));
      pending.order ??= contiguous(pending.spool);
      await pending.finish(size, (archive) => this.#store.save(name, archive));
    }
    return { status: 204 };
  }

  async #lookUp(query: URLSearchParams): Promise<Reply> {
    const keys = query.get('keys')?.split(',').filter(Boolean);
    const hit = await this.#store.lookUp(parsed(CacheQuery, { keys, version: query.get('version') }));
    if (!hit) return { status: 204 };
    const { key: cacheKey, scope, createdAt, url: archiveLocation } = hit;
    return { status: 200, json: { cacheKey, scope, creationTime: new Date(createdAt), archiveLocation } };
  }

  async #reserve({ cacheSize, ...name }: z.infer<typeof Reservation>): Promise<Reply> {
    try {
      const pending = new Pending<void>(this.#scratch, await this.#store.admit(name, cacheSize ?? 0));
      return { status: 201, json: { cacheId: this.#uploads.push({ name, pending }) } };
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 'conflict') throw error;
      // Of any other status, the client says that another job may be saving the key.
      return error.code === 'forbidden'
        ? { status: 403, json: { message: `${WRITE_DENIED} ${error.message}` } }
        : { status: 400, json: { message: error.message } };
    }
  }
}

/** The client streams a range without a Content-Length. */
async function receiveRange(pending: Pending<void>, { request }: Exchange): Promise<void> {
  const [, first, last] = /^bytes (\d{1,15})-(\d{1,15})\//.exec(request.headers['content-range'] ?? '') ?? [];
  const bytes = Number(last) - Number(first) + 1;
  if (!(bytes > 0)) throw new ApiError('invalid', 'the request needs a Content-Range such as "bytes 0-99/*"');
  if (!pending.open) throw new ApiError('conflict', 'the upload has been committed');
  await pending.spool.receive(String(Number(first)), bytes, request);
}

/** Ranges are named for where they start. */
function contiguous(spool: Spool): string[] {
  const names = spool.names.sort((a, b) => Number(a) - Number(b));
  let next = 0;
  for (const name of names) {
    if (Number(name) !== next)
      throw new ApiError('invalid', `the ranges leave a gap or overlap at byte ${next}`);
    next += spool.sizeOf(name);
  }
  return names;
}
