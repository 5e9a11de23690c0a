/** The best files that a search has found so far. Pure. */
import { sum } from '../../../protocol/core/numbers.ts';
import type { Line, LineMatch, SearchReply } from '../../../protocol/search/search.ts';
import type { MatchedFile } from './matching.ts';

/** Of a reply. It is held in memory, and written by the thread that serves pushes. */
const MOST_CHARACTERS = 24 * 1024 ** 2;
/** What a line takes in a reply, besides its text and its path. */
const LINE_CHARACTERS = 150;

/** As many as `count`, in their order. Definitions are the last to be left out. */
export function bestLines(lines: LineMatch[], count: number): LineMatch[] {
  if (lines.length <= count) return lines;
  const definitionsFirst = lines.toSorted((a, b) => Number(!a.definition) - Number(!b.definition));
  return definitionsFirst.slice(0, count).sort((a, b) => a.line - b.line);
}

function charactersOf({ path, lines }: MatchedFile): number {
  const ofLine = ({ text }: Line) => LINE_CHARACTERS + path.length + text.length;
  return sum(lines, (line) => ofLine(line) + sum(line.context ?? [], ofLine));
}

export class Results {
  readonly #limit: number;
  /** By rank, and in each rank as they were found. */
  readonly #files: MatchedFile[] = [];
  #lines = 0;
  #characters = 0;
  #cutBy: SearchReply['cutBy'];

  constructor(limit: number) {
    this.#limit = limit;
  }

  get files(): readonly MatchedFile[] {
    return this.#files;
  }

  /** Set once a matching line has been left out. */
  get cutBy(): SearchReply['cutBy'] {
    return this.#cutBy;
  }

  get room(): number {
    return this.#limit - this.#lines;
  }

  /** Whether a file of this rank could change the answer. */
  wants(rank: number): boolean {
    return !this.#cutBy || rank < (this.#files.at(-1)?.rank ?? Infinity);
  }

  add(file: MatchedFile): void {
    this.#insert(file);
    if (file.more) this.#cutBy ??= 'limit';
    while (this.#lines > this.#limit || this.#characters > MOST_CHARACTERS) {
      const worst = this.#files.pop();
      if (!worst) return;
      const excess = this.#lines - this.#limit;
      this.#cutBy = excess > 0 ? 'limit' : 'size';
      this.#lines -= worst.lines.length;
      this.#characters -= charactersOf(worst);
      const kept = excess > 0 ? worst.lines.length - excess : Math.floor(worst.lines.length / 2);
      if (kept > 0) this.#insert({ ...worst, lines: bestLines(worst.lines, kept) });
    }
  }

  #insert(file: MatchedFile): void {
    this.#files.splice(this.#files.findLastIndex(({ rank }) => rank <= file.rank) + 1, 0, file);
    this.#lines += file.lines.length;
    this.#characters += charactersOf(file);
  }
}
