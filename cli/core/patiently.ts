import { retry } from 'es-toolkit/function';
import { backoffMs } from '../../protocol/core/backoff.ts';
import { type ApiError, isRetryable } from '../../protocol/core/errors.ts';

/** A server that was never reached is probably the wrong one. One that has our run is worth waiting for. */
const PATIENCE_MS = { briefly: 1500, 'through a restart': 120_000 };

/** Repeats a call while the server is unavailable. Every route is safe to repeat. */
export function patiently<T>(
  call: () => Promise<T>,
  patience: keyof typeof PATIENCE_MS,
  onFirstRetry?: (error: ApiError) => void,
): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS[patience];
  return retry(call, {
    shouldRetry(error, retries) {
      if (!isRetryable(error) || Date.now() > deadline) return false;
      if (retries === 0) onFirstRetry?.(error);
      return true;
    },
    delay: (retries) => backoffMs(retries, { firstMs: 200, longestMs: 2000 }),
  });
}
