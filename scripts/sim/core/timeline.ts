/** Virtual time. One thing happens at a time, and all that it sets off runs before the next. */

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

const START = Date.UTC(2030, 0, 1);

export class Timeline {
  #now = START;
  /** The latest first. Of two at one instant, the one that was added first happens first. */
  readonly #pending: { at: number; act(): void }[] = [];
  #realWork?: Promise<unknown>;

  get now(): number {
    return this.#now;
  }

  get elapsed(): number {
    return this.#now - START;
  }

  after(ms: number, act: () => void): void {
    const at = this.#now + Math.max(0, Math.ceil(ms));
    const index = this.#pending.findLastIndex((entry) => entry.at > at) + 1;
    this.#pending.splice(index, 0, { at, act });
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** For work that takes real time, on another thread. Nothing else happens meanwhile, so a seed still replays. */
  standStillFor<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) =>
      this.after(0, () => {
        this.#realWork = work().then(resolve, reject);
      }),
    );
  }

  async runUntil(isOver: () => boolean): Promise<void> {
    for (;;) {
      // A tick queued from a promise's continuation waits until no other continuation is left.
      await new Promise((resolve) => process.nextTick(resolve));
      if (isOver()) return;
      const next = this.#pending.pop();
      if (!next) throw new Error('nothing is left to happen');
      this.#now = next.at;
      next.act();
      if (this.#realWork) await this.#realWork;
      this.#realWork = undefined;
    }
  }
}
