import type { data } from '@actions/expressions';
import { LIMITS } from '../core/limits.ts';

/** A batch has run out. Inside an expression, it becomes a `WorkflowError` that says where. */
export class Overspent extends Error {
  override readonly name = 'Overspent';
}

/** Lets many evaluations share their wrappers and one limit on work and on memory. Their contexts must not change. */
export class Batch {
  readonly #mostSteps: number;
  #steps = 0;
  characters: number = LIMITS.planCharacters;
  /** Objects are equal only to themselves, so each gets one wrapper. */
  readonly wrappers = new WeakMap<object, data.ExpressionData>();
  /** What each call of `fromJSON` last parsed. The legs of a matrix mostly give it the same text. */
  readonly parsed = new WeakMap<object, { text: string; value: unknown }>();

  constructor(mostSteps: number = LIMITS.evaluationSteps) {
    this.#mostSteps = mostSteps;
  }

  work(steps: number): void {
    this.#steps += steps;
    if (this.#steps > this.#mostSteps)
      throw new Overspent(`the expressions here read more data than the limit of ${this.#mostSteps} steps`);
  }

  /** For text that stays in memory as long as the batch does. */
  keep(characters: number): void {
    this.characters -= characters;
    if (this.characters < 0) {
      const limit = `${LIMITS.planCharacters / 1024 ** 2} MiB`;
      throw new Overspent(
        `the outputs, inputs and results that this needs take more than the limit of ${limit}`,
      );
    }
  }
}
