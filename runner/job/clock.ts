import { LONGEST_TIMER_MS } from './signals.ts';

interface Limit {
  leftMs: number;
  onExpiry(): void;
  running?: { since: number; timer: NodeJS.Timeout };
}

/** A job's time limits. Time during which it is paused for debugging does not count. */
export class JobClock {
  readonly #limits = new Set<Limit>();
  /** Steps in the background may be paused at the same time. */
  #pauses = 0;

  limit(ms: number, onExpiry: () => void): void {
    const limit = { leftMs: Math.min(ms, LONGEST_TIMER_MS), onExpiry };
    this.#limits.add(limit);
    if (this.#pauses === 0) this.#start(limit);
  }

  pause(): Disposable {
    if (this.#pauses++ === 0) for (const limit of this.#limits) suspend(limit);
    return {
      [Symbol.dispose]: () => {
        if (--this.#pauses === 0) for (const limit of this.#limits) this.#start(limit);
      },
    };
  }

  stop(): void {
    for (const limit of this.#limits) suspend(limit);
    this.#limits.clear();
  }

  #start(limit: Limit): void {
    const timer = setTimeout(() => {
      this.#limits.delete(limit);
      limit.onExpiry();
    }, limit.leftMs);
    limit.running = { since: performance.now(), timer };
  }
}

function suspend(limit: Limit): void {
  if (!limit.running) return;
  clearTimeout(limit.running.timer);
  limit.leftMs = Math.max(0, limit.leftMs - (performance.now() - limit.running.since));
  limit.running = undefined;
}
