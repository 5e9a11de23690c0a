/**
 * A repository's pictures become `data:` addresses. Unlike a `blob:` address, one has no origin, so an SVG picture that is
 * opened in a tab of its own is no page of the dashboard's.
 */
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { ApiError } from '../../../protocol/core/errors.ts';
import { size } from '../../../protocol/core/numbers.ts';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { encoded } from '../core/addresses.ts';
import { request } from '../core/api.ts';
import { useRepository } from '../core/repository.ts';

export const PICTURE_BYTES = 10 * 2 ** 20;

const TYPES = new Map([
  ...['png', 'gif', 'jpeg', 'webp', 'avif', 'bmp'].map((type) => [type, `image/${type}`] as const),
  ['jpg', 'image/jpeg'],
  ['ico', 'image/x-icon'],
  ['svg', 'image/svg+xml'],
]);

export function pictureTypeOf(path: string): string | undefined {
  return TYPES.get(/\.(\w+)$/.exec(path)?.[1]?.toLowerCase() ?? '');
}

function dataUrlOf(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export function usePicture(commit: string, path: string, enabled = true): UseQueryResult<string> {
  const { id, full_name } = useRepository();
  return useQuery({
    queryKey: ['picture', id, commit, path],
    async queryFn({ signal }) {
      const target = `/contents/${encoded(path)}?ref=${encodeURIComponent(commit)}`;
      const response = await request(full_name, target, { accept: 'application/vnd.github.raw', signal });
      if (Number(response.headers.get('content-length')) > PICTURE_BYTES) {
        await response.body?.cancel();
        throw new ApiError('too-large', `a picture of more than ${size(PICTURE_BYTES)} is not shown`);
      }
      return dataUrlOf(new Blob([await response.arrayBuffer()], { type: pictureTypeOf(path) }));
    },
    staleTime: 'static',
    gcTime: MINUTE_MS,
    enabled,
  });
}
