import { setTimeout as sleep } from 'node:timers/promises';
import { retry } from 'es-toolkit/function';
import { type Backoff, backoffMs } from '../../protocol/core/backoff.ts';
import { type ApiError, isRetryable } from '../../protocol/core/errors.ts';

interface RetryPolicy {
  /** Ends the waiting between attempts. An attempt under way is the caller's to stop. */
  signal: AbortSignal;
  longestWaitMs?: number;
  onRetry?: (error: ApiError, waitMs: number) => void;
}

/** Jittered, so that a fleet does not come back from an outage in step. */
export const RUNNER_BACKOFF: Backoff = { firstMs: 200, longestMs: 15_000, jitter: 0.75 };

export function retryWaitMs(failures: number, longestMs = RUNNER_BACKOFF.longestMs): number {
  return Math.round(backoffMs(failures, { ...RUNNER_BACKOFF, longestMs }, Math.random()));
}

/** Makes a call, and repeats it for as long as repeating can help. */
export function persist<T>(attempt: () => Promise<T>, { signal, ...policy }: RetryPolicy): Promise<T> {
  if (signal.aborted) return attempt();
  let waitMs = 0;
  const shouldRetry = (error: unknown, failures: number) => {
    if (!isRetryable(error) || signal.aborted) return false;
    waitMs = (error.retryAfterMs ?? 0) + retryWaitMs(failures, policy.longestWaitMs);
    policy.onRetry?.(error, waitMs);
    return true;
  };
  return retry(attempt, { signal, shouldRetry, delay: () => waitMs });
}

/** Sleeps, but no longer than until the signal. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}
