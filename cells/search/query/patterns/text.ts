import type { Range } from '../../../../protocol/search/search.ts';
import { fold } from './fold.ts';

/** A text that is being searched. It is folded once at most, however many terms look at it. */
export class Text {
  readonly raw: string;
  #folded: string | undefined;

  constructor(raw: string) {
    this.raw = raw;
  }

  get folded(): string {
    this.#folded ??= fold(this.raw);
    return this.#folded;
  }

  /** The line that has this offset, without its ending, and where the next one starts. */
  lineAt(offset: number): { range: Range; next: number } {
    const start = offset === 0 ? 0 : this.raw.lastIndexOf('\n', offset - 1) + 1;
    const feed = this.raw.indexOf('\n', offset);
    if (feed < 0) return { range: [start, this.raw.length], next: this.raw.length };
    return { range: [start, this.raw[feed - 1] === '\r' ? feed - 1 : feed], next: feed + 1 };
  }
}
