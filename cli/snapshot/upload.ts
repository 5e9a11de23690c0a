import { openAsBlob } from 'node:fs';
import pMap from 'p-map';
import { createSnapshot, type Snapshot } from '../../protocol/ci/events.ts';
import type { Client, Send } from '../../protocol/client/client.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput } from '../core/bad-input.ts';
import { patiently } from '../core/patiently.ts';
import type { Pack } from './pack.ts';

const MiB = 1024 * 1024;

/** Sends a pack straight to the cell's bucket. */
export async function uploadSnapshot(
  client: Client,
  { file, shallow, refs }: Pack,
  signal: AbortSignal,
  send: Send = fetch,
): Promise<Snapshot> {
  const { snapshotPartBytes: size, snapshotParts: most } = LIMITS;
  const pack = await openAsBlob(file);
  if (pack.size > size * most) {
    throw new BadInput(
      `the working tree packs to ${Math.ceil(pack.size / MiB)} MiB, and the limit is ${(size * most) / MiB} MiB. Add large files to .gitignore`,
    );
  }
  const parts = Array.from({ length: Math.ceil(pack.size / size) }, (_, n) =>
    pack.slice(n * size, (n + 1) * size),
  );
  const partBytes = parts.map((part) => part.size);
  const { id, uploadUrls } = await patiently(
    () => client.call(createSnapshot, { partBytes }, { signal }),
    'briefly',
  );
  await pMap(uploadUrls, (url, n) => patiently(() => put(send, url, parts[n], signal), 'briefly'), {
    concurrency: 4,
  });
  return { id, parts: parts.length, shallow, refs };
}

async function put(send: Send, url: string, body: Blob | undefined, signal: AbortSignal): Promise<void> {
  const failed = `cannot upload the snapshot to ${new URL(url).origin}`;
  const response = await send(url, { method: 'PUT', body, signal }).catch((cause: unknown) => {
    signal.throwIfAborted();
    throw new ApiError('unavailable', failed, { cause });
  });
  const text = await response.text();
  if (!response.ok) throw new ApiError('unavailable', `${failed}: ${response.status} ${text.slice(0, 200)}`);
}
