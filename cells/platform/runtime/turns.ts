/** The tenants of one batch share an invocation and its one thread. What computes for long does so in turns. */
import { sum } from '../../../protocol/core/numbers.ts';
import type { Clock } from './host.ts';

export const TURNS = {
  /** The time on the thread that one tenant's messages have together. Waiting for AWS does not count. */
  tenantMs: 1000,
  /** No turn goes on past this time into the invocation, which leaves the rest of it for the work that has begun. */
  invocationMs: 10_000,
  /** The time on the thread that all tasks of an invocation have together, before only one of them goes on. */
  tasksMs: 5000,
};

export interface Turn {
  /** Once it is, what has not begun goes back on the queue. */
  isOver(): boolean;
  /** Runs to its end, so it needs a bound of its own. */
  take<T>(compute: () => T): T;
}

/** Runs one step of a task. */
export type Compute = <T>(step: () => T) => T;

/** For a task that has its invocation to itself. */
export const alone: Compute = (step) => step();

/** Thrown in place of a step. The task starts over in a later invocation. */
export class NoTurn extends Error {
  override readonly name = 'NoTurn';
}

/** For one invocation, which begins now. */
export class Turns {
  readonly #clock: Clock;
  readonly #deadline: number;
  readonly #spentMs = new Map<string, number>();
  #lastTask: Compute | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#deadline = clock.now() + TURNS.invocationMs;
  }

  of(tenant: string): Turn {
    const spentMs = () => this.#spentMs.get(tenant) ?? 0;
    return {
      isOver: () => spentMs() >= TURNS.tenantMs || this.#clock.now() >= this.#deadline,
      take: (compute) => {
        const start = this.#clock.now();
        try {
          return compute();
        } finally {
          this.#spentMs.set(tenant, spentMs() + this.#clock.now() - start);
        }
      },
    };
  }

  /**
   * For work that cannot be stored half done. The task that uses up the time keeps the thread, so that one always
   * finishes, and it needs a bound of its own.
   */
  task(tenant: string): Compute {
    const compute: Compute = (step) => {
      const isOver = sum([...this.#spentMs.values()], (ms) => ms) >= TURNS.tasksMs;
      if (isOver && this.#lastTask !== compute)
        throw new NoTurn('other events took long to read, so it is tried again');
      this.#lastTask = compute;
      return this.of(tenant).take(step);
    };
    return compute;
  }
}
