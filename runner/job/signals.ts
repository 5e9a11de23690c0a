/** Beyond this, `setTimeout` fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Calls `listener` if the signal fires from now on, until the function returned is called. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  // A signal of its own, because deeply nested steps would trip Node's warning about many listeners.
  const follower = AbortSignal.any([signal]);
  follower.addEventListener('abort', listener);
  return () => follower.removeEventListener('abort', listener);
}

export function timeLimit(limitMinutes: number, onExpiry: () => void): NodeJS.Timeout {
  return setTimeout(onExpiry, Math.min(limitMinutes * 60_000, LONGEST_TIMER_MS));
}

export function minutes(count: number): string {
  return `${count} minute${count === 1 ? '' : 's'}`;
}
