import { setTimeout as sleep } from 'node:timers/promises';
import { type ApiError, isRetryable } from '../../protocol/core/errors.ts';

/** A server that was never reached is probably the wrong one. One that has our run is worth waiting for. */
const PATIENCE_MS = { briefly: 1500, 'through a restart': 120_000 };

/** Repeats a call while the server is unavailable. Every route is safe to repeat. */
export async function patiently<T>(
  call: () => Promise<T>,
  patience: keyof typeof PATIENCE_MS,
  onFirstRetry?: (error: ApiError) => void,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS[patience];
  for (let retries = 0; ; retries++) {
    try {
      return await call();
    } catch (error) {
      if (!isRetryable(error) || Date.now() > deadline) throw error;
      if (retries === 0) onFirstRetry?.(error);
      await sleep(Math.min(200 * 2 ** retries, 2000));
    }
  }
}
