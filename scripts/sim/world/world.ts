import { Dice } from '../core/dice.ts';
import { Faults } from '../core/faults.ts';
import { Timeline } from '../core/timeline.ts';
import { Trace } from '../core/trace.ts';
import type { Fact } from './facts.ts';

export interface Violation {
  rule: string;
  /** Virtual seconds from the start. */
  at: number;
  message: string;
}

/** What all parts of one seed's simulation share. */
export class World {
  readonly timeline = new Timeline();
  readonly dice: Dice;
  readonly trace: Trace;
  readonly faults: Faults;
  readonly violations: Violation[] = [];
  readonly #listeners: ((fact: Fact) => void)[] = [];

  constructor(seed: number, print?: (line: string) => void) {
    this.dice = new Dice(seed);
    this.trace = new Trace(this.timeline, print);
    this.faults = new Faults(this.dice, this.timeline, this.trace);
  }

  listen(listener: (fact: Fact) => void): void {
    this.#listeners.push(listener);
  }

  tell(fact: Fact): void {
    for (const listener of this.#listeners) listener(fact);
  }

  violate(rule: string, message: string): void {
    this.violations.push({ rule, at: this.timeline.elapsed / 1000, message });
    this.trace.note('oracle', `VIOLATION ${rule}: ${message}`);
  }

  /** Starts something that runs by itself. It throws only when the cell gave an answer that it must not. */
  spawn(name: string, act: () => Promise<unknown>): void {
    act().catch((error: unknown) => this.violate('no-surprise', `${name}: ${error}`));
  }
}
