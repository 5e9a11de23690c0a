import { createHash } from 'node:crypto';
import type { Timeline } from './timeline.ts';

/** Everything that happened, as lines. Two runs with one hash took the same course. */
export class Trace {
  readonly #hash = createHash('sha256');
  /** Hashed in lots, which is several times faster than line by line. */
  #unhashed = '';
  readonly #timeline: Timeline;
  readonly #print: ((line: string) => void) | undefined;

  constructor(timeline: Timeline, print?: (line: string) => void) {
    this.#timeline = timeline;
    this.#print = print;
  }

  note(who: string, what: string): void {
    const { elapsed } = this.#timeline;
    this.#unhashed += `${elapsed} ${who} ${what}\n`;
    if (this.#unhashed.length > 50_000) {
      this.#hash.update(this.#unhashed);
      this.#unhashed = '';
    }
    this.#print?.(`${(elapsed / 1000).toFixed(3).padStart(9)}  ${who.padEnd(16)} ${what}`);
  }

  digest(): string {
    return this.#hash.copy().update(this.#unhashed).digest('hex').slice(0, 16);
  }
}
