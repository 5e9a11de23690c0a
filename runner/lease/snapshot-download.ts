import { getSnapshot } from '../../protocol/ci/runner.ts';
import { type Connection, fetchSigned } from '../core/connection.ts';
import type { SnapshotPack } from '../core/execution.ts';
import { persist } from '../core/retry.ts';

const PART_TIMEOUT_MS = 300_000;

/** Reads the job's snapshot one part at a time, through outages and past the expiry of its URLs. */
export async function downloadSnapshot(connection: Connection, signal: AbortSignal): Promise<SnapshotPack> {
  const policy = { signal, onRetry: connection.onRetry };
  const describe = () => connection.client.call(getSnapshot, {}, { signal });
  const { shallow, refs, downloadUrls } = await persist(describe, policy);
  let urls: string[] | undefined = downloadUrls;

  async function part(index: number): Promise<Uint8Array> {
    const current = urls ?? (await describe()).downloadUrls;
    // Until this attempt succeeds, the next one is to ask for fresh URLs.
    urls = undefined;
    const bytes = await fetchSigned(connection, current[index] ?? '', {
      signal: AbortSignal.any([signal, AbortSignal.timeout(PART_TIMEOUT_MS)]),
    });
    urls = current;
    return bytes;
  }

  async function* bytes(): AsyncGenerator<Uint8Array> {
    for (const index of downloadUrls.keys()) yield await persist(() => part(index), policy);
  }

  return { shallow, refs, bytes: bytes() };
}
