/** For browsers too, which lack `node:timers/promises`. Rejects with the signal's reason. */
export function sleep(ms: number, signal: AbortSignal | undefined): Promise<undefined> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve(undefined);
    }, ms);
    signal?.addEventListener('abort', abort, { once: true });
  });
}
