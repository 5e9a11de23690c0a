import { addAbortListener } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';

/** A limit on concurrency for each key. A key with nothing under way takes no memory. */
export class KeyedLimit {
  readonly #concurrency: number;
  readonly #lines = new Map<string, { limit: LimitFunction; users: number }>();

  constructor(concurrency: number) {
    this.#concurrency = concurrency;
  }

  async run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const line = this.#lines.get(key) ?? { limit: pLimit(this.#concurrency), users: 0 };
    this.#lines.set(key, line);
    line.users++;
    try {
      return await line.limit(work);
    } finally {
      if (--line.users === 0) this.#lines.delete(key);
    }
  }
}

/** Stops waiting once `signal` aborts. The work itself goes on. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  using _listener = addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([work, aborted.promise]);
}
