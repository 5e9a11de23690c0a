import { setTimeout as sleep } from 'node:timers/promises';
import { type ApiError, isRetryable } from '../../protocol/core/errors.ts';

interface RetryPolicy {
  /** Ends the waiting between attempts. An attempt under way is the caller's to stop. */
  signal: AbortSignal;
  longestWaitMs?: number;
  onRetry?: (error: ApiError, waitMs: number) => void;
}

/** Jittered, so that a fleet does not come back from an outage in step. */
export function backoffMs(failures: number, longestMs = 15_000): number {
  return Math.round(Math.min(longestMs, 200 * 2 ** failures) * (0.25 + 0.75 * Math.random()));
}

/** Repeats a call for as long as repeating can help. */
export async function persist<T>(attempt: () => Promise<T>, policy: RetryPolicy): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isRetryable(error) || policy.signal.aborted) throw error;
      const waitMs = (error.retryAfterMs ?? 0) + backoffMs(failures, policy.longestWaitMs);
      policy.onRetry?.(error, waitMs);
      await pause(waitMs, policy.signal);
      if (policy.signal.aborted) throw error;
    }
  }
}

/** Sleeps, but no longer than until the signal. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}
