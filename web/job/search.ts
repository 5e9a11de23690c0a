/** The lines of a log that hold a text, folded or not. As the log grows, only its new lines are read. */
import { plain } from '../parts/ansi.ts';
import type { Log } from './log.ts';

export class Search {
  readonly pattern: RegExp;
  readonly #log: Log;
  readonly #hits: number[] = [];
  #read = 0;

  constructor(log: Log, text: string) {
    this.#log = log;
    this.pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');
  }

  get hits(): readonly number[] {
    for (const { lines } = this.#log; this.#read < lines.length; this.#read++) {
      const line = lines[this.#read];
      if (line && line.kind !== 'end' && plain(line.text).search(this.pattern) >= 0)
        this.#hits.push(this.#read);
    }
    return this.#hits;
  }
}

/** The one after `line`, or before it, going round at the ends. */
export function neighbour(sorted: readonly number[], line: number, by: 1 | -1): number | undefined {
  return by === 1
    ? (sorted.find((each) => each > line) ?? sorted[0])
    : (sorted.findLast((each) => each < line) ?? sorted.at(-1));
}
