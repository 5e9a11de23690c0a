import { onAbort } from './signals.ts';

/** Lets a fixed number of tasks run at once, and the others in the order that they came. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  get full(): boolean {
    return this.#free === 0;
  }

  /** Gives nothing if `stop` fires before the task has started. */
  async use<T>(task: () => Promise<T>, stop: AbortSignal): Promise<T | undefined> {
    if (stop.aborted) return undefined;
    if (!this.full) this.#free--;
    else if (!(await this.#turn(stop))) return undefined;
    try {
      return await task();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#free++;
    }
  }

  #turn(stop: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const leave = (admitted: boolean): void => {
        this.#waiting.delete(admit);
        forget();
        resolve(admitted);
      };
      const admit = (): void => leave(true);
      const forget = onAbort(stop, () => leave(false));
      this.#waiting.add(admit);
    });
  }
}
