// The Twirp `CacheService`, which `@actions/cache` speaks from version 4 on.
import * as z from 'zod';
import { CacheName, CacheQuery } from '../../protocol/ci/cache.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Blobs } from './blobs.ts';
import { Int64, type Method, method, parsed } from './http.ts';
import { Pending } from './pending.ts';
import type { CacheStore } from './stores.ts';

/** By this beginning the client tells a read-only run from a key that is taken. */
export const WRITE_DENIED = 'cache write denied:';

const Named = z.object(CacheName.shape);

export function cacheService(store: CacheStore, blobs: Blobs, scratch: string): Record<string, Method> {
  const uploads = new Map<string, { id: number; pending: Pending<void> }>();
  const nameOf = ({ key, version }: CacheName) => JSON.stringify([key, version]);

  return {
    GetCacheEntryDownloadURL: method(
      Named.extend({ restore_keys: z.array(z.string()).default([]) }),
      async ({ key, restore_keys, version }) => {
        const hit = await store.lookUp(
          parsed(CacheQuery, { keys: [key, ...restore_keys.filter(Boolean)], version }),
        );
        return { ok: hit !== undefined, signed_download_url: hit?.url ?? '', matched_key: hit?.key ?? '' };
      },
    ),

    CreateCacheEntry: method(Named, async (name) => {
      try {
        const pending = new Pending<void>(scratch, await store.admit(name, 0));
        uploads.set(nameOf(name), { id: uploads.size + 1, pending });
        return { ok: true, signed_upload_url: blobs.uploadUrl(pending) };
      } catch (error) {
        // The client shows a message that comes this way. Of any error it says that the key is taken.
        if (!(error instanceof ApiError) || error.code === 'conflict') throw error;
        return {
          ok: false,
          message: error.code === 'forbidden' ? `${WRITE_DENIED} ${error.message}` : error.message,
        };
      }
    }),

    FinalizeCacheEntryUpload: method(
      Named.extend({ size_bytes: Int64.default(0) }),
      async ({ size_bytes, ...name }) => {
        const upload = uploads.get(nameOf(name));
        if (!upload) throw new ApiError('not-found', `this job has begun no upload of the key "${name.key}"`);
        try {
          await upload.pending.finish(size_bytes, (archive) => store.save(name, archive));
          return { ok: true, entry_id: String(upload.id) };
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          return { ok: false, message: error.message };
        }
      },
    ),
  };
}
